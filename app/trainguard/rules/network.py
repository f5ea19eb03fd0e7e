"""Whether pods can reach each other."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBS, jobs_where
from trainguard.resources.launches import Launch
from trainguard.resources.runtimes import NODE, Runtime
from trainguard.resources.workloads import Workload
from trainguard.rules.formats import repeats
from trainguard.rules.registry import DENY, JOBSETS, WARN, rule
from trainguard.rules.rendezvous import has_own_rendezvous
from trainguard.text import quote

_ISTIO_INJECT = "sidecar.istio.io/inject"


@rule("service-port-invalid", DENY, *jobs_where(lambda kind: kind.port))
def service_port_invalid(job: Job) -> Iterator[Problem]:
    """The framework's container has a port with no name, or with the number of another.

    Each pod's Service gets these ports and the kind's own. It is refused unless all have names and numbers of
    their own, and the job stalls.

    Fix: Name the port. To move the framework's port, use the kind's name for it, such as `tfjob-port`.
    """
    own_name, own_number = job.kind.port or ("", 0)
    for role in job.roles:
        if role.main is None or not (ports := role.main.ports):
            continue
        added = [] if any(port.name == own_name for port in ports) else [str(own_number)]
        clashes = {i - len(added) for i, _ in repeats([*added, *(str(port.container_port) for port in ports)])}
        for i, port in enumerate(ports):
            if not port.name:
                fault, fix = "has no name", f"name it, as {quote(own_name)} if the framework listens on it"
            elif i in clashes:
                fault, fix = ("is in the Service twice", f"list it once, as {quote(own_name)} if it is {own_number}")
            else:
                continue
            message = f"port {port.container_port} {fault}, so the Service is refused and the job stalls; {fix}"
            yield Problem(role.container_at(role.main, "ports", i), message)


@rule("host-network-dns", WARN, *jobs_where(lambda kind: kind.service_per_pod), *JOBSETS)
def host_network_dns(workload: Workload) -> Iterator[Problem]:
    """Pods that must find each other use `hostNetwork` with the node's own resolver.

    It does not know the cluster's Services, so the pods wait for each other for ever.

    Fix: Set `dnsPolicy: ClusterFirstWithHostNet`.
    """
    for pods in workload.pod_sets:
        if pods.spec.host_network and pods.spec.dns_policy not in ("ClusterFirstWithHostNet", "None"):
            # A runtime's initializers run alone.
            is_alone = isinstance(workload, Runtime) and pods.count < 2 and workload.framework != "mpi"
            if workload.pod_count > 1 and not is_alone:
                message = "these pods cannot resolve each other's names; set dnsPolicy: ClusterFirstWithHostNet"
                yield Problem(pods.spec_at("hostNetwork"), message)


@rule("istio-opt-out-on-job", WARN, *JOBS, *JOBSETS)
def istio_opt_out_on_job(workload: Workload) -> Iterator[Problem]:
    """Istio's opt-out is on the job or runtime, and not on its pods.

    That metadata is not copied to pods. In an injected namespace the sidecar still breaks rendezvous, or keeps
    the pods from finishing.

    Fix: Put `sidecar.istio.io/inject: "false"` in each pod template's labels.
    """
    own = workload.metadata
    for section, value in (("labels", own.labels.get(_ISTIO_INJECT)), ("annotations", own.annotation(_ISTIO_INJECT))):
        if value != "false":
            continue
        templates = (pods.template.metadata for pods in workload.pod_sets)
        if any(_ISTIO_INJECT not in m.labels and m.annotation(_ISTIO_INJECT) is None for m in templates):
            message = "pods do not inherit this, so Istio still injects them; put it in each pod template"
            yield Problem(at("metadata", section, _ISTIO_INJECT), message)


@rule("master-address-unreachable", WARN, *JOBSETS)
def master_address_unreachable(runtime: Runtime) -> Iterator[Problem]:
    """A torch, JAX or XGBoost runtime changes something that the first node's address depends on.

    Trainer always hands out `<job>-node-0-0.<job>`. With another name for the trainer step, a custom
    `network.subdomain` or `enableDNSHostnames: false`, the nodes wait for a host that does not exist.

    Fix: Name the step `node` and leave `network` alone, or give the command its own endpoint.
    """
    step, network = runtime.trainer_step, runtime.jobset.network
    if runtime.framework not in ("torch", "jax", "xgboost") or step is None:
        return
    job_name = runtime.name if isinstance(runtime, Launch) else ""
    if step.name != NODE:
        place, fix = step.at("name"), 'name the step "node"'
    elif network.subdomain not in ("", job_name):
        place, fix = runtime.jobset_at("network", "subdomain"), "remove network.subdomain"
    elif not network.enable_dns_hostnames:
        place, fix = runtime.jobset_at("network", "enableDNSHostnames"), "remove enableDNSHostnames"
    else:
        return
    never_dials = isinstance(runtime, Launch) and step.count < 2 and not step.command.is_torchrun
    if not never_dials and not has_own_rendezvous(step):
        yield Problem(place, f"the nodes wait for <job>-node-0-0.<job>, which will not exist; {fix}")
