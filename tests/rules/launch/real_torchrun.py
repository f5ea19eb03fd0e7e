"""The main verdicts beside what torchrun really does. pytest collects this file only when it is named:

    TORCH_VENV=/path/to/venv pytest tests/rules/launch/real_torchrun.py

A CPU build of torch is enough. torchrun's store listens on every address, so the pods run in network namespaces
that have nothing but a loopback: one for them all, or one each where the fault is that each dials itself.
"""

import os
import shlex
import subprocess
from collections import Counter

import pytest

from harness.examples import admitted, make
from trainguard.findings import Severity
from trainguard.plan.pods import plan_of

SCRIPT = "import os\nprint('trained in a group of ' + os.environ['WORLD_SIZE'])\n"
TOGETHER, APART = "together", "apart"
ELASTIC = {"spec.elasticPolicy": {"minReplicas": 2, "maxReplicas": 2}}

# The arguments, other fields, the network, the finding, and the size of each process's group.
VERDICTS = [
    (["a.py"], {}, TOGETHER, None, [2, 2]),
    (["--nproc_per_node", "2", "a.py"], {}, TOGETHER, None, [4] * 4),
    (["--no-python", "python", "a.py"], {}, TOGETHER, None, [2, 2]),
    (["--rdzv_backend=c10d", "--node_rank=0", "a.py"], ELASTIC, TOGETHER, None, [2, 2]),
    (["--standalone", "a.py"], {}, TOGETHER, ("torchrun-standalone", Severity.DENY), []),
    (["--stand", "--nnodes=1", "a.py"], {}, TOGETHER, ("torchrun-standalone", Severity.WARN), [1, 1]),
    (["a.py"], {"spec.elasticPolicy.standalone": True}, TOGETHER, ("elastic-standalone", Severity.DENY), []),
    (["--nnodes=3", "a.py"], {}, TOGETHER, ("nnodes-mismatch", Severity.WARN), []),
    (["--nnodes=1:3", "a.py"], {}, TOGETHER, ("nnodes-mismatch", Severity.WARN), []),
    (["--node_rank=0", "a.py"], {}, APART, ("node-rank-invalid", Severity.DENY), []),
    (["--master_addr=localhost", "a.py"], {}, APART, ("rendezvous-loopback", Severity.DENY), []),
    (["--rdzv_backend=c10d", "a.py"], {}, APART, ("rendezvous-endpoint-missing", Severity.DENY), []),
    (["a.py", "--nproc_per_node=2"], {}, TOGETHER, ("launcher-flag-after-script", Severity.WARN), [2, 2]),
    (["python", "a.py"], {}, TOGETHER, ("launcher-script-is-interpreter", Severity.DENY), []),
    (["--nnodes 2", "a.py"], {}, TOGETHER, ("launcher-arguments-joined", Severity.DENY), []),
    (["--node_rank=$RANK", "a.py"], {}, TOGETHER, ("variable-needs-shell", Severity.DENY), []),
    (["--nnodes=1-2", "a.py"], {}, TOGETHER, ("launcher-value-invalid", Severity.DENY), []),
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


def start(lines, folder):
    script = f"ip link set lo up || exit 1; {' & '.join(lines)} & wait"
    path = f"{os.environ['TORCH_VENV']}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", script]
    return subprocess.Popen(command, cwd=folder, env={"PATH": path}, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(("arguments", "fields", "network", "finding", "groups"), VERDICTS, ids=lambda v: str(v)[:40])
def test_verdict(arguments, fields, network, finding, groups, tmp_path):
    command = ["torchrun", *arguments]
    changes = {"spec.nprocPerNode": "1", "Worker.replicas": 1, "Master.main.command": command}
    admission = admitted(make("pytorch", changes | {"Worker.main.command": command} | fields))
    assert {(found.rule, found.severity) for found in admission.verdict.findings} == ({finding} if finding else set())

    (tmp_path / "a.py").write_text(SCRIPT)
    lines = list(pod_lines(admission.outcome(), seconds=120 if groups else 8))
    networks = [start(pods, tmp_path) for pods in ([lines] if network == TOGETHER else [[line] for line in lines])]
    output = "".join(process.communicate()[0] for process in networks)
    assert [process.returncode for process in networks] == [0] * len(networks)
    sizes = Counter({size: output.count(f"group of {size}") for size in range(1, 5)})
    assert sorted(sizes.elements()) == groups
