"""A launch rule's fix or advice leaves a sound job, which uses all the GPUs that it asks for."""

import re
from itertools import product

import pytest

from harness.examples import OFFLINE_EXAMPLES, SHOWN_EXAMPLES, admitted, corrected, make
from tests.support.cases import CASES
from trainguard.edits import apply_edits
from trainguard.launchers.processes import Processes
from trainguard.plan import ALONE, launches_of
from trainguard.resources.references import NotFound
from trainguard.rules import RULES
from trainguard.workloads import workload_of

# Each case, and whether its fix is safe.
FIXABLE = {
    "c10d-without-endpoint": True,
    "command-in-one-string": True,
    "command-starts-with-flag": False,
    "deepspeed-mpijob-no-hostfile": False,
    "elastic-standalone-field": True,
    "flag-and-value-in-one-word": True,
    "jobset-address-wrong-subdomain": False,
    "ompi5-hostfile-unread": False,
    "shell-script-split": True,
    "shell-variable-in-script-argument": False,
    "shell-variable-without-shell": True,
    "standalone-several-pods": True,
    "torchrun-python-as-script": True,
}
ADVISED = [
    (rule, example)
    for rule, example in OFFLINE_EXAMPLES
    if rule in RULES and ".launch." in RULES[rule].check.__module__
    if example is SHOWN_EXAMPLES[rule] or "corrected" in example
]


@pytest.mark.parametrize(("name", "is_safe"), FIXABLE.items())
def test_a_fixed_case_is_sound(name, is_safe):
    (case,) = [case for case in CASES if case.path.stem == name]
    runtime = case.documents[0] if len(case.documents) > 1 else NotFound()
    findings = [finding for finding in admitted(case.submitted, runtime=runtime).verdict.findings if finding.fix]
    assert {finding.fix_is_safe for finding in findings} == {is_safe}
    edits = [edit for finding in findings for edit in finding.fix]
    assert admitted(apply_edits(case.submitted, edits), runtime=runtime).verdict.findings == []


@pytest.mark.parametrize(
    ("words", "is_safe"),
    [
        (["--node_rank=$RANK", "a.py"], True),
        (["--node_rank=$RANK", "a.py", "--out=$RANK"], False),
        (["--nnodes=$UNSET", "--node_rank=$RANK", "a.py"], False),
    ],
)
def test_a_variable_is_safely_rewritten_only_if_that_mends_the_launcher(words, is_safe):
    (denial,) = admitted(make("pytorch", {"Worker.main.command": ["torchrun", *words]})).verdict.denials
    assert (bool(denial.fix), denial.fix_is_safe) == (True, is_safe)


def faults(manifest, runtime):
    """Shared memory is another matter than the launch."""
    admission = admitted(manifest, runtime=runtime)
    return admission, [finding for finding in admission.verdict.findings if finding.rule != "shm-missing"]


def assert_sound(manifest, runtime):
    admission, findings = faults(manifest, runtime)
    assert findings == []
    workload = workload_of(admission.outcome(), "")
    mains = {pods.name: Processes(workload).main(pods) for pods in workload.pod_sets}
    gpus = {name: (main.container.resources.gpus or 0) * main.pods.count for name, main in mains.items()}
    for launch in launches_of(workload):
        assert launch.meeting.rendezvous != ALONE or launch.pods == 1
        held = sum(gpus.values() if launch.launcher == "mpirun" else (gpus[role] for role in launch.roles))
        assert held in (0, launch.processes)


@pytest.mark.parametrize(("rule", "example"), ADVISED, ids=[rule for rule, _ in ADVISED])
def test_the_advice_on_a_rules_example_mends_it(rule, example):
    example = corrected(example)
    runtime = make(example.get("runtime", "torch-runtime"), example.get("runtimeSet"))
    assert_sound(make(example["base"], example["set"]), runtime)


def followed(build, settings):
    """Set what the messages say, and return how many there were."""
    findings = faults(*build(**settings))[1]
    for finding in findings:
        advice = finding.message.rpartition("; ")[2].replace("set it", "set --num_processes")
        changes = re.findall(r"(?:set|and) -*(\w+)(?:, the total,)? to (\d+)", advice)
        assert changes, finding
        settings = settings | {name: int(value) for name, value in changes}
    assert_sound(*build(**settings))
    return len(findings)


@pytest.mark.parametrize("kind", ["mpi-v1", "mpi-v2", "trainjob"])
def test_advice_on_ranks_gives_each_gpu_one(kind):
    field, gpus = "numProcPerNode" if kind == "trainjob" else "slotsPerWorker", {"limits": {"nvidia.com/gpu": 4}}

    def build(np, **slots):
        command = ["mpirun", *(["-np", str(np)] if np else []), "python", "a.py"]
        if kind == "trainjob":
            trainer = {"numNodes": 2, "command": command, "resourcesPerNode": gpus, **slots}
            return make(kind, {"spec.trainer": trainer}), make("mpi-runtime")
        changes = {"Launcher.main.command": command, "Worker.main.resources": gpus, f"spec.{field}": slots[field]}
        return make(kind, changes), NotFound()

    told = {(np, slots): followed(build, {"np": np, field: slots}) for np, slots in product((0, 2, 8, 16), (1, 4, 8))}
    assert told == {key: int(key not in ((0, 4), (8, 4))) for key in told}


def test_advice_on_accelerates_total_gives_each_gpu_a_process():
    def build(num_processes, gpus):
        command = ["accelerate", "launch", "--multi_gpu", "--num_machines=2", "--machine_rank=$(PET_NODE_RANK)"]
        command += ["--main_process_ip=$(PET_MASTER_ADDR)", *[f"--num_processes={num_processes}"] * bool(num_processes)]
        trainer = {
            "numNodes": 2,
            "command": [*command, "a.py"],
            "resourcesPerNode": {"limits": {"nvidia.com/gpu": gpus}},
        }
        return make("trainjob", {"spec.trainer": trainer}), make("torch-runtime")

    for total, gpus in product((0, 1, 2, 8, 16), (1, 4)):
        assert followed(build, {"num_processes": total, "gpus": gpus}) == (total != 2 * gpus)
