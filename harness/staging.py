"""Putting evidence into a test cluster. A stand-in on loopback serves its logs, as the Nodes' kubelets would."""

import json
import re
import ssl
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from harness.evidence import stamp
from harness.examples import kind_of
from harness.furnishing import add, collection_path, merge, node
from harness.stand_in import StandIn


class Stage(StandIn):
    def __init__(self, cluster):
        super().__init__(cluster.folder, self._serve_log)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cluster.folder / "api.crt", cluster.folder / "api.key")
        # By NAMESPACE/POD/CONTAINER.
        self.cluster, self.logs, self._nodes = cluster, {}, set()

    def load(self, documents, namespace=None):
        """As if the evidence had been taken just now. Returns the namespace."""
        namespace = namespace or self.cluster.new_namespace()
        *objects, closing = documents
        shift = datetime.now(UTC) - datetime.fromisoformat(closing["time"])
        self.logs |= {f"{namespace}/{key}": log for key, log in closing["logs"].items()}
        uids = {}
        for document in sorted(objects, key=lambda document: document["kind"] == "Event"):
            text = re.sub(
                r'(?<=")\d{4}-\d\d-\d\dT[\d:]{8}(?=[\d.]*Z")',
                lambda time: stamp(datetime.fromisoformat(time[0]) + shift).removesuffix("Z"),
                json.dumps(document),
            )
            text = re.sub(r'(?<="uid": ")[^"]+', lambda uid: uids.get(uid[0], uid[0]), text)
            uids[document["metadata"].get("uid")] = self._create(json.loads(text), namespace)
        return namespace

    def add_node(self, name):
        if name not in self._nodes:
            self._nodes.add(name)
            if self.cluster.admin.get(f"/api/v1/nodes/{name}").status_code == 404:
                add(self.cluster, node(name, cpu=96, memory="1Ti", gpu=8))
            status = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}
            status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self.server_port}}
            merge(self.cluster, f"/api/v1/nodes/{name}/status", {"status": status})

    def _create(self, document, namespace):
        cluster, metadata, status = self.cluster, document["metadata"], document.pop("status", None)
        is_deleted = metadata.pop("deletionTimestamp", None)
        for key in ("uid", "creationTimestamp", "namespace"):
            metadata.pop(key, None)
        if document["kind"] == "Event":
            document["involvedObject"]["namespace"] = namespace
        elif document["kind"] == "Pod" and (name := document["spec"].get("nodeName")):
            self.add_node(name)
        path = cluster.path(document, namespace) if kind_of(document) else collection_path(document, namespace)
        answer = cluster.seeder.post(path, json=document)
        assert answer.status_code == 201, answer.text
        path += f"/{metadata['name']}"
        if is_deleted:
            merge(cluster, path, {"metadata": {"finalizers": ["example.com/kept"]}})
            cluster.admin.delete(path).raise_for_status()
        if status:
            merge(cluster, f"{path}/status", {"status": status})
        return answer.json()["metadata"]["uid"]

    def _serve_log(self, request):
        url = urlsplit(request.path)
        query, log = dict(parse_qsl(url.query)), self.logs.get(url.path.removeprefix("/containerLogs/"), {})
        if (text := log.get("previous" if query.get("previous") == "true" else "current")) is None:
            request.reply(400, b"the container has no such log")
            return
        # A runtime splits a long line, and the kubelet counts the parts.
        lines = re.findall(rb"[^\n]{1,16384}\n?|\n", text.encode(errors="surrogateescape"))
        tail = b"".join(lines[-int(query.get("tailLines", 0)) :])
        request.reply(200, tail[: int(query.get("limitBytes", len(tail)))])
