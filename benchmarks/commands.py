"""The CPU of `trainguard check`, from the start of the process to its end.

TRAINGUARD_BASELINE may name another release's program. The two then take turns, and each cell has the ratio too.
"""

import os
import resource
from statistics import median

import yaml

from harness.examples import STANDARD_REVIEW, make
from harness.paths import TRAINGUARD
from harness.processes import run

_COUNTS = {1: 11, 100: 3, 1_000: 5, 10_000: 1}  # with the number of runs


def check(folder, counts=_COUNTS):
    job = yaml.safe_dump(STANDARD_REVIEW["request"]["object"] | {"metadata": {"name": "job"}})
    misnamed = job.replace("name: tensorflow", "name: main", 1)
    pair = yaml.safe_dump_all([make("torch-runtime"), make("trainjob")])
    shapes = {
        "The standard job": ([job], [], "0 denied"),
        "The same, but one in ten has a finding with a fix": ([misnamed, *[job] * 9], [], "fixable"),
        "The same, but each has a finding with a fix": ([misnamed], [], "fixable"),
        "The same, with --diff": ([misnamed], ["--diff"], "0 allowed"),
        "A TrainJob and its runtime, all of one name": ([pair], [], "0 denied"),
        "No training kind": ([job.replace("kind: TFJob", "kind: Other")], [], "No training object"),
    }
    programs = [TRAINGUARD, *filter(None, [os.environ.get("TRAINGUARD_BASELINE")])]
    table = [["Seconds of CPU (times the baseline), where each file has", *(f"{count:,}" for count in counts)]]
    for number, (name, (texts, options, says)) in enumerate(shapes.items()):
        files, row = folder / str(number), [name]
        files.mkdir()
        for count, runs in counts.items():
            for i in range(count):
                (files / f"{i}.yaml").write_text(texts[i % len(texts)])
            rounds = [[_cpu_seconds(program, [files, *options], says) for program in programs] for _ in range(runs)]
            ratio = f" ({median(own / other for own, other in rounds):.2f})" if programs[1:] else ""
            row.append(f"{median(times[0] for times in rounds):.2f}{ratio}")
        table.append(row)
    return table


def _cpu_seconds(program, arguments, says):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = run(program, "check", *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert says in (result.stdout + result.stderr).splitlines()[-1]
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
