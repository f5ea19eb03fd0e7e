import json
import os
import pty
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml

from harness.examples import make
from harness.paths import ROOT, TRAINGUARD
from harness.processes import run, trainguard
from trainguard.reports import progress

DENIED = ROOT / "examples" / "node-container.yaml"
WARNED = ROOT / "examples" / "zero-replicas.yaml"


def checked(*manifests):
    result = trainguard("check", "-", "--output", "json", stdin=yaml.safe_dump_all(manifests))
    return [[finding["rule"] for finding in entry["findings"]] for entry in json.loads(result.stdout)["results"]]


@pytest.mark.parametrize(
    ("arguments", "status"), [([WARNED], 0), ([WARNED, "--strict"], 1), ([DENIED], 1), ([DENIED, "absent"], 2)]
)
def test_exit_codes(arguments, status):
    assert trainguard("check", *arguments).returncode == status


def test_text_points_at_the_source_line():
    lines = trainguard("check", "absent.yaml", DENIED).stdout.splitlines()
    assert lines[0] == "absent.yaml: error: cannot be read: No such file or directory"
    assert lines[1].startswith(f"{DENIED}:21:19: error: ")
    assert lines[2].index("containers:") == lines[3].index("^")
    assert lines[4].startswith("Checked 1 training object in 2 files: 0 allowed, 1 denied")


def test_json_has_one_result_for_each_object_in_order():
    warned, denied = json.loads(trainguard("check", WARNED, DENIED, "--output", "json").stdout)["results"]
    assert (warned["file"], warned["kind"], warned["name"], warned["allowed"]) == (str(WARNED), "TFJob", "mnist", True)
    assert warned["patch"][0] == {"op": "remove", "path": "/spec/tfReplicaSpecs/Chief"}
    (finding,) = denied["findings"]
    assert (finding["rule"], finding["severity"], finding["line"]) == ("required-container", "deny", 21)
    assert finding["message"].startswith(finding["field"])


def test_users_text_cannot_forge_an_annotation_or_move_the_cursor(tmp_path):
    (tmp_path / "a,b:c.json").write_text(json.dumps(make("jax", {"Worker.main.name": "%0A\n::error::\x1b[2J"})))
    *annotations, _ = trainguard("check", ".", "--output", "github", cwd=tmp_path).stdout.splitlines()
    assert len(annotations) == 2
    assert all(line.startswith("::error file=a%2Cb%3Ac.json,line=1,") and "%250A" in line for line in annotations)
    assert all(line.isprintable() for line in trainguard("check", tmp_path).stdout.split("\n"))


def test_text_that_the_terminal_cannot_encode_is_escaped():
    job = json.dumps(make("jax", {"metadata.name": "锤"}))
    assert '"\\u9524"' in trainguard("check", "-", stdin=job, PYTHONIOENCODING="cp1252").stdout


def test_colour_only_on_a_terminal():
    reader, terminal = pty.openpty()
    subprocess.run([TRAINGUARD, "check", DENIED], stdout=terminal, env={})
    assert b"\x1b[31m" in os.read(reader, 4096)
    assert "\x1b" not in trainguard("check", DENIED).stdout


def test_a_folder_with_no_training_object_says_so(tmp_path):
    (tmp_path / ".git").mkdir()
    for name, text in (("pod.YML", "kind: Pod"), ("notes.txt", ": ["), (".git/a.yaml", ": [")):
        (tmp_path / name).write_text(text)
    result = trainguard("check", tmp_path)
    assert (result.returncode, result.stdout) == (0, "No training object was found in 1 file.\n")


def test_a_trainjob_meets_a_runtime_among_the_inputs():
    job = make("trainjob", {"metadata.namespace": "a", "spec.initializer.model": {}})
    assert checked(job, make("torch-runtime")) == [["initializer-step-missing"], []]
    assert checked(job, make("torch-runtime", {"metadata.namespace": "b"})) == [["runtime-unchecked"], []]


def test_it_loads_nothing_slow():
    log = run(sys.executable, "-X", "importtime", "-m", "trainguard", "check", WARNED).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "yaml" in loaded
    assert not loaded & {"fastapi", "kubernetes", "cryptography", "pydantic", "rich"}


def test_changes_with_no_effect_are_only_in_the_json():
    job = json.dumps(make("jax"))
    assert "would change" not in trainguard("check", "-", stdin=job).stdout
    assert json.loads(trainguard("check", "-", "-o", "json", stdin=job).stdout)["results"][0]["patch"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_once_a_run_is_long(monkeypatch, capsys, is_terminal):
    clock = [0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    for clock[0] in progress.Progress().through("Reading", [0, 5, 5]):
        pass
    assert capsys.readouterr().err == (f"Reading: 2 of 3\r{' ' * 15}\r" if is_terminal else "")
