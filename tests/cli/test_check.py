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
from tests.support.checking import MISNAMED, report, run_check, write
from trainguard.check import Checker
from trainguard.config import load_policy
from trainguard.files.manifests import read_inputs
from trainguard.reports import progress

DENIED = ROOT / "examples" / "node-container.yaml"
WARNED = ROOT / "examples" / "zero-replicas.yaml"


def check(*arguments, stdin=None, cwd=ROOT):
    return run_check(cwd, *arguments, stdin=stdin)


def checked(*manifests):
    result = check("-", "--output", "json", stdin=yaml.safe_dump_all(manifests))
    return [[finding["rule"] for finding in entry["findings"]] for entry in json.loads(result.stdout)["results"]]


@pytest.mark.parametrize(
    ("arguments", "status"), [([WARNED], 0), ([WARNED, "--strict"], 1), ([DENIED], 1), ([DENIED, "absent"], 2)]
)
def test_exit_codes(arguments, status):
    assert check(*arguments).exit_code == status


def test_text_points_at_the_source_line():
    lines = check("absent.yaml", DENIED).stdout.splitlines()
    assert lines[0] == "absent.yaml: error: cannot be read: No such file or directory"
    assert lines[1].startswith(f"{DENIED}:21:19: error: ")
    assert lines[2].index("containers:") == lines[3].index("^")
    assert lines[4].startswith("Checked 1 training object in 2 files: 0 allowed, 1 denied")


def test_json_has_one_result_for_each_object_in_order():
    warned, denied = json.loads(check(WARNED, DENIED, "--output", "json").stdout)["results"]
    assert (warned["file"], warned["kind"], warned["name"], warned["allowed"]) == (str(WARNED), "TFJob", "mnist", True)
    assert warned["patch"][0] == {"op": "remove", "path": "/spec/tfReplicaSpecs/Chief"}
    (finding,) = denied["findings"]
    assert (finding["rule"], finding["severity"], finding["line"]) == ("required-container", "deny", 21)
    assert finding["message"].startswith(finding["field"])


def test_users_text_cannot_forge_an_annotation_or_move_the_cursor(tmp_path):
    (tmp_path / "a,b:c.json").write_text(json.dumps(make("jax", {"Worker.main.name": "%0A\n::error::\x1b[2J"})))
    *annotations, _ = check(".", "--output", "github", cwd=tmp_path).stdout.splitlines()
    assert len(annotations) == 2
    assert all(line.startswith("::error file=a%2Cb%3Ac.json,line=1,") and "%250A" in line for line in annotations)
    assert all(line.isprintable() for line in check(tmp_path).stdout.split("\n"))


def test_text_that_the_terminal_cannot_encode_is_escaped():
    job = json.dumps(make("jax", {"metadata.name": "锤"}))
    assert '"\\u9524"' in trainguard("check", "-", stdin=job, PYTHONIOENCODING="cp1252").stdout


def test_colour_only_on_a_terminal():
    reader, terminal = pty.openpty()
    subprocess.run([TRAINGUARD, "check", DENIED], stdout=terminal, env={})
    assert b"\x1b[31m" in os.read(reader, 4096)
    assert "\x1b" not in check(DENIED).stdout


def test_a_folder_with_no_training_object_says_so(tmp_path):
    (tmp_path / ".git").mkdir()
    for name, text in (("pod.YML", "kind: Pod"), ("notes.txt", ": ["), (".git/a.yaml", ": [")):
        (tmp_path / name).write_text(text)
    result = check(tmp_path)
    assert (result.exit_code, result.stdout) == (0, "No training object was found in 1 file.\n")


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
    assert "would change" not in check("-", stdin=job).stdout
    assert json.loads(check("-", "-o", "json", stdin=job).stdout)["results"][0]["patch"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_once_a_run_is_long(monkeypatch, capsys, is_terminal):
    clock = [0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    for clock[0] in progress.Progress().through("Reading", [0, 5, 5]):
        pass
    assert capsys.readouterr().err == (f"Reading: 2 of 3\r{' ' * 15}\r" if is_terminal else "")


def test_a_fault_in_several_roles_is_one_message_in_text_and_denials_come_first(tmp_path):
    role = MISNAMED[MISNAMED.index("    Worker:") :].replace("Worker", "Master")
    job = (MISNAMED + role).replace("spec:\n", "spec:\n  frobnicate: 1\n", 1)
    write(tmp_path, {"job.yaml": job})
    first, second = (line for line in run_check(tmp_path, ".").stdout.splitlines() if line.startswith("job.yaml"))
    assert first.endswith("(in Worker and Master) [required-container]")
    assert second.endswith("[field-unknown]")
    assert len(report(tmp_path, ".")["results"][0]["findings"]) == 3
    assert run_check(tmp_path, ".", "-o", "github").stdout.count("[required-container]") == 2
    assert len(json.loads(run_check(tmp_path, ".", "-o", "sarif").stdout)["runs"][0]["results"]) == 3


def test_an_annotation_names_its_file_from_the_top_of_the_repository(tmp_path):
    write(tmp_path, {".git/HEAD": "", "jobs/a.yaml": MISNAMED})
    assert run_check(tmp_path / "jobs", ".", "-o", "github").stdout.startswith("::error file=jobs/a.yaml,line=12,")


@pytest.mark.parametrize("words", [["check"], ["check", "-o", "json"], ["check", "--diff"], ["plan"]], ids=" ".join)
def test_a_full_disk_is_no_denial(words):
    with open("/dev/full", "w") as full:
        result = subprocess.run([TRAINGUARD, *words, DENIED, WARNED], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (
        2,
        "error: the output cannot be written: No space left on device",
    )


def test_a_closed_pipe_is_no_denial_and_needs_no_message():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([TRAINGUARD, "check", DENIED], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")


@pytest.mark.parametrize("has_cluster", [False, True])
def test_unknown_labels_get_a_note(tmp_path, has_cluster):
    write(tmp_path, {"job.yaml": MISNAMED, "config.yaml": "namespaces: [{selector: {tier: trial}, mode: audit}]"})
    cluster = SimpleNamespace(namespace="", ask=lambda _: {}) if has_cluster else None
    checker = Checker(load_policy(tmp_path / "config.yaml"), cluster, "team")
    assert checker.check(read_inputs([tmp_path / "job.yaml"]).manifests[0]).allowed == has_cluster
    (note,) = checker.notes()
    assert ("could not be read" if has_cluster else "the top level was used") in note


def test_the_count_of_warnings_is_that_of_the_messages_shown(tmp_path):
    piped = ["sh", "-c", "torchrun train.py | tee log"]
    write(
        tmp_path, {"job.json": json.dumps(make("pytorch", {f"{r}.main.command": piped for r in ("Master", "Worker")}))}
    )
    for output, count in (("text", 1), ("github", 2)):
        printed = run_check(tmp_path, "job.json", "--output", output).stdout
        assert printed.count("[exit-code-hidden]") == count
        assert f"0 denied, {count} warning" in printed
