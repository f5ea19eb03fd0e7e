"""Evidence for `why`: the samples, and jobs with the pods that their controllers and kubelets would leave."""

import re
import uuid
from copy import deepcopy
from datetime import UTC, datetime, timedelta

import msgspec
import yaml

from harness.examples import make
from harness.paths import DATA
from trainguard.diagnosis.documents import job_workload

SAMPLES = sorted((DATA / "evidence").glob("*.yaml"))
RUNS = sorted((DATA / "evidence" / "runs").glob("*.yaml"))


def headers_of(path):
    return dict(re.findall(r"^# (\w+): (.*)", path.read_text(), re.M))


def documents_of(path):
    return list(yaml.load_all(path.read_text(), yaml.CSafeLoader))


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


class Scene:
    """A job whose pods all run, until they are changed. Times are seconds before now."""

    def __init__(self, base="pytorch", changes=None, age=600, runtime="torch-runtime", now=None):
        self.now, self.age, self.logs, self.pods, self.others = now or datetime.now(UTC), age, {}, {}, []
        self.job = self._stored(make(base, changes))
        if base == "trainjob":
            self.others.append(self._stored(make(runtime)))
        workload = job_workload(self.job, self.others)
        for pods in workload.pod_sets:
            identity = pods.identity()
            for number in range(pods.count):
                self._add_pod(pods, number, identity)
        self.condition("Running")

    def ago(self, seconds):
        return stamp(self.now - timedelta(seconds=seconds))

    def condition(self, name, ago=None, reason="", message="", of=None):
        entry = {"type": name, "status": "True", "reason": reason or name, "message": message}
        entry["lastTransitionTime"] = self.ago(self.age if ago is None else ago)
        (of or self.job)["status"] = {"conditions": [entry], "replicaStatuses": {}}
        return self

    def log(self, host, text, which="current"):
        pod = self.pods[host]
        key = f"{pod['metadata']['name']}/{pod['spec']['containers'][0]['name']}"
        self.logs.setdefault(key, {})[which] = text
        return self

    def end(self, host, code=1, log=None, ago=60, reason="Error", restarts=False):
        """With `restarts` the container runs again."""
        status, container = self.pods[host]["status"], self.pods[host]["status"]["containerStatuses"][0]
        run = {"exitCode": code, "reason": reason, "startedAt": self.ago(self.age - 10), "finishedAt": self.ago(ago)}
        if restarts:
            container |= {"lastState": {"terminated": run}, "restartCount": 1}
            container["state"] = {"running": {"startedAt": self.ago(ago - 1)}}
        else:
            container |= {"state": {"terminated": run}, "ready": False}
            status["phase"] = "Failed" if code else "Succeeded"
        return self if log is None else self.log(host, log, "previous" if restarts else "current")

    def pend(self, host, reason="ContainerCreating", message=""):
        status = self.pods[host]["status"]
        status["phase"] = "Pending"
        status["containerStatuses"][0] |= {"state": {"waiting": {"reason": reason, "message": message}}, "ready": False}
        return self

    def event(self, subject, reason, message, ago=60):
        subject = self.pods[subject] if isinstance(subject, str) else subject
        about = {"apiVersion": subject["apiVersion"], "kind": subject["kind"]}
        about |= {key: subject["metadata"][key] for key in ("name", "uid")}
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"event-{len(self.others)}"}}
        event |= {"involvedObject": about, "type": "Warning", "reason": reason, "message": message}
        self.others.append(event | {"firstTimestamp": self.ago(ago), "lastTimestamp": self.ago(ago)})
        return self

    def documents(self):
        closing = {"apiVersion": "trainguard/v1", "kind": "Evidence", "logs": self.logs, "time": self.ago(0)}
        return deepcopy([self.job, *self.others, *self.pods.values(), closing])

    def _stored(self, document):
        metadata = document["metadata"]
        uid = uuid.uuid5(uuid.NAMESPACE_URL, f"{document['kind']}/{metadata['name']}")
        metadata |= {"uid": str(uid), "creationTimestamp": self.ago(self.age)}
        return document

    def _add_pod(self, pods, number, identity):
        host, count = pods.pod_name(number), len(self.pods)
        owner = identity.owner_references[0]
        metadata = {"name": host, "labels": identity.labels}
        if owner.kind == "Job":
            metadata["name"] += "-x7k2p"
        else:
            owner = msgspec.structs.replace(owner, uid=self.job["metadata"]["uid"])
            metadata["ownerReferences"] = [msgspec.to_builtins(owner)]
        container = {"name": pods.pod.containers[0].name, "image": "train:1"}
        running = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": self.ago(self.age - 10)}}}
        status = {"phase": "Running", "podIP": f"127.0.{1 + count // 200}.{10 + count % 200}"}
        status |= {"startTime": self.ago(self.age), "containerStatuses": [container | running | {"imageID": ""}]}
        spec = {"containers": [container], "nodeName": "gpu-0"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
        self.pods[host] = self._stored(pod)


def scene_of(path, workers=None):
    """A job around the logs of a real run."""
    run = yaml.safe_load(path.read_text())
    scene = Scene(run["base"], {"Worker.replicas": workers or run["workers"]})
    for host, pod in run["pods"].items():
        if pod is None:
            del scene.pods[host]
        elif "exit" in pod:
            scene.end(host, pod["exit"], pod["log"], 120 - pod["after"], "Error" if pod["exit"] else "Completed")
        else:
            scene.log(host, pod["log"])
    return scene
