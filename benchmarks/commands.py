"""`trainguard check`, from the start of the process to its end."""

from statistics import median

import yaml

from benchmarks.sizes import seconds_for
from harness.examples import STANDARD_REVIEW, make
from harness.processes import trainguard

_COUNTS = {1: 11, 100: 3, 1_000: 1, 10_000: 1}  # with the number of runs


def check(folder):
    job = yaml.safe_dump(STANDARD_REVIEW["request"]["object"] | {"metadata": {"name": "job"}})
    misnamed = job.replace("name: tensorflow", "name: main", 1)
    pair = yaml.safe_dump_all([make("torch-runtime"), make("trainjob")])
    shapes = {
        "The standard job": ([job], "0 denied"),
        "The same, but one in ten has a finding with a fix": ([misnamed, *[job] * 9], "fixable"),
        "A TrainJob and its runtime, all of one name": ([pair], "0 denied"),
        "No training kind": ([job.replace("kind: TFJob", "kind: Other")], "No training object"),
    }
    table = [["Seconds, where each file has", *(f"{count:,}" for count in _COUNTS)]]
    for number, (name, (texts, says)) in enumerate(shapes.items()):
        files, row = folder / str(number), [name]
        files.mkdir()
        for count, runs in _COUNTS.items():
            for i in range(count):
                (files / f"{i}.yaml").write_text(texts[i % len(texts)])
            row.append(f"{median(seconds_for(_check, files, says) for _ in range(runs)):.2f}")
        table.append(row)
    return table


def _check(files, says):
    assert says in trainguard("check", files).stdout.splitlines()[-1]
