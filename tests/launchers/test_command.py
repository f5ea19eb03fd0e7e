import pytest

from harness.examples import admitted
from harness.paths import DATA
from tests.support.cases import Case
from trainguard.kube.pods import Container, EnvFrom, EnvSource, EnvVar, Resources
from trainguard.launchers.command import CommandReader
from trainguard.launchers.values import UNKNOWN, container_variables
from trainguard.plan import launches_of
from trainguard.workloads import workload_of

SDK_SCRIPT = 'read -r -d \'\' SCRIPT << EOM\n# it\'s not torchrun\ntorchrun = 1\nEOM\nprintf "%s" "$SCRIPT" > a.py\n'


def read(words, env=None, appended=None, **fields):
    words = ["bash", "-c", words] if isinstance(words, str) else words
    entries = tuple(EnvVar(k, v or "", EnvSource() if v is None else None) for k, v in (env or {}).items())
    container, reader = Container(command=tuple(words), env=entries, **fields), CommandReader()
    return reader.read(container, container_variables(container, appended or {}, reader.budget))


@pytest.mark.parametrize(
    ("words", "runs"),
    [
        (["/usr/bin/python3.11", "-u", "a.py"], "python"),
        (["python", "-m", "train", "--launcher", "x"], "python"),
        (["python", "a.py", "-m", "torch.distributed.run"], "python"),
        (["python", "-X", "dev", "-um", "torch.distributed.run", "a.py"], "torchrun"),
        (["python", "-mtorch.distributed.launch", "a.py"], "torch.distributed.launch"),
        (["python", "-m", "accelerate.commands.launch", "a.py"], "accelerate"),
        (["python", "-m", "paddle.distributed.launch", "a.py"], None),
        (["accelerate", "env"], None),
        (["env", "A=1", "torchrun", "a.py"], "torchrun"),
        (["env", "-i", "torchrun", "a.py"], None),
        (["tini", "--", "uv", "run", "deepspeed", "a.py"], "deepspeed"),
        (["conda", "run", "-n", "ml", "--no-capture-output", "torchrun", "a.py"], "torchrun"),
        (["conda", "run", "--cwd", "/a", "torchrun", "a.py"], None),
        (["timeout", "-s", "9", "1h", "torchrun", "a.py"], None),
        (["mpirun", "bash", "-c", "torchrun a.py"], "mpirun"),
        (["bash", "-o", "pipefail", "-c", "-x", "torchrun a.py"], "torchrun"),
        (["bash", "train.sh"], None),
        ([], None),
        (SDK_SCRIPT + "python -u a.py", "python"),
        (SDK_SCRIPT + "torchrun a.py", "torchrun"),
        ("pip install a && A=1 exec torchrun \\\n a.py 2>&1 | tee log; python upload.py", "torchrun"),
        ("python -m pip install a; python a.py | tee log", "python"),
        ("cd /a || exit 1; mpirun --version; mpirun a || true", "mpirun"),
        ('die() { echo "$1"; exit 1; }; for i in 1 2; do sleep 1; done; torchrun a.py', "torchrun"),
        ("case $A in a) B=1;; (*) B=2;; esac; torchrun a.py", "torchrun"),
        ("./train.sh; python upload.py", None),
        ("python 'unbalanced", None),
        ("if true; then torchrun a.py", None),
        ('if [ "$RANK" = 0 ]; then torchrun a.py; fi', None),
        ('[ "$RANK" = 0 ] && torchrun a.py', None),
        ('[ "$RANK" = 0 ] || exit 0; torchrun a.py', None),
        ('if [ "$RANK" != 0 ]; then sleep infinity; fi; torchrun a.py', None),
        ("python is_leader.py && exec torchrun a.py; exec ./follow.sh", None),
        ("sleep infinity; torchrun a.py", None),
        ("torchrun a.py || python a.py", None),
        ("torchrun a.py; torchrun b.py", None),
        ("torchrun() { python a.py; }; torchrun", None),
        ("exec python a.py; torchrun a.py", "python"),
        ("bash -c 'torchrun a.py'", None),
        ("echo torchrun a.py # torchrun a.py", None),
    ],
)
def test_what_a_command_visibly_runs(words, runs):
    command = read(words)
    assert (command.launcher.name if command.launcher else "python" if command.python else None) == runs


def test_args_alone_go_to_an_unknown_entrypoint():
    assert read([], args=("torchrun", "a.py")).invocations == ()


@pytest.mark.parametrize(
    ("words", "nnodes"),
    [
        (["torchrun", "a.py", "--nnodes", "9"], "4"),
        (["torchrun", "--nnodes=1", "--nnodes", "2", "a.py"], "2"),
        (["torchrun", "--nn", "2", "a.py"], "2"),
        (["torchrun", "--standalone", "-r", "3", "--nnodes=$(N)", "a.py"], "3"),
        (["torchrun", "--nnodes=$$(N)", "a.py"], "$(N)"),
        (["torchrun", "--nnodes=$N", "a.py"], "$N"),
        (["torchrun", "--nnodes=$(SECRET)", "a.py"], UNKNOWN),
        (["torchrun", "--n", "2", "a.py"], UNKNOWN),
        (["torchrun", "--nnodes=2", "--newer-flag", "a.py"], UNKNOWN),
        (["env", "PET_NNODES=5", "torchrun", "a.py"], "5"),
        ("torchrun --nnodes ${N:-1} a.py", "3"),
        ("torchrun --nnodes ${OTHER:-1} a.py", UNKNOWN),
        ("torchrun --nnodes $(nproc) a.py", UNKNOWN),
        ('ARGS="--nnodes $N --standalone"; torchrun $ARGS a.py', "3"),
        ("torchrun --nnodes=2 $ARGS a.py", UNKNOWN),
        ('torchrun --nnodes=2 "$DIR/a.py"', "2"),
        ("PET_NNODES=5; torchrun a.py", "5"),
        ("unset PET_NNODES; torchrun a.py", "1"),
        ("cd a && export PET_NNODES=5 && torchrun a.py", "5"),
        ("cd a && export PET_NNODES=5; torchrun a.py", UNKNOWN),
        ("if a; then N=5; fi; torchrun --nnodes=$N a.py", UNKNOWN),
        ("read N; torchrun --nnodes=$N a.py", UNKNOWN),
        ("N=(5 6); torchrun --nnodes=$N a.py", UNKNOWN),
        (": $((N += 1)); torchrun --nnodes=$N a.py", UNKNOWN),
        ("f() { N=5; }; N=6; f; torchrun --nnodes=$N a.py", UNKNOWN),
        ("source settings.sh; torchrun a.py", UNKNOWN),
        ("export $(cat .env); torchrun a.py", UNKNOWN),
        (". venv/bin/activate; torchrun a.py", "4"),
        (["sh", "-c", 'torchrun "$@"', "sh", "--nnodes", "7", "a.py"], "7"),
        (["sh", "-c", 'shift; torchrun "$@"', "sh", "--nnodes", "7", "a.py"], UNKNOWN),
    ],
)
def test_a_flag_beats_its_variable(words, nnodes):
    launcher = read(words, {"N": "3", "SECRET": None, "PET_NNODES": "8"}, {"PET_NNODES": "4"}).launcher
    assert launcher.setting("nnodes", "1").value == nnodes


@pytest.mark.parametrize(
    ("before", "is_inferred"),
    [
        ("set -euo pipefail; cd /a; pip install b; python c.py; ./d.sh; export A=$(e) B=${C:-1};", False),
        ("for i in 1 2; do sleep 1; done; read -r -d '' A </dev/null; cd /a &&", False),
        ("set_up;", True),
        ("declare -i A;", True),
        (". venv/bin/activate;", True),
        ("A=$((B * 2));", True),
        ("echo >${A:=a};", True),
        ("set -k;", True),
    ],
)
def test_a_traced_value_is_proven_only_after_known_forms(before, is_inferred):
    launcher = read(f"{before} torchrun --nnodes=$N a.py", {"N": "3"}).launcher
    assert launcher.setting("nnodes") == ("3", "--nnodes", is_inferred)
    assert not read(f"{before} torchrun --nnodes=3 a.py").launcher.setting("nnodes").is_inferred


def test_an_entry_sees_only_those_before_it():
    env = {"A": "a", "B": "$(A)$$(A)$(C)$(a b)$(", "C": "c"}
    assert read(["python", "a.py", "$(B)"], env).words[2] == f"a$(A){UNKNOWN}$(a b)$("


@pytest.mark.parametrize(("prefix", "is_inferred"), [("", True), ("PET_RDZV_", True), ("AWS_", False)])
def test_env_from_may_hold_other_settings(prefix, is_inferred):
    assert read(["torchrun", "a.py"], env_from=(EnvFrom(prefix),)).launcher.rendezvous.is_inferred == is_inferred


@pytest.mark.parametrize(
    ("flags", "gpus", "processes", "endpoint"),
    [
        ([], 1, "1", None),
        ([], 4, "4", "first:29500"),
        (["--num_processes=1"], 4, "1", None),
        (["--config_file", "a.yaml"], 4, UNKNOWN, None),
        (["--multi-gpu", "--fsdp_version", "2", "--num-processes", "2"], 0, "2", "first:29500"),
        (["--use_fsdp", "--num_machines=2", "--num_processes=8", "--main_process_ip=own"], 4, "4", "own:29500"),
    ],
)
def test_accelerate(flags, gpus, processes, endpoint):
    resources = Resources({"nvidia.com/gpu": gpus})
    launcher = read(
        ["accelerate", "launch", *flags, "a.py"], {"PET_MASTER_ADDR": "first"}, resources=resources
    ).launcher
    assert (launcher.script, launcher.processes_per_pod.value) == ("a.py", processes)
    assert (launcher.rendezvous and launcher.rendezvous.endpoint.value) == endpoint


def test_mpirun():
    launcher = read("mpirun -mca btl ^openib --n 4 -x A -x B=1 -bind-to none --tag-output ./a -np 9").launcher
    assert (launcher.ranks, launcher.script, launcher.parameters) == (4, "./a", {"btl": "^openib"})
    assert [launcher.may_forward(name) for name in "ABC"] == [True, True, False]


def test_a_long_word_is_still_read():
    assert read(f"python -c '{'print(1);' * 14_400}\N{GRINNING FACE}' && torchrun a.py").launcher.script == "a.py"


def test_expansion_that_doubles_stays_small():
    env = {"V0": "x"} | {f"V{i + 1}": f"$(V{i})$(V{i})" for i in range(22)}
    assert len(read(["python", "$(V22)" * 3], env).words[1]) <= 131_072
    assert read("A=x;" + "A=$A$A;" * 60 + "torchrun $A").invocations == []


def test_hydra_takes_a_variable_as_one_word():
    admission = admitted(Case.read(DATA / "cases" / "doubts" / "special" / "hydra-genv-one-word.yaml").submitted)
    (launch,) = launches_of(workload_of(admission.outcome(), ""))
    assert (launch.processes, admission.verdict.findings) == (3, [])
