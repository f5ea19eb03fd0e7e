"""Valid reviews in which two sizes multiply. Their cost must follow the size of the review alone."""

from time import process_time

from benchmarks.measuring import encode
from harness.examples import kind_of, make
from trainguard.engine import mutate, validate
from trainguard.policy import Policy
from trainguard.resources.submissions import read_submission

_GPUS = {"nvidia.com/gpu": 2}


def long_shell_word(scale):
    script = ["bash", "-c", f"python -c '{'x' * 1300 * scale}\U0001f600'"]
    changes = {"main.command": script, "main.resources.limits": _GPUS}
    return make("pytorch", {f"{role}.{k}": v for role in ("Master", "Worker") for k, v in changes.items()}), None


def overrides(scale, targets, runtime):
    volumes = [{"name": f"v{i}", "emptyDir": {}} for i in range(600 * scale)]
    override = {"targetJobs": [{"name": name} for name in targets], "spec": {"volumes": volumes}}
    return make("trainjob", {"spec.podTemplateOverrides": [override]}), runtime


def overrides_of_one_step(scale):
    return overrides(scale, ["node"] * 10 * scale, make("torch-runtime"))


def overrides_of_many_steps(scale):
    return overrides(scale, [f"node{i}" for i in range(10 * scale - 2)], many_trainer_steps(10 * scale - 2))


def many_trainer_steps(count):
    runtime = make("torch-runtime")
    steps = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    steps += [steps[1] | {"name": f"node{i}"} for i in range(count)]
    return runtime


def sidecars_and_ports(scale):
    job = make(
        "pytorch", {"Worker.main.ports": [{"name": f"p{i}", "containerPort": 1 + i} for i in range(100 * scale)]}
    )
    sidecar = {"image": "a", "env": [{"name": "PET_LOG_DIR", "value": "/"}]}
    pod = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]
    pod["containers"] += [sidecar | {"name": f"c{i}"} for i in range(40 * scale)]
    return job, None


def steps_and_variables(scale):
    env = [{"name": f"V{i}", "value": "1"} for i in range(100 * scale)]
    return make("trainjob", {"spec.trainer.env": env}), many_trainer_steps(10 * scale - 2)


# Each with its size at 100x.
REVIEWS = {
    "a shell word of 130 kB": long_shell_word,
    "60,000 volumes for 1,000 targets of one name": overrides_of_one_step,
    "60,000 volumes for 1,000 steps": overrides_of_many_steps,
    "4,000 sidecars beside 10,000 ports": sidecars_and_ports,
    "10,000 variables for 1,000 trainer steps": steps_and_variables,
}


def cpu_seconds(job, runtime):
    """Of both routes together."""
    source, fetched, policy = encode(job), encode(runtime), Policy()
    started = process_time()
    mutate(read_submission(kind_of(job), source), policy)
    verdict = validate(read_submission(kind_of(job), source), policy, fetched)
    assert not verdict.denials, verdict.denials[0]
    assert not verdict.failures
    return process_time() - started


def stress(_):
    table = [["Review, at 100x", "1x, ms", "10x, ms", "100x, ms"]]
    for name, build in REVIEWS.items():
        times = [min(cpu_seconds(*build(scale)) for _ in range(3)) for scale in (1, 10, 100)]
        table.append([name, *(f"{seconds * 1000:.1f}" for seconds in times)])
    return table
