"""A real etcd and kube-apiserver on loopback."""

import itertools
import json
import secrets
import ssl
from datetime import UTC, datetime

import httpx

from harness.crds import crd_for
from harness.paths import find_tool
from harness.processes import end, free_port, run, start, wait_for
from trainguard.resources.kinds import find_kind
from trainguard.tls.issuing import issue_ca, issue_leaf

TOOLS = ("etcd", "kube-apiserver", "kubectl")
# Objects that this user writes skip the webhooks, as if they were stored before Trainguard was installed.
SEEDER = "seeder"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Cluster:
    def __init__(self, folder):
        self.folder, self._port, self._etcd_url = folder, free_port(), f"http://127.0.0.1:{free_port()}"
        self.url = f"https://127.0.0.1:{self._port}"
        # Loopback, so that a webhook can bind its Service's ClusterIP. Random, so that two runs do not meet.
        self._service_range = f"127.{1 + secrets.randbelow(250)}.{secrets.randbelow(256)}.0/24"
        self._crds, self._namespaces = {}, itertools.count()
        self._tokens = {user: secrets.token_hex(16) for user in ("admin", SEEDER)}
        self._write_credentials()
        self.kubeconfig = self.kubeconfig_for(self._tokens["admin"])
        self.admin, self.seeder = (self._client(token) for token in self._tokens.values())

    def __enter__(self):
        peer = f"http://127.0.0.1:{free_port()}"
        flags = [f"--listen-client-urls={self._etcd_url}", f"--advertise-client-urls={self._etcd_url}"]
        flags += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
        flags += [f"--initial-cluster=default={peer}", f"--data-dir={self.folder}/etcd"]
        self._etcd = start([find_tool("etcd"), *flags], self.folder / "etcd.log")
        try:
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop_api_server()
        end(self._etcd)

    def start_api_server(self):
        flags = {
            "etcd-servers": self._etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self._port,
            "service-cluster-ip-range": self._service_range,
            "tls-cert-file": self.folder / "api.crt",
            "tls-private-key-file": self.folder / "api.key",
            "token-auth-file": self.folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.url,
            "service-account-key-file": self.folder / "api.crt",
            "service-account-signing-key-file": self.folder / "api.key",
            "allow-privileged": "true",
        }
        command = [find_tool("kube-apiserver"), *(f"--{name}={value}" for name, value in flags.items())]
        self._api_server = start(command, self.folder / "api.log")
        wait_for(self._is_ready)

    def stop_api_server(self):
        end(self._api_server)

    def kubeconfig_for(self, token, url=None):
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        cluster = {"server": url or self.url, "certificate-authority": str(self.folder / "api-ca.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps(config))
        return path

    def token_of(self, namespace, account):
        return self.kubectl("create", "token", "-n", namespace, account).stdout.strip()

    def kubectl(self, *arguments, manifest=None, check=True):
        # No lasting cache, since tests replace CRDs.
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache/{secrets.token_hex(4)}"]
        source = ["-f", "-"] if manifest else []
        result = run(find_tool("kubectl"), *options, *arguments, *source, stdin=json.dumps(manifest))
        assert result.returncode == 0 or not check, result.stderr
        return result

    def new_namespace(self, labels=None, name=None):
        name = name or f"test-{next(self._namespaces)}"
        self.admin.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}}).raise_for_status()
        # No controller makes it here.
        self.admin.post(f"/api/v1/namespaces/{name}/serviceaccounts", json={"metadata": {"name": "default"}})
        return name

    def serve(self, kind, crd=None):
        """Install a kind's CRD, replacing any other of that name: two MPIJobs and two TFJobs share theirs."""
        crd = crd or crd_for(kind)
        name = crd["metadata"]["name"]
        if self._crds.get(name) == crd:
            return
        self.admin.delete(f"{_CRDS}/{name}")
        wait_for(lambda: self.admin.get(f"{_CRDS}/{name}").status_code == 404)
        self.admin.post(_CRDS, json=crd).raise_for_status()
        wait_for(lambda: self.admin.get(f"/apis/{kind.api_version}/{kind.plural}").status_code == 200)
        wait_for(lambda: f'"{kind.plural}"' in self.admin.get(f"/apis/{kind.api_version}").text)
        self._crds[name] = crd

    def path(self, manifest, namespace, named=False):
        kind = find_kind(manifest["apiVersion"], manifest["kind"])
        if f"{kind.plural}.{kind.group}" not in self._crds or self._served_version(kind) != kind.version:
            self.serve(kind)
        scope = f"/namespaces/{namespace}" if kind.namespaced else ""
        return f"/apis/{kind.api_version}{scope}/{kind.plural}" + (f"/{manifest['metadata']['name']}" if named else "")

    def create(self, manifest, namespace, **query):
        return self.admin.post(self.path(manifest, namespace), json=manifest, params=query)

    def seed(self, manifest, namespace):
        answer = self.seeder.post(self.path(manifest, namespace), json=manifest)
        assert answer.status_code == 201, answer.text

    def stored(self, manifest, namespace):
        return self.admin.get(self.path(manifest, namespace, named=True)).raise_for_status().json()

    def _served_version(self, kind):
        return self._crds[f"{kind.plural}.{kind.group}"]["spec"]["versions"][0]["name"]

    def _write_credentials(self):
        now = datetime.now(UTC)
        ca = issue_ca(now)
        leaf = issue_leaf(ca, ["127.0.0.1"], now)
        (self.folder / "api-ca.crt").write_bytes(ca.certificate_pem)
        (self.folder / "api.crt").write_bytes(leaf.certificate_pem)
        (self.folder / "api.key").write_bytes(leaf.key_pem)
        lines = [f"{token},{user},{user},system:masters\n" for user, token in self._tokens.items()]
        (self.folder / "tokens.csv").write_text("".join(lines))

    def _client(self, token):
        return httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=self.folder / "api-ca.crt"),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            timeout=60,
            trust_env=False,
        )

    def _is_ready(self):
        assert self._api_server.poll() is None, (self.folder / "api.log").read_text()[-2000:]
        try:
            return self.admin.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False


def warnings_of(answer):
    return [json.loads(header.removeprefix("299 - ")) for header in answer.headers.get_list("warning")]
