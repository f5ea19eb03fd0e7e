import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from tests.support.examples import BASES, admitted, make
from trainguard.resources.commands import Command
from trainguard.resources.environment import Pod, controller_prefixes
from trainguard.resources.host_lists import HostList, Hosts
from trainguard.resources.jobs import Job
from trainguard.resources.pod_spec import Container
from trainguard.resources.quantities import amount

SDK_SCRIPT = 'read -r -d \'\' SCRIPT << EOM\n# it\'s not torchrun\ntorchrun = 1\nEOM\nprintf "%s" "$SCRIPT" > a.py\n'


@given(st.from_regex(r"[0-9]{1,6}(\.[0-9]{1,3})?(m|k|M|G|E|Ki|Mi|Gi|e[0-9]|)", fullmatch=True))
def test_quantities_agree_with_the_client_library(text):
    assert amount(text) == parse_quantity(text)


@pytest.mark.parametrize("text", ["", "1K", "1GB", "1 Gi", "1e3Mi", "Gi", "1.2.3", "NaN"])
def test_what_is_no_quantity(text):
    assert amount(text) is None


@given(st.text(max_size=5), st.integers(-1, 1200), st.text(max_size=5))
def test_a_host_lists_size_is_its_length(before, count, after):
    hosts = HostList(["[", Hosts(before, count, after), "]"])
    assert hosts.size == len(str(hosts))


def test_tf_config_is_denied_from_the_first_count_that_does_not_fit():
    def longest(count):
        job = admitted(make("tf", {"Worker.replicas": count})).outcome()
        return len(str(Pod(job, job.known_roles["Worker"], count - 1).environment()["TF_CONFIG"]))

    last = next(count for count in range(3600, 3800) if longest(count + 1) > 131_061)
    assert [admitted(make("tf", {"Worker.replicas": count})).allowed for count in (last, last + 1)] == [True, False]


@pytest.mark.parametrize("base", BASES)
def test_the_prefixes_cover_the_controllers_variables(base):
    job = admitted(make(base)).outcome()
    values = (
        {k: v for role in job.roles for k, v in Pod(job, role, 0).environment().items()} if isinstance(job, Job) else {}
    )
    uncovered = {name for name in values if not name.startswith(controller_prefixes(job))}
    assert uncovered <= {"PYTHONUNBUFFERED", "POD_IP_DUMMY", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"}
    assert all("task" in json.loads(str(value)) for name, value in values.items() if name.endswith("_CONFIG"))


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
