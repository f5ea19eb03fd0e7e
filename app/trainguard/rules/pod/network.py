"""Whether pods can reach each other."""

from collections.abc import Iterator

from trainguard.edits import Edit
from trainguard.findings import Problem, at
from trainguard.resources.kinds import JOBS, jobs_where
from trainguard.resources.kube.views import Metadata
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.workloads import Workload
from trainguard.rules.conditions import has_pod_options
from trainguard.rules.registry import JOBSETS, WARN, rule

_ISTIO_INJECT = "sidecar.istio.io/inject"


@rule("host-network-dns", WARN, *jobs_where(lambda kind: kind.service_per_pod), *JOBSETS, when=has_pod_options)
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
                # An explicit Default asks for the node's resolver, so only its author can change that.
                is_meant = pods.spec.dns_policy == "Default"
                fix = () if is_meant else (Edit(pods.spec_at("dnsPolicy").path, "ClusterFirstWithHostNet"),)
                yield Problem(pods.spec_at("hostNetwork"), message, fix=fix)


@rule("istio-opt-out-on-job", WARN, *JOBS, *JOBSETS)
def istio_opt_out_on_job(workload: Workload) -> Iterator[Problem]:
    """Istio's opt-out is on the job or runtime, and not on its pods.

    That metadata is not copied to pods. In an injected namespace the sidecar still breaks rendezvous, or keeps
    the pods from finishing.

    Fix: Put `sidecar.istio.io/inject: "false"` in each pod template's labels.
    """
    own = workload.metadata
    for section, entries in (("labels", own.labels), ("annotations", own.annotations)):
        if not entries or entries.get(_ISTIO_INJECT) != "false":
            continue
        if injected := [pods for pods in workload.pod_sets if not _chooses_injection(pods.template.metadata)]:
            place = at("metadata", section, _ISTIO_INJECT)
            fix = [Edit(pods.template_at("metadata", "labels", _ISTIO_INJECT).path, "false") for pods in injected]
            fix.append(Edit(place.path))
            message = "pods do not inherit this, so Istio still injects them; put it in each pod template"
            yield Problem(place, message, fix=tuple(fix))


def _chooses_injection(metadata: Metadata) -> bool:
    return _ISTIO_INJECT in metadata.labels or metadata.annotation(_ISTIO_INJECT) is not None
