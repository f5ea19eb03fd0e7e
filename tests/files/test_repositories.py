import json

import pytest
import yaml

from harness.examples import make
from harness.paths import DATA, ROOT
from harness.processes import run
from tests.support.cases import Case
from tests.support.checking import JOB, MISNAMED, findings, in_workflow, report, rules, run_check, write
from trainguard.files.sources import MAX_FILE_BYTES

HELM = JOB.replace("replicas: 1", "replicas: {{ .Values.workers }}")
PATCH = JOB[: JOB.index("      template")]


def checked_files(folder, *arguments):
    return [result["file"] for result in report(folder, *arguments)["results"]]


def test_a_file_with_no_training_kind_is_never_an_error(tmp_path):
    others = {
        "syntax.yaml": "a: [\n# kind: TFJob\n",
        "twice.yaml": "kind: Job\nkind: CronJob\n",
        "latin.yaml": b"a: \xe9",
        "large.json": b"[" * (MAX_FILE_BYTES + 9),
        "chart/templates/role.yaml": "{{ if .Values.rbac }}\nresources: [tfjobs]\n",
        "crd.yaml": "{{ if .Values.crds }}\nkind: CustomResourceDefinition\nspec:\n  names:\n    kind: TFJob\n",
        "values.yaml": "kind: TFJob\nworkers: 2\n",
        "targets.json": '[{"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "name": "a"}]',
        "kubedl.yaml": MISNAMED.replace("kubeflow.org/v1", "training.kubedl.io/v1alpha1"),
    }
    write(tmp_path, others)
    for paths in (["."], others):
        assert report(tmp_path, *paths) == {"results": [], "errors": [], "skipped": []}


def test_json_has_no_merge_key(tmp_path):
    write(tmp_path, {"job.json": json.dumps([{"<<": "shift"}, yaml.safe_load(JOB)])})
    assert run_check(tmp_path, "job.json").exit_code == 0


def test_what_a_folder_leaves_out(tmp_path):
    names = ["a", ".#b", "._c", ".d/e", "out/f", "x.gen", "keep.gen", "sub/g", "sub/h", "sub/top", "old/i", "h"]
    write(tmp_path, {f"jobs/{name}.yaml": JOB for name in names})
    ignores = {".gitignore": "\ufeffout/\r\n*.gen.yaml\r\n!\r\n/top.yaml", "jobs/sub/.gitignore": "h.yaml"}
    write(tmp_path, {".git/HEAD": "", "jobs/.gitignore": "!keep.gen.yaml", **ignores})
    wanted = ["a.yaml", "h.yaml", "keep.gen.yaml", "sub/g.yaml", "sub/top.yaml"]
    assert checked_files(tmp_path / "jobs", ".", "--exclude", "old") == wanted
    for pattern in ("jobs/old/*", "old/*.yaml", "i.yaml"):
        assert checked_files(tmp_path, "jobs", "--exclude", pattern) == [f"jobs/{name}" for name in wanted]
    assert checked_files(tmp_path, "jobs/out", "jobs/x.gen.yaml") == ["jobs/out/f.yaml", "jobs/x.gen.yaml"]


def git(folder, *arguments):
    assert run("git", *arguments, cwd=folder).returncode == 0


def test_a_tracked_file_is_checked_though_gitignore_matches_it(tmp_path, monkeypatch):
    names = ["jobs/a.gen.yaml", "jobs/inner/b.gen.yaml", "jobs/out/déjà vu/c.yaml"]
    untracked = ["jobs/d.gen.yaml", "jobs/out/e.yaml", "jobs/out/more/f.yaml"]
    write(tmp_path, {".gitignore": "*.gen.yaml\nout/\n", **dict.fromkeys(names + untracked, JOB)})
    for repository, tracked in ((tmp_path, names[::2]), (tmp_path / "jobs/inner", ["b.gen.yaml"])):
        git(repository, "init")
        git(repository, "add", "--force", *tracked)
    git(tmp_path, "config", "core.fsmonitor", "touch ran")
    assert checked_files(tmp_path, ".") == checked_files(tmp_path, "jobs") == names
    assert checked_files(tmp_path / "jobs", ".", "--exclude", "out") == ["a.gen.yaml", "inner/b.gen.yaml"]
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv("PATH", "")
    assert sorted(checked_files(tmp_path, ".")) == sorted(names + untracked), "without git, any may be tracked"


def test_links_are_followed_once(tmp_path):
    write(tmp_path, {"jobs/real/a.yaml": JOB, "outside/b.yaml": JOB})
    links = {"alias": "real", "loop": ".", "far": "../outside", "a.yaml": "real/a.yaml", "gone.yaml": "nowhere"}
    for name, target in links.items():
        (tmp_path / "jobs" / name).symlink_to(target)
    assert checked_files(tmp_path, "jobs") == ["jobs/real/a.yaml", "jobs/far/b.yaml"]
    assert run_check(tmp_path, "jobs").exit_code == 0


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"c/templates/job.yaml": HELM, "c/Chart.yaml": ""}, "helm template c |"),
        ({"job.yaml": JOB.replace("demo", '"{{ .Release.Name }}"')}, "helm template"),
        ({"job.yaml": "{% for i in jobs %}\n" + JOB + "{% endfor %}\n"}, "jinja2 job.yaml"),
        ({"job.yaml.j2": JOB.replace("demo", "demo-{{ i }}")}, "jinja2 job.yaml.j2"),
        ({"job.yaml": JOB.replace("spec:\n", "${LABELS}\nspec:\n", 1)}, "render it"),
        ({"o/p/job.yaml": PATCH, "o/kustomization.yaml": "patches: [{path: p/job.yaml}]"}, "kubectl kustomize o |"),
        ({"job.yaml": PATCH, "kustomization.yml": "patchesStrategicMerge: [./job.yaml]"}, "kubectl kustomize . |"),
        ({"job.yaml": PATCH + "      $patch: delete\n"}, "kubectl kustomize"),
        ({"job.yaml": JOB.replace("/v1", "/v1beta2")}, "move it to kubeflow.org/v1"),
    ],
)
def test_what_is_skipped_fails_only_if_named_or_strict(tmp_path, files, advice):
    write(tmp_path, files)
    name = next(iter(files))
    (skipped,) = report(tmp_path, ".")["skipped"]
    assert (skipped["file"], advice in skipped["reason"]) == (name, True)
    runs = [run_check(tmp_path, *arguments) for arguments in (["."], [".", "--strict"], [name])]
    assert [(each.exit_code, each.stdout.count(advice)) for each in runs] == [(0, 1), (2, 1), (2, 1)]


def test_braces_for_a_program_make_no_template(tmp_path):
    job = MISNAMED + "              args: ['--format={{ .Name }}']\n"
    assert rules(tmp_path, job) == ["required-container"]
    write(tmp_path, {"job.yaml": job + "  a: ["})
    assert run_check(tmp_path, ".").exit_code == 2


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("apiVersion: kubeflow.org/v1\n", "", "add apiVersion: kubeflow.org/v1"),
        ("apiVersion", "apiversion", "has no apiVersion"),
        *(("kubeflow.org/v1", v, 'mean "kubeflow.org/v1"') for v in ("kubeflow.io/v1", "kubflow.org/v1", "batch/v1")),
        *(("PyTorchJob", k, 'mean "PyTorchJob"') for k in ("PyTochJob", "\u201cPyTorchJob\u201d", "\uff30yTorchJob")),
        ("  name: demo", "  labels: {}", "generateName"),
    ],
)
def test_an_object_that_no_cluster_takes_is_an_error(tmp_path, old, new, says):
    write(tmp_path, {"job.yaml": JOB.replace(old, new)})
    result = run_check(tmp_path, ".")
    assert result.exit_code != 0
    assert says in result.stdout


def test_a_job_in_an_array_or_a_workflow_is_found_at_its_line(tmp_path):
    workflow = in_workflow("---\n" + MISNAMED.replace("replicas: 1", "replicas: {{inputs.parameters.n}}"))
    for text in (json.dumps([yaml.safe_load(MISNAMED)], indent=1), workflow):
        (finding,) = findings(tmp_path, text)
        assert "containers" in text.splitlines()[finding["line"] - 1]
    assert rules(tmp_path, json.dumps(yaml.safe_load(workflow))) == ["required-container"]
    write(tmp_path, {"job.yaml": in_workflow(PATCH, action="patch")})
    assert checked_files(tmp_path, ".") == []


def test_of_runtimes_with_one_name_the_nearest_before_is_used(tmp_path):
    job, sound = make("trainjob", {"spec.trainer.numNodes": 2}), make("torch-runtime")
    faulty = make("torch-runtime", {"node.main.image": None})
    files = {"a": [faulty], "b": [job, sound], "c": [job], "d": [faulty], "e": [job]}
    write(tmp_path, {f"{name}.yaml": yaml.safe_dump_all(documents) for name, documents in files.items()})
    assert [r["allowed"] for r in report(tmp_path, ".")["results"] if r["kind"] == "TrainJob"] == [True, True, False]


def test_the_hook_skips_templates_and_finds_an_unchanged_runtime(tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    job = yaml.safe_dump(make("trainjob", {"spec.initializer.model": {}}))
    unchanged = {"runtimes/torch.yaml": yaml.safe_dump(make("torch-runtime")), "faulty.yaml": MISNAMED + "["}
    write(tmp_path, {"job.yaml": job, "chart.yaml": HELM, **unchanged})
    found = report(tmp_path, *hook["entry"].split()[2:], "job.yaml", "chart.yaml")
    (result,) = found["results"]
    assert [finding["rule"] for finding in result["findings"]] == ["initializer-step-missing"]
    assert (found["errors"], len(found["skipped"])) == ([], 1)


def test_trainers_own_runtimes_get_one_note_for_the_run(tmp_path):
    names = ["torch-distributed", "torch-distributed", "jax-distributed", "ours"]
    jobs = [make("trainjob", {"spec.runtimeRef": {"name": name}}) for name in names]
    jobs.append(make("trainjob", {"spec.runtimeRef": {"name": "torch-distributed", "kind": "TrainingRuntime"}}))
    assert rules(tmp_path, yaml.safe_dump_all(jobs)) == ["runtime-unchecked"] * 2
    write(tmp_path, {"job.yaml": yaml.safe_dump_all(jobs[:3])})
    result = run_check(tmp_path, ".", "--strict")
    (note,) = result.stderr.splitlines()
    assert (result.exit_code, '"jax-distributed", "torch-distributed"; add' in note) == (0, True)


@pytest.mark.parametrize("name", ["ours", "torch-distributed"])
def test_a_runtime_of_the_other_kind_is_pointed_out(tmp_path, name):
    runtime = make("torch-runtime", {"kind": "TrainingRuntime", "metadata.name": name})
    (finding,) = findings(
        tmp_path, yaml.safe_dump_all([runtime, make("trainjob", {"spec.runtimeRef": {"name": name}})])
    )
    assert "the inputs have a TrainingRuntime; set that as its kind" in finding["message"]


@pytest.mark.parametrize("path", sorted((DATA / "cases" / "files").rglob("*.yaml")), ids=lambda path: path.stem)
def test_a_case_about_files(tmp_path, path):
    found = findings(tmp_path, path.read_text())
    denials, warnings = ([f["message"] for f in found if f["severity"] == level] for level in ("deny", "warn"))
    Case.read(path).verify("\n".join(denials), warnings, None)


def test_a_harmless_duplicate_key_is_a_warning_at_its_line(tmp_path):
    job = MISNAMED.replace("      replicas: 1", "      replicas:\n      replicas: 1")
    assert [(f["rule"], f["line"]) for f in findings(tmp_path, job)] == [
        ("required-container", 13),
        ("duplicate-key", 10),
    ]
    run_check(tmp_path, "--fix", ".")
    assert (tmp_path / "job.yaml").read_text() == job.replace("name: main", "name: pytorch")
    (rule,) = json.loads(run_check(tmp_path, ".", "-o", "sarif").stdout)["runs"][0]["tool"]["driver"]["rules"]
    assert rule["id"] == "duplicate-key"
