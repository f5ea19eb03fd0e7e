"""Public manifests, where TRAINGUARD_TEST_DATA has them. Otherwise the project's own examples stand in."""

import collections
import json

import pytest

from harness.paths import EXTERNAL, ROOT
from tests.support.checking import run_check, run_command
from trainguard.cli.main import main
from trainguard.files.manifests import read_inputs
from trainguard.resources.kinds import RUNTIMES

CORPUS = EXTERNAL / "corpus" if EXTERNAL else ROOT / "examples"
# The first fetches its dataset into a container with no volume, and upstream refuses it too.
BROKEN = {"v2.3.0__examples__yaml__05-multi-step.yaml"} if EXTERNAL else {"node-container.yaml", "standalone.yaml"}


def test_nothing_that_works_is_denied(cluster, namespace):
    manifests = read_inputs([CORPUS]).manifests
    denied = set()
    for manifest in sorted(manifests, key=lambda m: (m.kind not in RUNTIMES, m.kind.api_version)):
        value = manifest.value | {"metadata": manifest.value.get("metadata", {}) | {"namespace": namespace}}
        if manifest.kind in RUNTIMES:
            cluster.admin.delete(cluster.path(value, namespace, named=True))
        query = {"fieldValidation": "Strict"} | ({} if manifest.kind in RUNTIMES else {"dryRun": "All"})
        answer = cluster.create(value, namespace, **query)
        assert answer.status_code < 500, answer.text
        if "admission webhook" in answer.text:
            denied.add(manifest.file.rpartition("/")[2])
    assert denied == BROKEN


@pytest.mark.parametrize("command", ["check", "plan"])
def test_commands_read_all_of_it(command):
    files = sorted({manifest.file for manifest in read_inputs([CORPUS]).manifests})
    result = run_command(main, ROOT, command, *([CORPUS] if command == "check" else files), "--output", "json")
    assert "Traceback" not in result.stderr
    assert len(next(iter(json.loads(result.stdout).values()))) > (100 if EXTERNAL else 1)


def test_no_warning_fires_on_more_than_a_fifth():
    results = json.loads(run_check(ROOT, CORPUS, "--output", "json").stdout)["results"]
    counts = collections.Counter(rule for r in results for rule in {finding["rule"] for finding in r["findings"]})
    assert max(counts.values()) <= max(len(results) / 5, 1)
