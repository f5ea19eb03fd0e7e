"""The model of each launcher beside the real one. Each part runs if its variable names an installation:

    TORCH_VENV   a venv with torch, accelerate and deepspeed, for which CPU builds are enough
    MPICH        the prefix of an MPICH
    OPEN_MPI     the prefix of an Open MPI 5

The launchers listen on every address, so each runs in a network namespace that has nothing but a loopback.
"""

import json
import os
import subprocess
from collections import Counter

import pytest

from harness.examples import admitted, make, reported
from trainguard.launchers.pytorch import Accelerate, DeepSpeed, Torchrun
from trainguard.plan.launches import launches_of
from trainguard.workloads import workload_of


def run(installation, command, folder, **env):
    if installation not in os.environ:
        pytest.skip("set TORCH_VENV, MPICH and OPEN_MPI to test against the real launchers")
    env |= {"PATH": f"{os.environ[installation]}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder)}
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]
    return subprocess.run(isolated, cwd=folder, env=env, capture_output=True, text=True, timeout=300)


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
    (tmp_path / "a.py").write_text("import os\nprint('group of ' + os.environ['WORLD_SIZE'])\n")
    result = run("TORCH_VENV", command, tmp_path)
    assert printed in result.stdout + result.stderr
    assert (result.returncode == 0) == ("group of" in result.stdout) == printed.startswith("group of")


# It starts the remote command here, with the host's name in POD.
SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
export POD=$1; shift; mkdir -p $POD; TMPDIR=$PWD/$POD exec sh -c "$*"
"""


def ranks_by_pod(installation, flags, hostfile, folder, **env):
    (folder / "hostfile").write_text(hostfile)
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    result = run(installation, ["mpirun", *flags, "printenv", "POD"], folder, POD="launcher", **env)
    return Counter(result.stdout.split())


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
    ranks = ranks_by_pod("MPICH", hydra, "worker-0:2\nworker-1:2\n", tmp_path, **env)
    assert planned(flags.split(), "MPICH") == ((len(ranks), ranks.total()), [])


@pytest.mark.parametrize("flags", ["", "-np 2", "-np 2 --map-by node", "-N 1", "--map-by ppr:2:node", "-np 5", None])
def test_open_mpi_starts_what_is_planned(flags, tmp_path):
    own = [
        "--allow-run-as-root",
        "--bind-to",
        "none",
        "--prtemca",
        "plm_ssh_no_tree_spawn",
        "1",
        *(flags or "").split(),
    ]
    given, real = ([] if flags is None else ["--hostfile", path] for path in ("/etc/mpi/hostfile", "hostfile"))
    env = {"OMPI_MCA_orte_default_hostfile": "hostfile", "PRTE_MCA_plm_ssh_agent": str(tmp_path / "ssh")}
    ranks = ranks_by_pod("OPEN_MPI", own + real, "worker-0 slots=2\nworker-1 slots=2\n", tmp_path, **env)
    counts, rules = planned(own + given, "OpenMPI")
    if flags is None:
        assert (rules, set(ranks)) == (["mpi-workers-unused"], {"launcher"})
    elif flags == "-np 5":
        assert (rules, ranks) == (["mpi-np-above-slots"], {})
    else:
        assert (rules, counts) == ([], (len(ranks), ranks.total()))
