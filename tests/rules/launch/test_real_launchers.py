"""The model of each launcher beside the real one. Each part runs if its variable names an installation:

    TORCH_VENV   a venv with torch, accelerate and deepspeed, for which CPU builds are enough
    MPICH        the prefix of an MPICH
    OPEN_MPI     the prefix of an Open MPI 5

The launchers listen on every address, so each runs in a network namespace that has nothing but a loopback.
"""

import json
import os
import re
import shlex
import subprocess
from collections import Counter

import pytest

from harness.examples import admitted, make, reported
from trainguard.launchers.pytorch import Accelerate, DeepSpeed, Torchrun
from trainguard.plan import launches_of, plan_of
from trainguard.workloads import workload_of


def start(installation, script, folder, **env):
    if installation not in os.environ:
        pytest.skip("set TORCH_VENV, MPICH and OPEN_MPI to test against the real launchers")
    env |= {"PATH": f"{os.environ[installation]}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder)}
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", f"ip link set lo up || exit 1; {script}"]
    return subprocess.Popen(isolated, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(installation, command, folder, **env):
    process = start(installation, shlex.join(["timeout", "300", *command]), folder, **env)
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


PARSERS = """
import argparse, json
from accelerate.commands.launch import launch_command_parser
from deepspeed.launcher.runner import parse_args
from torch.distributed.run import get_args_parser
argparse.ArgumentParser.parse_args = lambda parser, *_, **__: parser
parsers = get_args_parser(), launch_command_parser(), parse_args([])
print(json.dumps([{s: [a.nargs, a.type is int] for a in p._actions for s in a.option_strings} for p in parsers]))
"""


def test_each_flag_is_read_as_its_own_parser_reads_it(tmp_path):
    parsers = json.loads(run("TORCH_VENV", ["python", "-c", PARSERS], tmp_path).stdout.splitlines()[-1])
    for launcher, flags in zip((Torchrun, Accelerate, DeepSpeed), parsers, strict=True):
        names = {spelling: launcher.syntax.resolve(spelling) for spelling in flags}
        assert [spelling for spelling, name in names.items() if name is None] == []
        for spelling, (count, is_number) in flags.items():
            assert (names[spelling] in launcher.syntax.switches) == (count == 0), spelling
            assert is_number or names[spelling] not in launcher.number_flags, spelling


SCRIPT = "import os\nprint('group of ' + os.environ['WORLD_SIZE'])\n"
TWO_MACHINES = "--num_machines=2 --machine_rank=0 --main_process_ip=127.0.0.1"
# The command, a finding, and what the real run prints.
VERDICTS = [
    ("accelerate launch --multi_gpu --use_fsdp", ("launcher-flags-conflict", "deny"), "only use one of"),
    ("accelerate launch --multi_gpu --num_processes=1", ("launcher-flags-conflict", "deny"), "at least 2 processes"),
    (f"accelerate launch --use_fsdp --num_processes=1 {TWO_MACHINES}", ("launcher-flags-conflict", "deny"), "Error"),
    (f"accelerate launch --multi_gpu {TWO_MACHINES}", ("launcher-flags-conflict", "warn"), "Error"),
    ("accelerate launch --nnodes=2", ("launcher-flag-unknown", "warn"), "unrecognized arguments"),
    (
        f"accelerate launch --use_deepspeed --num_processes=2 {TWO_MACHINES}",
        ("deepspeed-without-hostfile", "warn"),
        "group of 1",
    ),
    ("deepspeed --num-gpus=1", ("launcher-flag-unknown", "warn"), "unrecognized arguments"),
    ("deepspeed --num_gpus=1 --include=localhost:0", ("launcher-flags-conflict", "deny"), "Cannot specify"),
    ("deepspeed --no_ssh --node_rank=1", ("deepspeed-without-hostfile", "warn"), "node_rank is not set correctly"),
    ("torchrun --nproc_per-node=1", ("torchrun-flag-unknown", "warn"), "unrecognized arguments"),
]


@pytest.mark.parametrize(("line", "finding", "printed"), VERDICTS, ids=[line[:50] for line, _, _ in VERDICTS])
def test_verdict(line, finding, printed, tmp_path):
    command = [*line.split(), "a.py"]
    trainer = {"numNodes": 2, "command": command, "resourcesPerNode": {"limits": {"nvidia.com/gpu": 1}}}
    assert finding in reported(admitted(make("trainjob", {"spec.trainer": trainer}), runtime=make("torch-runtime")))
    (tmp_path / "a.py").write_text(SCRIPT)
    result = run("TORCH_VENV", command, tmp_path)
    assert printed in result.stdout + result.stderr
    assert (result.returncode == 0) == ("group of" in result.stdout) == printed.startswith("group of")


# One network for all pods, or one each where the fault is that each dials itself.
TOGETHER, APART = "together", "apart"
ELASTIC = {"spec.elasticPolicy": {"minReplicas": 2, "maxReplicas": 2}}

# The arguments, other fields, the network, the finding, and the size of each process's group.
TORCHRUN_VERDICTS = [
    (["a.py"], {}, TOGETHER, None, [2, 2]),
    (["--nproc_per_node", "2", "a.py"], {}, TOGETHER, None, [4] * 4),
    (["--no-python", "python", "a.py"], {}, TOGETHER, None, [2, 2]),
    (["--rdzv_backend=c10d", "--node_rank=0", "a.py"], ELASTIC, TOGETHER, None, [2, 2]),
    (["--standalone", "a.py"], {}, TOGETHER, ("torchrun-standalone", "deny"), []),
    (["--stand", "--nnodes=1", "a.py"], {}, TOGETHER, ("torchrun-standalone", "warn"), [1, 1]),
    (["a.py"], {"spec.elasticPolicy.standalone": True}, TOGETHER, ("elastic-standalone", "deny"), []),
    (["--nnodes=3", "a.py"], {}, TOGETHER, ("nnodes-mismatch", "warn"), []),
    (["--nnodes=1:3", "a.py"], {}, TOGETHER, ("nnodes-mismatch", "warn"), []),
    (["--node_rank=0", "a.py"], {}, APART, ("node-rank-invalid", "deny"), []),
    (["--master_addr=localhost", "a.py"], {}, APART, ("rendezvous-loopback", "deny"), []),
    (["--rdzv_backend=c10d", "a.py"], {}, APART, ("rendezvous-endpoint-missing", "deny"), []),
    (["a.py", "--nproc_per_node=2"], {}, TOGETHER, ("launcher-flag-after-script", "warn"), [2, 2]),
    (["python", "a.py"], {}, TOGETHER, ("launcher-script-is-interpreter", "deny"), []),
    (["--nnodes 2", "a.py"], {}, TOGETHER, ("launcher-arguments-joined", "deny"), []),
    (["--node_rank=$RANK", "a.py"], {}, TOGETHER, ("variable-needs-shell", "deny"), []),
    (["--nnodes=1-2", "a.py"], {}, TOGETHER, ("launcher-value-invalid", "deny"), []),
]


def pod_lines(job, seconds):
    """A shell line for each pod, with the controller's variables and every host name as the loopback."""
    for group in plan_of(job).pod_sets:
        variables = {name: str(value) for name, value in group.env(0).items()}
        variables |= {"PET_LOCAL_ADDR": "127.0.0.1", "PET_RDZV_CONF": f"timeout={seconds},join_timeout={seconds}"}
        for host in ("demo-master-0", "demo-worker-0"):
            variables = {name: value.replace(host, "127.0.0.1") for name, value in variables.items()}
        yield shlex.join(
            ["env", *(f"{name}={value}" for name, value in variables.items()), *group.main.command, *group.main.args]
        )


@pytest.mark.parametrize(
    ("arguments", "fields", "network", "finding", "groups"), TORCHRUN_VERDICTS, ids=lambda value: str(value)[:40]
)
def test_torchrun_in_two_pods(arguments, fields, network, finding, groups, tmp_path):
    command = ["torchrun", *arguments]
    changes = {"spec.nprocPerNode": "1", "Worker.replicas": 1, "Master.main.command": command}
    admission = admitted(make("pytorch", changes | {"Worker.main.command": command} | fields))
    assert set(reported(admission)) == ({finding} if finding else set())

    (tmp_path / "a.py").write_text(SCRIPT)
    lines = list(pod_lines(admission.outcome(), seconds=120 if groups else 8))
    scripts = [" & ".join(lines) + " & wait"] if network == TOGETHER else [f"{line} & wait" for line in lines]
    networks = [start("TORCH_VENV", script, tmp_path) for script in scripts]
    output = "".join(process.communicate()[0] for process in networks)
    assert [process.returncode for process in networks] == [0] * len(networks)
    assert sorted(map(int, re.findall(r"group of (\d)", output))) == groups


# It starts the remote command here, with the host's name in POD.
SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
export POD=$1; shift; exec sh -c "$*"
"""


def planned(flags, implementation):
    changes = {"spec.slotsPerWorker": 2, "spec.mpiImplementation": implementation}
    admission = admitted(make("mpi-v2", changes | {"Launcher.main.command": ["mpirun", *flags, "./a"]}))
    (launch,) = launches_of(workload_of(admission.outcome(), ""))
    return (launch.pods, launch.processes), [rule for rule, _ in reported(admission)]


@pytest.mark.parametrize(
    "flags", ["", "-ppn 4", "-ppn 1", "-np 6", "-np 3 -ppn 4", "-genv A=b -np 3", "-genv A b -np 2"]
)
def test_hydra_starts_what_is_planned(flags, tmp_path):
    env = {"HYDRA_HOST_FILE": "hostfile", "HYDRA_LAUNCHER": "ssh", "HYDRA_LAUNCHER_EXEC": str(tmp_path / "ssh")}
    hydra = ["-localhost", "127.0.0.1", "-genvnone", *flags.split()]
    (tmp_path / "hostfile").write_text("worker-0:2\nworker-1:2\n")
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    ranks = Counter(run("MPICH", ["mpirun", *hydra, "printenv", "POD"], tmp_path, **env).stdout.split())
    assert planned(flags.split(), "MPICH") == ((len(ranks), ranks.total()), [])


def open_mpi(flags, folder, **env):
    """Its daemons refuse a loopback, so it only prints where it would start each rank."""
    (folder / "hostfile").write_text("worker-0 slots=2\nworker-1 slots=2\n")
    mapping = ["--allow-run-as-root", "--bind-to", "none", "--runtime-options", "donotlaunch", "--display", "map"]
    result = run("OPEN_MPI", ["mpirun", *mapping, *flags, "true"], folder, **env)
    hosts = re.findall(r"Data for node: (\S+).*Num procs: (\d+)", result.stdout + result.stderr)
    return Counter({host: int(ranks) for host, ranks in hosts}), result


@pytest.mark.parametrize("flags", ["", "-np 2", "-np 3", "-np 2 --map-by node", "-N 1", "--map-by ppr:2:node"])
def test_open_mpi_maps_what_is_planned(flags, tmp_path):
    ranks, _ = open_mpi([*flags.split(), "--hostfile", "hostfile"], tmp_path)
    assert planned(flags.split(), "OpenMPI") == ((len(ranks), ranks.total()), [])


def test_open_mpi_refuses_more_ranks_than_slots(tmp_path):
    _, result = open_mpi(["-np", "5", "--hostfile", "hostfile"], tmp_path)
    assert "not enough slots" in result.stdout + result.stderr
    assert planned(["-np", "5"], "OpenMPI")[1] == ["mpi-np-above-slots"]


def test_open_mpi_5_ignores_the_controllers_variable(tmp_path):
    flags = ["--prtemca", "plm_ssh_no_tree_spawn", "1"]
    ranks, _ = open_mpi(flags, tmp_path, OMPI_MCA_orte_default_hostfile="hostfile")
    assert list(ranks) == [os.uname().nodename.partition(".")[0]]
    assert planned(flags, "OpenMPI")[1] == ["mpi-workers-unused"]
