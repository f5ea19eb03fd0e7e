import pytest
import yaml

from harness.examples import admitted, make
from tests.support.cases import CASES
from tests.support.checking import JOB, MISNAMED, findings, report, rules, write
from trainguard.edits import Edit, apply_edits
from trainguard.engine.pipeline import IGNORE_ANNOTATION
from trainguard.files.objects import fields_in

GPU = "nvidia.com/gpu"
MOUNT = {"name": "data", "mountPath": "/data"}


def torch(**changes):
    """The roles are let differ, so that a fault need be written only once."""
    paths = {name.replace("_", "."): value for name, value in changes.items()}
    return yaml.safe_dump(make("pytorch", {"metadata.annotations": {IGNORE_ANNOTATION: "roles-disagree"}, **paths}))


def verdicts(results):
    return [sorted((finding["rule"], finding["severity"]) for finding in result["findings"]) for result in results]


def test_check_agrees_with_the_webhook_on_the_cases(tmp_path):
    cases = [case for case in CASES if len(case.documents) == 1]
    for case in cases:
        (result,) = report(tmp_path, case.path)["results"]
        expected = {(finding.rule, finding.severity) for finding in admitted(case.submitted).verdict.findings}
        assert expected <= set(*verdicts([result])), case
        assert result["allowed"] == all(severity != "deny" for _, severity in expected), case


@pytest.mark.parametrize(("placeholder", "step"), [("${VALUE}", 4), ("<your value>", 16), ("__THE_VALUE__", 16)])
def test_no_value_of_a_sound_job_draws_a_denial_as_a_placeholder(tmp_path, placeholder, step):
    sound = [c.submitted for c in CASES if len(c.documents) == 1 and c.values("expect") == ["allow"]]
    spoilt = [
        (path, apply_edits(job, [Edit(path, placeholder)]))
        for job in sound[::step]
        for path, value in fields_in(job)
        if len(path) > 1 and not isinstance(value, dict | list)
    ]
    write(tmp_path, {"jobs.yaml": yaml.dump_all([job for _, job in spoilt], Dumper=yaml.CSafeDumper)})
    results = report(tmp_path, ".")["results"]
    assert [(p, r["findings"]) for (p, _), r in zip(spoilt, results, strict=True) if not r["allowed"]] == []


@pytest.mark.parametrize(
    "job",
    [
        torch(Master_replicas="${N}", metadata_name="$NAME-job", metadata_namespace="${NS:-ml}"),
        torch(Worker_main_command=["torchrun", "--nproc_per_node=$GPUS", "--nnodes=${N}", "train.py"]),
        torch(Worker_main_env=[{"name": "K", "value": "${K}"}], Worker_main_command=["torchrun", "--nnodes=$(K)", "a"]),
        torch(Worker_main_resources={"requests": {"memory": "8Gi"}, "limits": {"memory": "${MEMORY}"}}),
        torch(Worker_main_name="${CONTAINER}", Worker_restartPolicy="$POLICY", Worker_pod_hostNetwork="$HOST"),
        torch(Worker_main_volumeMounts=[MOUNT], Worker_pod_volumes="${VOLUMES}"),
        torch(Worker_pod_containers="${CONTAINERS}", Master_main_resources="$RESOURCES"),
        JOB.replace("metadata:\n  name: demo", "metadata: {name: ${NAME}}"),
    ],
    ids=range(8),
)
def test_nothing_is_guessed(tmp_path, job):
    assert findings(tmp_path, job) == []


@pytest.mark.parametrize(
    "job",
    [
        torch(Worker_replicas="$N", Worker_main_command=["torchrun", "--nnodes=17", "train.py"]),
        torch(Worker_replicas="$N", Worker_main_command=["torchrun", "--standalone", "a"]),
        torch(Worker_main_volumeMounts=[MOUNT], Worker_pod_volumes=[{"name": "${VOLUME}", "emptyDir": {}}]),
    ],
    ids=range(3),
)
def test_what_some_other_value_might_mend_only_warns(tmp_path, job):
    (finding,) = findings(tmp_path, job)
    assert (finding["severity"], "depending on a placeholder" in finding["message"]) == ("warn", True)
    assert not finding["fixIsSafe"]


def test_other_findings_are_not_hidden(tmp_path):
    job = MISNAMED.replace("replicas: 1", "replicas: ${N}").replace("registry.example/train:1", "$IMAGE")
    assert [(f["rule"], f["severity"]) for f in findings(tmp_path, job)] == [("required-container", "deny")]
    assert rules(tmp_path, JOB.replace("replicas: 1", "replcas: ${N}")) == ["field-misspelt"]


def test_a_fix_copies_a_placeholder_and_never_its_stand_in(tmp_path):
    (finding,) = findings(tmp_path, torch(Worker_main_resources={"requests": {GPU: "$GPUS"}}))
    assert finding["fix"][0]["value"] == {GPU: "$GPUS"}


def test_a_name_that_the_controller_defines_is_no_placeholder(tmp_path):
    job = torch(Worker_main_command=["torchrun", "--nnodes=$N", "--node_rank=$RANK", "train.py", "$DATA/$RANK"])
    (finding,) = findings(tmp_path, job)
    assert (finding["severity"], "$(RANK)" in finding["message"]) == ("deny", True)
    assert [operation["value"] for operation in finding["fix"]] == ["--node_rank=$(RANK)", "$DATA/$(RANK)"]


def test_in_env_a_name_of_the_pod_is_told_and_never_rewritten(tmp_path):
    env = [{"name": "TOKEN", "value": "${TOKEN}"}, {"name": "HEADER", "value": "Bearer:${TOKEN}"}]
    assert [(f["rule"], f["fix"]) for f in findings(tmp_path, torch(Worker_main_env=env))] == [
        ("env-not-expanded", None)
    ]


def test_a_runtime_with_placeholders_still_judges_its_job(tmp_path):
    runtime = make("torch-runtime", {"spec.mlPolicy.numNodes": "${NODES}", "node.main.image": "${IMAGE}"})
    job = make("trainjob", {"spec.initializer.model": {}})
    assert rules(tmp_path, yaml.safe_dump_all([runtime, job])) == ["initializer-step-missing"]
