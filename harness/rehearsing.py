"""Rehearsing from within a test, and the things in a cluster that refuse or change pods."""

import asyncio
import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.examples import kind_of
from harness.processes import wait_for
from trainguard.client.api import Client
from trainguard.client.dry_run import Rehearser
from trainguard.client.readers import answer as answer_all
from trainguard.engine.admission import admitting
from trainguard.policy import Policy
from trainguard.queries.base import run
from trainguard.queries.dry_run import DryRun
from trainguard.resources.references import Unread

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
POD = {"metadata": {"generateName": "plain-"}, "spec": {"containers": [{"name": "main", "image": "train:1"}]}}
_POD_CREATES = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}


class Rehearsing:
    """The engine with the rehearsal as its only source. `asked` and `failures` are those of the last job."""

    def __init__(self, kubeconfig, seconds=60):
        self._kubeconfig, self._seconds = kubeconfig, seconds

    def findings(self, manifest, namespace, runtime=None, old=None, **policy):
        self.asked, self.failures, self.answers = [], [], {}
        client = Client.from_kubeconfig(self._kubeconfig)
        source = Rehearser(client, field_validation="Ignore").rehearse
        with asyncio.Runner() as runner:

            def ask(queries):
                dry_runs = [query for query in queries if isinstance(query, DryRun)]
                self.asked += dry_runs
                self.answers |= runner.run(answer_all(dry_runs, source, runner.get_loop().time() + self._seconds))
                return self.answers | {
                    query: json.dumps(runtime).encode() for query in queries if query.source == "read"
                }

            admission = run(admitting(kind_of(manifest), manifest, Policy(**policy), True, old, namespace), ask)
            runner.run(client.close())
        self.failures = [found.reason for found in self.answers.values() if isinstance(found, Unread)]
        assert not admission.verdict.failures
        return admission.verdict.findings


def told(findings):
    return [(finding.rule, finding.severity, finding.field) for finding in findings]


def post(cluster, path, name, **fields):
    answer = cluster.admin.post(path, json={"metadata": {"name": name}, **fields})
    assert answer.status_code == 201, answer.text
    return answer.json()


def dry_run(cluster, namespace, pod=POD):
    return cluster.admin.post(f"/api/v1/namespaces/{namespace}/pods?dryRun=All", json=pod)


def add_quota(cluster, namespace, hard, used=None):
    """With the status that its controller would write, without which it is not enforced."""
    path = f"/api/v1/namespaces/{namespace}/resourcequotas"
    quota = post(cluster, path, "compute", spec={"hard": hard})
    status = {"hard": hard, "used": dict.fromkeys(hard, "0") | (used or {})}
    cluster.admin.put(f"{path}/compute/status", json=quota | {"status": status}).raise_for_status()


@contextlib.contextmanager
def pod_policy(cluster, namespace, expression, message="says the policy", action="Deny"):
    """A ValidatingAdmissionPolicy for one namespace, named after it. The plain POD must fail `expression`."""
    only_there = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    checks = [{"expression": expression, "message": message}]
    policy = {"matchConstraints": {"resourceRules": [_POD_CREATES]}, "validations": checks}
    post(cluster, f"{ADMISSION}/validatingadmissionpolicies", namespace, spec=policy)
    binding = {"policyName": namespace, "validationActions": [action], "matchResources": only_there}
    post(cluster, f"{ADMISSION}/validatingadmissionpolicybindings", namespace, spec=binding)
    try:
        wait_for(lambda: message in (answer := dry_run(cluster, namespace)).text + answer.headers.get("warning", ""))
        yield
    finally:
        for collection in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
            cluster.admin.delete(f"{ADMISSION}/{collection}/{namespace}")


@contextlib.contextmanager
def pod_webhook(cluster, namespace, answer, **settings):
    """A mutating webhook for one namespace. `answer` gives a pod's JSON Patch, or the fields of a response."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            seen.append(request["object"])
            result = {} if request["object"]["metadata"].get("generateName") == "plain-" else answer(request["object"])
            if isinstance(result, list):
                result = {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(result).encode()).decode()}
            body = json.dumps(review | {"response": {"uid": request["uid"], "allowed": True, **result}}).encode()
            with contextlib.suppress(OSError):
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", len(body))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    seen = []
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(cluster.folder / "api.crt", cluster.folder / "api.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        bundle = base64.b64encode((cluster.folder / "api-ca.crt").read_bytes()).decode()
        webhook = {
            "name": "pods.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": bundle},
            "rules": [_POD_CREATES],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            **settings,
        }
        try:
            post(cluster, f"{ADMISSION}/mutatingwebhookconfigurations", namespace, webhooks=[webhook])
            wait_for(lambda: dry_run(cluster, namespace) and seen)
            seen.clear()
            yield seen
        finally:
            cluster.admin.delete(f"{ADMISSION}/mutatingwebhookconfigurations/{namespace}")
            server.shutdown()
