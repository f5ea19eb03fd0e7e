import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness import furnishing
from harness.apiserver import TOOLS, Cluster
from harness.installation import Installation
from harness.paths import find_tool
from harness.servers import Server
from tests.support.runs import IS_FULL

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300 if IS_FULL else 100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kubernetes_tools():
    return _require(*TOOLS)


@pytest.fixture(scope="session")
def helm(kubernetes_tools):
    return _require("helm")[0]


@pytest.fixture(scope="session")
def kube_scheduler(kubernetes_tools):
    return _require("kube-scheduler")[0]


def _require(*names):
    if missing := [name for name in names if not find_tool(name)]:
        reason = f"no {', '.join(missing)}: install micromamba and run `make tools`, or set KUBEBUILDER_ASSETS"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return [find_tool(name) for name in names]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a control plane run in one process, as do those of one file. The slowest groups start first."""

    def shared(item):
        """The folders with a conftest.py have a control plane of their own."""
        if item.path.parent != Path(__file__).parent and (item.path.parent / "conftest.py").exists():
            return item.path.parent.name + "-folder"
        return "cluster" if "cluster" in item.fixturenames else None

    for item in items:
        item.add_marker(pytest.mark.xdist_group(shared(item) or item.path.name))
    items.sort(key=lambda item: (not shared(item), "kubernetes_tools" not in item.fixturenames))


def pytest_terminal_summary(terminalreporter):
    """One line for each reason, rather than one for each test."""
    for reason in {report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}:
        terminalreporter.write_line(reason)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server.standalone(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def bare_cluster(kubernetes_tools, tmp_path_factory):
    """A cluster of the module's own, with nothing installed."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def cluster(kubernetes_tools, tmp_path_factory):
    """A cluster with Trainguard installed and running."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        installation = Installation(running)
        installation.exempt_seeder()
        with installation.replica(behind_service=True).ready() as replica:
            running.installation, running.replica = installation, replica
            yield running


@pytest.fixture
def namespace(cluster):
    """With the claim that the examples' runtimes mount."""
    name = cluster.new_namespace()
    furnishing.add(cluster, furnishing.claim("work"), name)
    return name
