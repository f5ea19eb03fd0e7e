import pytest

from trainguard.resources.commands.command import Command
from trainguard.resources.kube.pod_spec import Container

SDK_SCRIPT = 'read -r -d \'\' SCRIPT << EOM\n# it\'s not torchrun\ntorchrun = 1\nEOM\nprintf "%s" "$SCRIPT" > a.py\n'


@pytest.mark.parametrize(
    ("words", "runs"),
    [
        (["/usr/bin/python3.11", "-u", "a.py"], "python"),
        (["python", "-m", "train", "--launcher", "x"], "python"),
        (["python", "a.py", "-m", "torch.distributed.run"], "python"),
        (["python", "-u", "-m", "torch.distributed.launch", "a.py"], "torchrun"),
        (["python", "-m", "accelerate.commands.launch", "a.py"], "unknown"),
        (["env", "A=1", "torchrun", "a.py"], "torchrun"),
        (["bash", "-c", SDK_SCRIPT + "python -u a.py"], "python"),
        (["bash", "-c", SDK_SCRIPT + "torchrun a.py"], "torchrun"),
        (
            ["bash", "-euxc", "pip install a && A=1 exec torchrun \\\n a.py 2>&1 | tee log; python upload.py"],
            "torchrun",
        ),
        (["sh", "-c", "./train.sh; python upload.py"], "unknown"),
        (["sh", "-c", "python 'unbalanced"], "unknown"),
        (["bash", "train.sh"], "unknown"),
        ([], "unknown"),
    ],
)
def test_what_a_command_visibly_runs(words, runs):
    command = Command(Container(command=tuple(words)))
    assert (command.is_plain_python, command.is_torchrun) == (runs == "python", runs == "torchrun")


def test_a_launchers_options_end_at_the_users_program():
    words = ("torchrun", "--standalone", "--nproc_per_node", "2", "--rdzv-id=a", "a.py", "--nnodes", "9")
    assert Command(Container(command=words)).options() == {"standalone": "", "nproc-per-node": "2", "rdzv-id": "a"}
