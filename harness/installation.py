"""The shipped manifests on a test cluster, with local processes in place of the Deployment's pods."""

import base64
import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.apiserver import SEEDER
from harness.paths import ROOT
from harness.processes import wait_for
from harness.servers import Server

NAMESPACE = "trainguard-system"
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/trainguard-tls"
CONFIG_MAP = f"/api/v1/namespaces/{NAMESPACE}/configmaps/trainguard"
CONFIGURATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/trainguard"
    for kind in ("mutating", "validating")
]


def mount(folder, files):
    """Lay a ConfigMap's files out as a kubelet does: links through ..data, which is swapped in one step."""
    folder.mkdir(exist_ok=True)
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
    for name, target in [("..data", version.name), *((name, f"..data/{name}") for name in files)]:
        (folder / "..staged").symlink_to(target)
        (folder / "..staged").replace(folder / name)
    for link in folder.glob("[!.]*"):
        if link.name not in files:
            link.unlink()


class Installation:
    def __init__(self, cluster, overlay="."):
        """With no overlay, it takes what the cluster already has."""
        self.cluster, self.overlay = cluster, overlay
        if overlay:
            self.apply()
        self.token = cluster.token_of(NAMESPACE, "trainguard")
        service = self._get("service")["spec"]
        self.address = (service["clusterIP"], service["ports"][0]["port"])
        self.config = cluster.folder / "mount" / "config.yaml"
        self.mount_config()

    def apply(self):
        return self.cluster.kubectl("apply", "-k", ROOT / "manifests" / self.overlay, "--warnings-as-errors")

    def mount_config(self):
        """What a kubelet does after the ConfigMap changes."""
        mount(self.config.parent, self.cluster.admin.get(CONFIG_MAP).json().get("data", {}))

    @contextmanager
    def configured(self, replica, config):
        """A running replica with this config, and afterwards with an empty one."""

        def load(value):
            loads = replica.log.read_text().count("config-loaded")
            mount(self.config.parent, {"config.yaml": value if isinstance(value, str) else json.dumps(value)})
            wait_for(lambda: replica.log.read_text().count("config-loaded") > loads)

        load(config)
        yield
        load({})

    def replica(self, behind_service=False, api_url=None, **options):
        """The Deployment's own arguments and variables, with only the address, credentials and mount changed."""
        container = self._get("deployment")["spec"]["template"]["spec"]["containers"][0]
        credentials = f"--kubeconfig={self.cluster.kubeconfig_for(self.token, api_url)}"
        arguments = [
            credentials if word == "--in-cluster" else word.replace("/etc/trainguard", str(self.config.parent))
            for word in container["args"]
            if not word.startswith(("--host", "--port", "--metrics-port"))
        ]
        variables = {variable["name"]: variable["value"] for variable in container["env"] if "value" in variable}
        return Server(self.cluster.folder, arguments, *(self.address if behind_service else ()), **variables | options)

    def exempt_seeder(self):
        condition = {"name": "not-seeder", "expression": f"request.userInfo.username != '{SEEDER}'"}
        for path in CONFIGURATIONS:
            names = [webhook["name"] for webhook in self.cluster.admin.get(path).json()["webhooks"]]
            patch = {"webhooks": [{"name": name, "matchConditions": [condition]} for name in names]}
            headers = {"Content-Type": "application/strategic-merge-patch+json"}
            self.cluster.admin.patch(path, json=patch, headers=headers).raise_for_status()

    def patch(self, path, operations):
        headers = {"Content-Type": "application/json-patch+json"}
        self.cluster.admin.patch(path, json=operations, headers=headers).raise_for_status()

    def secret(self):
        data = self.cluster.admin.get(SECRET).json().get("data", {})
        return {key: base64.b64decode(value) for key, value in data.items()}

    def write_secret(self, data):
        encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
        self.patch(SECRET, [{"op": "add", "path": "/data", "value": encoded}])

    def bundles(self):
        webhooks = [w for path in CONFIGURATIONS for w in self.cluster.admin.get(path).json()["webhooks"]]
        return {base64.b64decode(webhook["clientConfig"].get("caBundle", "")) for webhook in webhooks}

    def _get(self, kind):
        return json.loads(self.cluster.kubectl("get", "-n", NAMESPACE, kind, "trainguard", "-o", "json").stdout)
