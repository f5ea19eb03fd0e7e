"""The demo's cluster: the tests' API server and install, with a few Nodes and one team's namespace."""

import contextlib
import tempfile
from pathlib import Path

from harness.apiserver import Cluster
from harness.deploying import shell
from harness.furnishing import add, catch_up, named, node
from harness.installation import Installation
from harness.processes import wait_for
from trainguard.resources.kinds import KINDS

TEAM = "team"
DESCRIPTION = f"""\
It has 3 Nodes of 8 GPUs each. The namespace "{TEAM}" has a quota of 16 GPUs, and Pod Security's baseline level.
Trainguard and its rehearsal are installed from manifests/. No controller or kubelet runs, so no pod ever starts."""


@contextlib.contextmanager
def sandbox():
    """Yields the installation and its running replica. Leaving ends every process and removes every file."""
    with tempfile.TemporaryDirectory(prefix="trainguard-demo-") as folder, Cluster(Path(folder)) as cluster:
        installation = Installation(cluster)
        shell(cluster, "sh manifests/rehearsal.sh")
        _serve_kinds(cluster)
        for number in range(3):
            add(cluster, node(f"gpu-{number}", cpu=96, memory="1Ti", gpu=8))
        cluster.new_namespace({"pod-security.kubernetes.io/enforce": "baseline"}, name=TEAM)
        add(cluster, named("ResourceQuota", "compute", spec={"hard": {"requests.nvidia.com/gpu": "16"}}), TEAM)
        cluster.kubectl("config", "set-context", "--current", f"--namespace={TEAM}")
        with installation.replica(behind_service=True) as replica:
            replica.ready()
            wait_for(lambda: "\ntrainguard_rehearsal_guarded 1" in replica.metrics())
            catch_up(cluster, replica)
            yield installation, replica


def _serve_kinds(cluster):
    """Of kinds that share a CRD's name, the last in the table."""
    current = [kind for kind in KINDS if not getattr(kind, "legacy", False)]
    for kind in {(kind.group, kind.plural): kind for kind in current}.values():
        cluster.serve(kind)
