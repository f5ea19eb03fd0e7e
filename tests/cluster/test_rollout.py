"""Every command of docs/rollout.md, in order, on a real API server."""

import re
import shlex
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml

from harness.deploying import documented, shell
from harness.examples import make
from harness.installation import NAMESPACE, Installation
from harness.paths import ROOT
from harness.processes import wait_for
from tests.support import clock
from trainguard.resources.kinds import TRAINING_RUNTIME

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "rollout.md").read_text(), re.S)
DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/trainguard"
ROLLOUT_STATUS = f"kubectl -n {NAMESPACE} rollout status"
FAULTY = make("tf", {"metadata.name": "probe", "Chief.replicas": 2})


class Reader:
    """Follows the page, and plays the kubelet and the Deployment's controller."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.blocks = cluster, folder, iter(BLOCKS)
        self.installation = self.replica = None
        self.day = folder / "day"
        clock.set_day(self.day, datetime.now(UTC).date().isoformat())

    def run_next(self, check=True):
        commands, waits, rest = next(self.blocks).partition(ROLLOUT_STATUS)
        on_that_day = f'trainguard() {{ {shlex.join(clock.program(self.day))} "$@"; }}\n'
        result = shell(self.cluster, on_that_day + commands, check, self.folder)
        if waits:
            self.roll_out()
            assert "successfully rolled out" in shell(self.cluster, waits + rest).stdout
        elif self.installation:
            self.installation.mount_config()
        return result

    def roll_out(self):
        self.stop()
        self.installation = Installation(self.cluster, overlay=None)
        self.replica = self.installation.replica(behind_service=True, program=clock.program(self.day)).ready()
        deployment = self.cluster.admin.get(DEPLOYMENT).json()
        counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
        deployment["status"] = dict.fromkeys(counts, deployment["spec"]["replicas"])
        deployment["status"]["observedGeneration"] = deployment["metadata"]["generation"]
        self.cluster.admin.put(f"{DEPLOYMENT}/status", json=deployment).raise_for_status()

    def stop(self):
        if self.replica:
            self.replica.__exit__()
        self.replica = None

    def wait_until(self, **expected):
        """By namespace, what becomes of a faulty job."""
        wait_for(lambda: {name: self._fate(name) for name in expected} == expected)

    def _fate(self, namespace):
        answer = self.cluster.create(FAULTY, namespace.replace("_", "-"), dryRun="All")
        if answer.status_code == 201:
            warnings = answer.headers.get("warning", "")
            return (
                "warned" if "would be denied" in warnings else "excused" if "[two-chiefs]" in warnings else "unchecked"
            )
        return (
            "denied" if "[two-chiefs]" in answer.text else "failed" if "failed calling" in answer.text else answer.text
        )


@pytest.fixture
def reader(bare_cluster, tmp_path):
    for name in ("vision", "speech", "sandbox-1"):
        bare_cluster.new_namespace(name=name)
    bare_cluster.serve(TRAINING_RUNTIME)
    bare_cluster.seed(make("jax"), "vision")
    bare_cluster.seed(make("tf", {"Chief.replicas": 2}), "speech")
    shutil.copy(ROOT / "Makefile", tmp_path)
    for folder in ("manifests", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    reader = Reader(bare_cluster, tmp_path)
    yield reader
    reader.stop()


def test_from_nothing_to_enforcing(reader):
    assert documented("rollout.md", "ENFORCE WOULD DENY") in reader.run_next().stdout
    assert "note: Trainguard is not installed" in shell(reader.cluster, "trainguard scan -A", check=False).stderr

    reader.run_next()
    reader.wait_until(vision="warned", speech="warned")
    assert "would be denied" in reader.run_next().stderr

    wait_for(lambda: reader.cluster.admin.get("/api/v1/namespaces/vision/events").json()["items"])
    read = reader.run_next()
    results = read.stdout
    assert "using the policy installed in trainguard-system (ConfigMap trainguard), in the audit mode" in read.stderr
    assert re.search(r"trainingruntime/torch .*would be denied.*\[required-container\]", results)
    assert "speech TFJob/demo: spec.tfReplicaSpecs.Chief.replicas: would be denied" in results

    assert "namespaces[0] laid over the top level.\nmode: enforce" in reader.run_next().stdout
    reader.wait_until(vision="denied", speech="warned")
    denied = reader.run_next(check=False)
    assert (denied.returncode, "[required-container]" in denied.stderr) == (1, True), denied.stderr

    reader.run_next()
    reader.wait_until(vision="denied", speech="denied", sandbox_1="warned")
    reader.cluster.kubectl(
        "patch", "-n", "speech", "tfjob/demo", "--type=merge", '-p={"spec":{"runPolicy":{"suspend":true}}}'
    )

    granted = yaml.safe_load(reader.run_next().stdout.removesuffix("configmap/trainguard replaced\n"))
    assert (granted["mode"], granted["limits"], granted["rules"]) == (
        "enforce",
        {"maxGpus": 64},
        {"two-chiefs": "warn"},
    )
    assert granted["exceptions"][0]["until"] >= reader.day.readlink().name
    reader.wait_until(vision="denied", speech="excused")
    clock.set_day(reader.day, str(date.fromisoformat(granted["exceptions"][0]["until"]) + timedelta(days=1)))
    reader.wait_until(vision="denied", speech="denied")
    ended = reader.run_next()
    assert (yaml.safe_load(ended.stdout)["rules"], "exceptions[0]: has ended" in ended.stderr) == ({}, True)

    reader.stop()
    reader.wait_until(vision="failed", sandbox_1="failed")
    reader.run_next()
    reader.wait_until(vision="unchecked", sandbox_1="unchecked")
    assert next(reader.blocks, None) is None
