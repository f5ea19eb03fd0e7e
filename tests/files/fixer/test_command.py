import json
import os
import re
import subprocess

import jsonpatch
import pytest
import yaml

from harness.examples import OFFLINE_EXAMPLES, admitted, make
from harness.paths import TRAINGUARD
from harness.processes import run, trainguard
from tests.support.cases import CASES
from tests.support.checking import JOB, MISNAMED, findings, in_workflow, report, rules, run_check, write
from trainguard.files.fixer.saving import save
from trainguard.files.sources import FileError, Source


def indented(text, first="  "):
    return first + text.replace("\n", "\n" + " " * len(first)).rstrip() + "\n"


def in_experiment(text):
    head = "kind: Experiment\nmetadata: {name: sweep}\nspec:\n  trialTemplate:\n    trialSpec:\n"
    return head + indented(text, " " * 6)


def as_json(text, **options):
    return json.dumps(yaml.safe_load(text), **options)


FORMS = {
    "plain": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: ("# 😀\n" + text).replace("\n", "\r\n").encode("utf-16"),
    "no last line end": lambda text: text.rstrip().encode(),
    "joined files": lambda text: f"\ufeff{text}---\n\ufeff{text}---\nkind: Pod\n".encode(),
    "JSON": lambda text: as_json(text, indent=4).encode(),
    "a JSON stream": lambda text: (as_json(text) * 2).encode(),
    "a List": lambda text: ("kind: List\nitems:\n" + indented(text, "- ") * 2).encode(),
    "an AppWrapper": lambda text: (
        "kind: AppWrapper\nspec:\n components:\n - template:\n" + indented(text, "    ")
    ).encode(),
    "Katib": lambda text: in_experiment(text).encode(),
    "Argo": lambda text: in_workflow(text.replace("demo", "{{workflow.name}}")).encode(),
}
# The second key hides the container's name, and the quoted count makes the other rules wait.
FAULTY = MISNAMED.replace("replicas: 1", 'replicas: "1"').replace("containers", "contaners")


def fixed(folder, content, *arguments):
    write(folder, {"job.yaml": content})
    run_check(folder, "--fix", ".", *arguments)
    return (folder / "job.yaml").read_bytes().decode()


@pytest.mark.parametrize("form", FORMS)
def test_fix_and_diff_give_the_sound_file(tmp_path, form):
    path = tmp_path / "my jöb.yaml"
    path.write_bytes(FORMS[form](FAULTY))
    patch = run_check(tmp_path, "--diff", ".").stdout_bytes
    assert path.read_bytes() == FORMS[form](FAULTY)
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True, capture_output=True)
    assert path.read_bytes() == FORMS[form](JOB)

    path.write_bytes(FORMS[form](FAULTY))
    assert run_check(tmp_path, "--fix", ".").exit_code == 0
    assert path.read_bytes() == FORMS[form](JOB)


def test_every_rules_own_fix_is_written(tmp_path):
    examples = [e for _, e in OFFLINE_EXAMPLES if "fixed" in e and not e.keys() & {"old", "config", "runtime"}]
    # In env, `${NAME}` may be a placeholder.
    examples = [e for e in examples if "'value': '${" not in str(e["set"])]
    examples = [e for e in examples if not admitted(make(e["base"], e["fixed"])).verdict.findings]
    write(tmp_path, {f"{i:03}.yaml": yaml.safe_dump(make(e["base"], e.get("set"))) for i, e in enumerate(examples)})
    run_check(tmp_path, "--fix", "--unsafe-fixes", ".")
    assert len(examples) > 50
    for i, example in enumerate(examples):
        assert yaml.safe_load((tmp_path / f"{i:03}.yaml").read_text()) == make(example["base"], example["fixed"])


@pytest.mark.parametrize("options", [[], ["--unsafe-fixes"]], ids=["safe", "unsafe"])
def test_every_change_is_told_and_a_second_run_changes_nothing(tmp_path, options):
    files = {f"{i}.yaml": case.path.read_bytes() for i, case in enumerate(CASES) if len(case.documents) == 1}
    write(tmp_path, files)
    before = {result["file"]: result for result in report(tmp_path, ".")["results"]}
    for result in report(tmp_path, "--fix", ".", *options)["results"]:
        file, old = result["file"], before[result["file"]]
        assert bool(result["fixed"]) == ((tmp_path / file).read_bytes() != files[file])
        assert result["allowed"] >= old["allowed"]
        unsafe = {finding["message"] for finding in old["findings"] if not (options or finding["fixIsSafe"])}
        assert unsafe.isdisjoint(finding["message"] for finding in result["fixed"])
    again = run_check(tmp_path, "--diff", ".", *options)
    assert (again.stdout, "Would fix 0 findings" in again.stderr) == ("", True)


def test_a_shared_template_is_left_alone_and_the_rest_is_fixed(tmp_path):
    shared = MISNAMED.replace("template:", "template: &pod") + "    Master:\n      template: *pod\n"
    assert fixed(tmp_path, shared + "      restartPolicy: never\n") == shared + "      restartPolicy: Never\n"
    assert "Fixed 0 findings in 0 files. Left 2 to you" in run_check(tmp_path, "--fix", ".").stdout


def test_a_fix_that_brings_a_new_denial_is_not_made(tmp_path):
    hidden = JOB + "              resorces: {requests: {cpu: 2}, limits: {cpu: 1}}\n"
    faulty = hidden.replace("replicas: 1", "replicas: 1\n      restartPolicy: never")
    assert fixed(tmp_path, faulty) == faulty.replace("never", "Never")


def test_the_fix_of_a_denial_may_uncover_a_warning(tmp_path):
    faulty = (
        JOB + "          hostNetwrk: true\n    Master: {template: {spec: {containers: [{name: pytorch, image: a}]}}}\n"
    )
    assert fixed(tmp_path, faulty) == faulty.replace("Netwrk", "Network")
    assert rules(tmp_path, faulty.replace("Netwrk", "Network")) != []


def test_a_fix_that_changes_a_working_job_must_be_asked_for(tmp_path):
    job = (
        JOB + "          hostNetwork: true\n    Master: {template: {spec: {containers: [{name: pytorch, image: a}]}}}\n"
    )
    assert [finding["fixIsSafe"] for finding in findings(tmp_path, job)] == [False]
    assert "1 finding fixable with --fix --unsafe-fixes." in run_check(tmp_path, ".").stdout
    assert run_check(tmp_path, "--diff", ".").stdout == ""
    assert "1 more fixable with --unsafe-fixes." in run_check(tmp_path, "--fix", ".").stdout
    assert (tmp_path / "job.yaml").read_text() == job
    assert "ClusterFirstWithHostNet" in fixed(tmp_path, job, "--unsafe-fixes")


def test_a_fix_that_another_uncovers_is_named(tmp_path):
    write(tmp_path, {"job.yaml": MISNAMED.replace("containers", "contaners")})
    assert re.search(r"note: also fixes .*required-container", run_check(tmp_path, "--diff", ".").stderr)
    *notes, last = run_check(tmp_path, "--fix", ".").stdout.splitlines()
    told = [re.fullmatch(r"job.yaml: note: fixed .* \[(.*)\]", note)[1] for note in notes]
    assert (told, "Fixed 2 findings in 1 file." in last) == (["field-misspelt", "required-container"], True)


def test_a_fault_in_several_roles_is_fixed_in_all_or_none(tmp_path):
    role = JOB[JOB.index("    Worker:") :].replace("Worker", "Master")
    job = JOB + "              env: [{name: A, value: 1}]\n" + role + "              env: [{name: A, value: 1}]\n"
    assert fixed(tmp_path, job) == job.replace("value: 1", 'value: "1"')
    shared = job.replace("value: 1", "value: &one 1", 1) + "  runPolicy: {backoffLimit: *one}\n"
    assert fixed(tmp_path, shared) == shared


def test_a_runtimes_fix_must_bring_the_job_beside_it_no_new_denial(tmp_path):
    runtime = make("torch-runtime", {"node.main.name": "main", "node.main.command": ["torchrun", "train.py"]})
    for request, is_fixed in ((1, True), (8, False)):
        job = make("trainjob", {"spec.trainer.resourcesPerNode": {"requests": {"cpu": request}, "limits": {"cpu": 2}}})
        text = yaml.safe_dump_all([runtime, job])
        assert fixed(tmp_path, text) == (text.replace("name: main", "name: node") if is_fixed else text)


def test_a_katib_parameter_is_neither_replaced_nor_copied(tmp_path):
    job = JOB + "              resources: {requests: {nvidia.com/gpu: '${trialParameters.gpus}'}}\n"
    assert fixed(tmp_path, in_experiment(job)) == in_experiment(job)


def test_quoting_keeps_the_spelling_in_the_file_and_in_the_patch(tmp_path):
    job = JOB + "              env: [{name: VERSION, value: 1.10}]\n"
    write(tmp_path, {"job.yaml": job})
    (finding,) = report(tmp_path, ".")["results"][0]["findings"]
    assert fixed(tmp_path, job) == job.replace("1.10", '"1.10"')
    assert jsonpatch.apply_patch(yaml.safe_load(job), finding["fix"]) == yaml.safe_load(job.replace("1.10", '"1.10"'))


def test_the_mode_and_a_link_stay(tmp_path):
    write(tmp_path, {"real/job.yaml": MISNAMED})
    real, link = tmp_path / "real/job.yaml", tmp_path / "link.yaml"
    real.chmod(0o750)
    link.symlink_to(real)
    assert run_check(tmp_path, "--diff", link).stdout.startswith("--- a/real/job.yaml\n")
    run_check(tmp_path, "--fix", link)
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == (JOB, 0o750, True)
    assert list(real.parent.iterdir()) == [real]


def test_a_hard_link_stays(tmp_path):
    write(tmp_path, {"a.yaml": MISNAMED})
    (tmp_path / "b.yaml").hardlink_to(tmp_path / "a.yaml")
    assert run_check(tmp_path, "--fix", ".").exit_code == 0
    assert ((tmp_path / "a.yaml").samefile(tmp_path / "b.yaml"), (tmp_path / "b.yaml").read_text()) == (True, JOB)


def test_a_hard_linked_file_that_cannot_grow_is_put_back(tmp_path):
    write(tmp_path, {"a.yaml": MISNAMED})
    (tmp_path / "b").hardlink_to(tmp_path / "a.yaml")
    result = run("prlimit", f"--fsize={len(MISNAMED)}", TRAINGUARD, "check", "--fix", tmp_path)
    assert (result.returncode, "File too large" in result.stdout, (tmp_path / "b").read_text()) == (2, True, MISNAMED)


def test_extended_attributes_stay_and_the_time_moves_on(tmp_path):
    write(tmp_path, {"job.yaml": MISNAMED})
    path = tmp_path / "job.yaml"
    try:
        os.setxattr(path, "user.owner", b"speech")
    except (OSError, AttributeError):
        pytest.skip("this file system has no extended attributes")
    os.utime(path, (0, 0))
    run_check(tmp_path, "--fix", ".")
    assert (path.read_text(), os.getxattr(path, "user.owner"), path.stat().st_mtime > 0) == (JOB, b"speech", True)


def test_a_read_only_file_is_named_and_not_written(tmp_path):
    write(tmp_path, {"a.yaml": MISNAMED, "b.yaml": MISNAMED})
    (tmp_path / "a.yaml").chmod(0o444)
    result = run_check(tmp_path, "--fix", ".")
    assert (result.exit_code, "a.yaml: error: is read-only" in result.stdout) == (2, True)
    assert [(tmp_path / name).read_text() for name in ("a.yaml", "b.yaml")] == [MISNAMED, JOB]


def test_a_file_that_changed_meanwhile_is_not_overwritten(tmp_path):
    write(tmp_path, {"job.yaml": MISNAMED})
    source = Source.read(tmp_path / "job.yaml")
    write(tmp_path, {"job.yaml": "newer"})
    with pytest.raises(FileError, match="changed while"):
        save(source, Source("", JOB))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["newer"]


@pytest.mark.parametrize(("given", "printed"), [(MISNAMED, JOB), ("kind: [Pod", "kind: [Pod")], ids=range(2))
def test_standard_input_comes_out_on_standard_output(given, printed):
    result = trainguard("check", "--fix", "-", stdin=given)
    assert (result.returncode, result.stdout) == (0, printed)
    assert "1 file" in result.stderr


def test_a_pipe_is_not_replaced():
    result = run("bash", "-c", f"{TRAINGUARD} check --fix <(cat)", stdin=MISNAMED)
    assert (result.returncode, "so it was not fixed" in result.stdout) == (2, True)
