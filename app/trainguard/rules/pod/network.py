"""Whether pods can reach each other: the names that controllers generate, DNS, and service meshes."""

from collections.abc import Iterator, Mapping
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem, at
from trainguard.kube.names import MAX_LABEL_LENGTH, has_service_characters, is_dns_subdomain
from trainguard.kube.requests import Pod
from trainguard.kube.views import Metadata
from trainguard.queries.base import Get, Query
from trainguard.queries.kinds import NAMESPACES, Namespace
from trainguard.resources.jobs import LEGACY_NAME_LENGTH, Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBS, JOBSET, TRAIN_JOB, WORKER, jobs_where
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, JOBSETS, POD_MAKERS, WARN, WORKLOADS, rule
from trainguard.text import counted, quote
from trainguard.workloads.base import PodSet, Workload
from trainguard.workloads.trainjobs import ResolvedTrainJob

_ISTIO_INJECT = "sidecar.istio.io/inject"
_NAME = at("metadata", "name")
# A name this short fits beside any known role and any index.
_ALWAYS_FITS = MAX_LABEL_LENGTH - max(len(f"-{role}-{2**31}") for kind in JOBS for role in kind.roles)


@rule("name-invalid", DENY, *JOBS, TRAIN_JOB, JOBSET)
def name_invalid(job: Job | TrainJob | JobSet) -> Iterator[Problem]:
    """The job's name cannot begin the name of a Service.

    Its Services are refused, so its pods never find each other. MPIJob v1 makes no Services, and may have any
    name that a pod may have.

    Fix: Start with a letter, and use only lower-case letters, digits and hyphens.
    """
    is_valid = has_service_characters if _makes_services(job) else is_dns_subdomain
    # A legacy job's pods and Services take only the start of its name.
    used = f"{job.name[:LEGACY_NAME_LENGTH]}-0" if isinstance(job, Job) and job.kind.legacy else job.name
    if job.name and not is_valid(used):
        message = f"the name {quote(job.name)} cannot name the job's Services and pods, so they are refused"
        yield Problem(_NAME, f"{message}; start with a letter, and use lower-case letters, digits and hyphens")


@rule("name-too-long", DENY, *jobs_where(lambda kind: not kind.legacy), ResolvedTrainJob, JOBSET)
def name_too_long(job: Job | JobSet) -> Iterator[Problem]:
    """A name that the controller derives from the job's is longer than 63 characters.

    The Service, pod or JobSet is refused, and the job never starts. The role or step and its highest index
    count too. With `generateName`, so do the five random characters.

    Fix: Shorten the job's name.
    """
    if len(job.name) <= _ALWAYS_FITS and isinstance(job, Job) and len(job.known_roles) == len(job.roles):
        return
    longest = max(_generated_names(job), key=len, default="")
    if job.name and len(longest) > MAX_LABEL_LENGTH:
        message = f"the generated name {quote(longest)} has {len(longest)} characters, and is refused above 63"
        excess = counted(len(longest) - MAX_LABEL_LENGTH, "character")
        yield Problem(_NAME, f"{message}; shorten the job's name by {excess}")


def _makes_services(job: Job | TrainJob | JobSet) -> bool:
    return not isinstance(job, Job) or job.kind.service_per_pod or job.kind.shared_service


def _generated_names(job: Job | JobSet) -> Iterator[str]:
    if isinstance(job, JobSet):
        for step in job.steps:
            batch_job = f"{job.name}-{step.name}-{max(step.replicas - 1, 0)}"
            is_numbered = step.is_indexed and step.completions is not None
            yield f"{batch_job}-{max((step.completions or 0) - 1, 0)}-xxxxx" if is_numbered else batch_job
    elif job.kind.service_per_pod:
        for role in job.roles:
            yield job.pod_name(role.name, max(role.count - 1, 0))
    elif job.kind.shared_service:
        yield job.pod_name(WORKER, max(job.count(WORKER) - 1, 0))
    else:
        yield job.name  # as the value of a label


@rule("host-network-dns", WARN, *jobs_where(lambda kind: kind.service_per_pod), *JOBSETS)
def host_network_dns(workload: Replicated) -> Iterator[Problem]:
    """Pods that must find each other use `hostNetwork` with the node's own resolver.

    It does not know the cluster's Services, so the pods wait for each other for ever.

    Fix: Set `dnsPolicy: ClusterFirstWithHostNet`.
    """
    for pods in workload.templates:
        if pods.pod.host_network and pods.pod.dns_policy not in ("ClusterFirstWithHostNet", "None"):
            # A runtime's initializers run alone.
            is_alone = isinstance(workload, Runtime) and pods.count < 2 and workload.framework != "mpi"
            if workload.pod_count > 1 and not is_alone:
                message = "these pods cannot resolve each other's names; set dnsPolicy: ClusterFirstWithHostNet"
                # An explicit Default asks for the node's resolver, so only its author can change that.
                is_meant = pods.pod.dns_policy == "Default"
                fix = () if is_meant else (Edit(pods.spec_at("dnsPolicy").path, "ClusterFirstWithHostNet"),)
                yield Problem(pods.spec_at("hostNetwork"), message, fix=fix)


@rule("istio-opt-out-on-job", WARN, *WORKLOADS, supersedes=("mesh-sidecar",))
def istio_opt_out_on_job(workload: Replicated) -> Iterator[Problem]:
    """Istio's opt-out is on the job or runtime, and not on its pods.

    That metadata is not copied to pods. In an injected namespace the sidecar still breaks rendezvous, or keeps
    the pods from finishing.

    Fix: Put `sidecar.istio.io/inject: "false"` in each pod template's labels.
    """
    own = workload.metadata
    for section, entries in (("labels", own.labels), ("annotations", own.annotations)):
        if not entries or entries.get(_ISTIO_INJECT) != "false":
            continue
        if injected := [pods for pods in workload.templates if not _chooses_injection(pods.template.metadata)]:
            place = at("metadata", section, _ISTIO_INJECT)
            fix = [Edit(pods.template_at("metadata", "labels", _ISTIO_INJECT).path, "false") for pods in injected]
            fix.append(Edit(place.path))
            message = "pods do not inherit this, so Istio still injects them; put it in each pod template"
            yield Problem(place, message, fix=tuple(fix))


def _chooses_injection(metadata: Metadata) -> bool:
    return _ISTIO_INJECT in metadata.labels or metadata.annotation(_ISTIO_INJECT) is not None


_REVISION = "istio.io/rev"
_ISTIO_PROXY = "istio-proxy"
# By its container's name: the mesh, and the section and entry that opt out.
_MESHES = {
    _ISTIO_PROXY: ("Istio", "labels", f'{_ISTIO_INJECT}: "false"'),
    "linkerd-proxy": ("Linkerd", "annotations", "linkerd.io/inject: disabled"),
}


def _queries(context: Context[Any]) -> list[Query[Any]]:
    return [Get(NAMESPACES, "", context.namespace), *context.dry_runs.values()] if context.pod_sets_to_check else []


@rule("mesh-sidecar", WARN, *POD_MAKERS, node=Workload, queries=_queries)
def mesh_sidecar(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A service mesh will inject its proxy into the pods, which do not opt out.

    The proxy intercepts the connections by which the pods meet. Unless it is a native sidecar, it also keeps them from
    ever finishing. Istio shows in the Namespace's labels, and a rehearsal also shows Linkerd.

    Fix: Put `sidecar.istio.io/inject: "false"` in each pod template's labels.
    """
    namespace = context.results.get(Get(NAMESPACES, "", context.namespace))
    labels = namespace.labels if isinstance(namespace, Namespace) else None
    for pods in context.pod_sets_to_check:
        pod = context.pods[pods]
        proxy = _injected_proxy(pods, pod) or (_ISTIO_PROXY if _is_labelled_for_istio(pod, labels) else None)
        is_native = any(container.name == proxy for container in pod.spec.init_containers)
        if proxy and (workload.pod_count > 1 or not is_native):
            mesh, section, opt_out = _MESHES[proxy]
            harm = "rendezvous" if is_native else "rendezvous or the pods' ending"
            message = f"{mesh} adds its proxy, which can break {harm}; add {opt_out} to the {section}"
            yield Problem(pods.template_at("metadata"), message, extent=())


def _injected_proxy(pods: PodSet, pod: Pod) -> str | None:
    added = {container.name for container in pod.containers} - {container.name for container in pods.containers}
    return next((name for name in _MESHES if name in added), None)


def _is_labelled_for_istio(pod: Pod, namespace: Mapping[str, str] | None) -> bool:
    own = pod.metadata.labels
    choice = own.get(_ISTIO_INJECT, pod.metadata.annotation(_ISTIO_INJECT))
    if namespace is None or pod.spec.host_network or (choice or "true").lower() not in ("true", "yes", "y", "on"):
        return False
    if "istio-injection" in namespace:
        return namespace["istio-injection"] == "enabled"
    return _REVISION in namespace or _REVISION in own or own.get(_ISTIO_INJECT) == "true"
