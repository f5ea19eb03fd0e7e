import pytest

from harness.apiserver import Cluster
from harness.furnishing import install_with_rehearsal


@pytest.fixture(scope="session")
def site(kubernetes_tools, tmp_path_factory):
    """One control plane for this folder, whose tests add Nodes and Kueue's CRDs. It has no replica running."""
    with Cluster(tmp_path_factory.mktemp("site")) as running:
        running.installation = install_with_rehearsal(running)
        yield running
