"""The view of a pod template."""

from decimal import Decimal
from typing import Any

from msgspec import field

from trainguard.resources.kube.quantities import Quantity, amount
from trainguard.resources.kube.views import NO_METADATA, Empty, Int32, Metadata, View


class EnvVar(View, frozen=True):
    name: str = ""
    value: str = ""
    value_from: Empty | None = None


class Port(View, frozen=True):
    name: str = ""
    container_port: Int32 = 0
    host_port: Int32 = 0
    protocol: str = ""


class Mount(View, frozen=True):
    name: str = ""
    mount_path: str = ""
    sub_path: str = ""


class Probe(View, frozen=True):
    exec: Empty | None = None
    http_get: Empty | None = None
    tcp_socket: Empty | None = None
    grpc: Empty | None = None


class Resources(View, frozen=True):
    limits: dict[str, Quantity] = {}
    requests: dict[str, Quantity] = {}

    @property
    def gpus(self) -> int | None:
        """Whole GPUs of any vendor, or None if none is named."""
        for name, quantity in (self.requests | self.limits).items():
            if name.endswith("/gpu"):
                return int(min(amount(quantity) or 0, 2**31))
        return None

    def requested(self, name: str) -> Decimal:
        """A limit stands in for a missing request."""
        return amount((self.limits | self.requests).get(name, 0)) or Decimal(0)


NO_RESOURCES = Resources()


class Container(View, frozen=True):
    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[EnvVar, ...] = ()
    ports: tuple[Port, ...] = ()
    volume_mounts: tuple[Mount, ...] = ()
    resources: Resources = NO_RESOURCES
    restart_policy: str = ""
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None

    def variable(self, name: str) -> str | None:
        return next((entry.value for entry in reversed(self.env) if entry.name == name), None)


class VolumeSource(View, frozen=True):
    claim_name: str = ""
    secret_name: str = ""
    name: str = ""
    path: str = ""


class Volume(View, frozen=True):
    name: str = ""
    persistent_volume_claim: VolumeSource | None = None
    secret: VolumeSource | None = None
    config_map: VolumeSource | None = None
    host_path: VolumeSource | None = None
    nfs: VolumeSource | None = None
    empty_dir: Empty | None = None
    csi: Empty | None = None
    projected: Empty | None = None
    ephemeral: Empty | None = None


class Toleration(View, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""


class PodSpec(View, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    restart_policy: str = ""
    host_network: bool = False
    host_ipc: bool = field(default=False, name="hostIPC")
    dns_policy: str = ""
    scheduler_name: str = ""
    service_account_name: str = ""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    # Only compared, to see whether a running TrainJob's patches changed.
    affinity: Any = None
    scheduling_gates: Any = None


class PodTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: PodSpec = PodSpec()


NO_TEMPLATE = PodTemplate()
