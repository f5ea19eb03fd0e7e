"""The view of a pod. It has every field, so that a dry run gets the very pod that the rules read.

What nothing reads is `Any`.
"""

from decimal import Decimal
from typing import Any

from msgspec import field

from trainguard.kube.affinity import Affinity, SpreadConstraint
from trainguard.kube.quantities import Quantity, amount
from trainguard.kube.views import NO_METADATA, Int32, Int64, Metadata, View

Raw = dict[str, Any]


class LocalReference(View, frozen=True):
    """A Secret or ConfigMap, or one of its keys."""

    name: str = ""
    key: Any = None
    optional: Any = None


class EnvSource(View, frozen=True):
    secret_key_ref: LocalReference | None = None
    config_map_key_ref: LocalReference | None = None
    field_ref: Any = None
    resource_field_ref: Any = None
    file_key_ref: Any = None


class EnvFrom(View, frozen=True):
    prefix: str = ""
    secret_ref: LocalReference | None = None
    config_map_ref: LocalReference | None = None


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
    sub_path_expr: Any = None
    read_only: Any = None
    recursive_read_only: Any = None
    mount_propagation: Any = None


def is_gpu(resource: str) -> bool:
    return resource.endswith("/gpu") or resource in ("gpu.intel.com/i915", "gpu.intel.com/xe")


class Resources(View, frozen=True):
    limits: dict[str, Quantity] = {}
    requests: dict[str, Quantity] = {}
    claims: Any = None

    @property
    def gpus(self) -> int | None:
        """Whole GPUs over all vendors, or None if none is named."""
        named = (self.requests | self.limits).items()
        counts = [max(amount(quantity) or 0, 0) for name, quantity in named if is_gpu(name)]
        return int(min(sum(counts), 2**31)) if counts else None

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
    env_from: tuple[EnvFrom, ...] = ()
    ports: tuple[Port, ...] = ()
    volume_mounts: tuple[Mount, ...] = ()
    resources: Resources = NO_RESOURCES
    restart_policy: str = ""
    security_context: Raw | None = None
    liveness_probe: Raw | None = None
    readiness_probe: Raw | None = None
    startup_probe: Raw | None = None
    lifecycle: Any = None
    resize_policy: Any = None
    restart_policy_rules: Any = None
    stdin: Any = None
    stdin_once: Any = None
    termination_message_path: Any = None
    termination_message_policy: Any = None
    tty: Any = None
    volume_devices: Any = None
    working_dir: Any = None

    def variable(self, name: str) -> str | None:
        return next((entry.value for entry in reversed(self.env) if entry.name == name), None)


class VolumeFile(View, frozen=True):
    mode: Int32 | None = None
    key: Any = None
    path: Any = None
    field_ref: Any = None
    resource_field_ref: Any = None


class VolumeSource(View, frozen=True):
    """The fields of all the sources that are read."""

    claim_name: str = ""
    secret_name: str = ""
    name: str = ""
    path: str = ""
    reference: str = ""
    default_mode: Int32 | None = None
    items: tuple[VolumeFile, ...] = ()
    optional: Any = None
    pull_policy: Any = None
    read_only: Any = None
    server: Any = None
    type: Any = None


class Projection(View, frozen=True):
    secret: VolumeSource | None = None
    config_map: VolumeSource | None = None
    downward_api: VolumeSource | None = field(default=None, name="downwardAPI")
    cluster_trust_bundle: Any = None
    pod_certificate: Any = None
    service_account_token: Any = None


class Projected(View, frozen=True):
    default_mode: Int32 | None = None
    sources: tuple[Projection, ...] = ()


class Volume(View, frozen=True):
    name: str = ""
    persistent_volume_claim: VolumeSource | None = None
    secret: VolumeSource | None = None
    config_map: VolumeSource | None = None
    host_path: VolumeSource | None = None
    nfs: VolumeSource | None = None
    image: VolumeSource | None = None
    downward_api: VolumeSource | None = field(default=None, name="downwardAPI")
    projected: Projected | None = None
    empty_dir: Raw | None = None
    csi: Raw | None = None
    ephemeral: Raw | None = None
    aws_elastic_block_store: Any = None
    azure_disk: Any = None
    azure_file: Any = None
    cephfs: Any = None
    cinder: Any = None
    fc: Any = None
    flex_volume: Any = None
    flocker: Any = None
    gce_persistent_disk: Any = None
    git_repo: Any = None
    glusterfs: Any = None
    iscsi: Any = None
    photon_persistent_disk: Any = None
    portworx_volume: Any = None
    quobyte: Any = None
    rbd: Any = None
    scale_io: Any = field(default=None, name="scaleIO")
    storageos: Any = None
    vsphere_volume: Any = None


class Toleration(View, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: Any = None


class PodSpec(View, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    restart_policy: str = ""
    host_network: bool = False
    host_ipc: bool = field(default=False, name="hostIPC")
    dns_policy: str = ""
    dns_config: Raw | None = None
    scheduler_name: str = ""
    service_account_name: str = ""
    image_pull_secrets: tuple[LocalReference, ...] = ()
    node_name: str = ""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    priority_class_name: str = ""
    runtime_class_name: str = ""
    # Of the whole pod.
    resources: Resources = NO_RESOURCES
    overhead: dict[str, Quantity] = {}
    security_context: Raw | None = None
    active_deadline_seconds: Int64 | None = None
    automount_service_account_token: Any = None
    enable_service_links: Any = None
    ephemeral_containers: Any = None
    host_aliases: Any = None
    host_pid: Any = field(default=None, name="hostPID")
    host_users: Any = None
    hostname: Any = None
    hostname_override: Any = None
    os: Any = None
    preemption_policy: Any = None
    priority: Any = None
    readiness_gates: Any = None
    resource_claims: Any = None
    scheduling_gates: Any = None
    scheduling_group: Any = None
    service_account: Any = None
    set_hostname_as_fqdn: Any = field(default=None, name="setHostnameAsFQDN")
    share_process_namespace: Any = None
    subdomain: Any = None
    termination_grace_period_seconds: Any = None
    workload_ref: Any = None


class PodTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: PodSpec = PodSpec()


NO_TEMPLATE = PodTemplate()


class PodObject(PodTemplate, frozen=True):
    api_version: str = ""
    kind: str = ""
