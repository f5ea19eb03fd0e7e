"""The CPU that the rules take: on ordinary jobs, and on commands made to be slow to read."""

from time import process_time

from benchmarks.measuring import encode
from harness.examples import STANDARD_REVIEW, kind_of, make
from trainguard.engine import validate
from trainguard.policy import Policy
from trainguard.resources.submissions import read_submission

_GPUS = {"limits": {"nvidia.com/gpu": 2}}


def _pytorch(command, env=()):
    fields = {"command": command, "env": list(env), "resources": _GPUS}
    return make("pytorch", {f"{role}.main.{k}": v for role in ("Master", "Worker") for k, v in fields.items()})


def _script(text):
    return _pytorch(["bash", "-c", text])


def _shell_variables(count):
    return "".join(f"${{NAME{i}}}" for i in range(count))


def _containers(count, command):
    return make("mpi-v2", {"Worker.pod.containers": [{"name": f"c{i}", "command": command(i)} for i in range(count)]})


def _jobs():
    doubling = [{"name": f"V{i + 1}", "value": f"$(V{i})$(V{i})x"} for i in range(1000)]
    pod = {"spec": {"containers": [{"name": "tensorflow", "command": ["sh", "-c", "a $B;" * 1000]}]}}
    return {
        "the standard review's job": STANDARD_REVIEW["request"]["object"],
        "a PyTorchJob with torchrun": make("pytorch"),
        "the same in a script of three lines": _script("cd /a\npip install b\ntorchrun --nnodes=$PET_NNODES a.py"),
        "a 130 kB word with an emoji": _script(f"python -c '{'print(1);' * 14_400}\N{GRINNING FACE}'"),
        "a script of 32,000 commands": _script("a b;" * 32_000),
        "a script of 65,000 open brackets": _script("$(" * 65_000),
        "46 containers with a 128 kB script each": _containers(46, lambda i: ["sh", "-c", f"{i};" + "a b;" * 32_000]),
        "50,000 containers with a script each": _containers(50_000, lambda i: ["sh", "-c", f"torchrun $A {i}"]),
        "1,000 roles with a 5 kB script each": make("tf", {f"Worker{i}": {"template": pod} for i in range(997)}),
        "1,000 variables that each double the last": _pytorch(["torchrun", "$(V1000)" * 1000], doubling),
        "500,000 references in one argument": _pytorch(["torchrun", "a.py", "$(a)$B" * 250_000]),
        **{
            f"{count:,} shell variables in one argument": _pytorch(["torchrun", "a.py", _shell_variables(count)])
            for count in (4_000, 40_000)
        },
        "40,000 times one that is set": _pytorch(["torchrun", "a.py", "${RANK}" * 40_000]),
        "a script's flag 100,000 times": _pytorch(["torchrun", "--nproc_per_node=1", "a.py", "gpu-per" * 100_000]),
        "300,000 arguments": _pytorch(["torchrun", *["--nnodes=$A"] * 150_000]),
    }


def _milliseconds(job):
    source, times = encode(job), []
    while len(times) < 3 or sum(times) < 0.2:
        submission = read_submission(kind_of(job), source, None, "default")
        started = process_time()
        assert not validate(submission, Policy()).failures
        times.append(process_time() - started)
    return min(times) * 1000


def launch_rules(folder):
    return [["Job", "ms of CPU"], *([name, f"{_milliseconds(job):.3f}"] for name, job in _jobs().items())]
