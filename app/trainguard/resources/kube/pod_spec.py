"""The view of a pod template."""

from decimal import Decimal
from typing import Any

from msgspec import field

from trainguard.resources.kube.affinity import Affinity, SpreadConstraint
from trainguard.resources.kube.quantities import Quantity, amount
from trainguard.resources.kube.views import NO_METADATA, Empty, Int32, Int64, Metadata, View


class FieldRef(View, frozen=True):
    field_path: str = ""


class EnvSource(View, frozen=True):
    field_ref: FieldRef | None = None


class EnvFrom(View, frozen=True):
    prefix: str = ""


class EnvVar(View, frozen=True):
    name: str = ""
    value: str = ""
    value_from: EnvSource | None = None


class Port(View, frozen=True):
    name: str = ""
    container_port: Int32 = 0
    host_port: Int32 = 0
    host_ip: str = field(default="", name="hostIP")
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


def is_gpu(resource: str) -> bool:
    return resource.endswith("/gpu") or resource in ("gpu.intel.com/i915", "gpu.intel.com/xe")


class Resources(View, frozen=True):
    limits: dict[str, Quantity] = {}
    requests: dict[str, Quantity] = {}

    @property
    def gpus(self) -> int | None:
        """Whole GPUs over all vendors, or None if none is named."""
        counts = [amount(quantity) or 0 for name, quantity in (self.requests | self.limits).items() if is_gpu(name)]
        return int(min(sum(max(count, 0) for count in counts), 2**31)) if counts else None

    def requested(self, name: str) -> Decimal:
        """A limit stands in for a missing request."""
        return amount((self.limits | self.requests).get(name, 0)) or Decimal(0)


NO_RESOURCES = Resources()


class SecurityContext(View, frozen=True):
    run_as_user: Int64 | None = None
    fs_group: Int64 | None = None


class Container(View, frozen=True):
    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[EnvVar, ...] = ()
    env_from: tuple[EnvFrom, ...] = ()
    ports: tuple[Port, ...] = ()
    volume_mounts: tuple[Mount, ...] = ()
    resources: Resources = NO_RESOURCES
    security_context: SecurityContext = SecurityContext()
    restart_policy: str = ""
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None

    def variable(self, name: str) -> str | None:
        return next((entry.value for entry in reversed(self.env) if entry.name == name), None)


class VolumeFile(View, frozen=True):
    mode: Int32 | None = None


class VolumeSource(View, frozen=True):
    claim_name: str = ""
    secret_name: str = ""
    name: str = ""
    path: str = ""
    default_mode: Int32 | None = None
    items: tuple[VolumeFile, ...] = ()


class Projection(View, frozen=True):
    secret: VolumeSource | None = None
    config_map: VolumeSource | None = None
    downward_api: VolumeSource | None = field(default=None, name="downwardAPI")


class Projected(View, frozen=True):
    default_mode: Int32 | None = None
    sources: tuple[Projection, ...] = ()


class ImageVolume(View, frozen=True):
    reference: str = ""


class Volume(View, frozen=True):
    name: str = ""
    persistent_volume_claim: VolumeSource | None = None
    secret: VolumeSource | None = None
    config_map: VolumeSource | None = None
    host_path: VolumeSource | None = None
    nfs: VolumeSource | None = None
    empty_dir: Empty | None = None
    csi: Empty | None = None
    projected: Projected | None = None
    downward_api: VolumeSource | None = field(default=None, name="downwardAPI")
    ephemeral: Empty | None = None
    image: ImageVolume | None = None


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
    # Of the whole pod.
    resources: Resources = NO_RESOURCES
    security_context: SecurityContext = SecurityContext()
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    # Only compared, to see whether a running TrainJob's patches changed.
    scheduling_gates: Any = None


class PodTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: PodSpec = PodSpec()


NO_TEMPLATE = PodTemplate()
