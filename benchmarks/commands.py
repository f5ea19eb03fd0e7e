"""`trainguard check`, from the start of the process to its end."""

from statistics import median

import yaml

from benchmarks.sizes import seconds_for
from tests.support.processes import trainguard
from tests.support.strategies import STANDARD_REVIEW


def check(folder):
    for number in range(1000):
        job = STANDARD_REVIEW["request"]["object"] | {"metadata": {"name": f"job-{number}"}}
        (folder / f"{number}.yaml").write_text(yaml.dump(job, Dumper=yaml.CSafeDumper))
    assert "1,000 allowed" in trainguard("check", folder).stdout
    rows = [
        [name, f"{median(seconds_for(trainguard, 'check', path) for _ in range(runs)):.2f}"]
        for name, path, runs in (("1", folder / "0.yaml", 11), ("1,000", folder, 3))
    ]
    return [["Files", "Seconds"], *rows]
