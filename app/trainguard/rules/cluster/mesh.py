"""A service mesh's proxy in a job's pods."""

from collections.abc import Iterator, Mapping
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.cluster.lookups import Namespace, NamespaceLookup
from trainguard.resources.cluster.needs import Pod, pods_of
from trainguard.resources.cluster.pods import is_consulted, pod_sets_to_check
from trainguard.resources.cluster.rehearsals import rehearsal_questions
from trainguard.resources.questions import Question
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.registry import POD_MAKERS, WARN, rule

_INJECT = "sidecar.istio.io/inject"
_REVISION = "istio.io/rev"
_ISTIO_PROXY = "istio-proxy"
# By its container's name: the mesh, and the section and entry that opt out.
_MESHES = {
    _ISTIO_PROXY: ("Istio", "labels", f'{_INJECT}: "false"'),
    "linkerd-proxy": ("Linkerd", "annotations", "linkerd.io/inject: disabled"),
}


def _ask(workload: Workload, context: Context[Any]) -> list[Question[Any]]:
    if not is_consulted(workload, context):
        return []
    return [NamespaceLookup("", context.namespace), *rehearsal_questions(workload, context)]


@rule("mesh-sidecar", WARN, *POD_MAKERS, asks=_ask)
def mesh_sidecar(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A service mesh will inject its proxy into the pods, which do not opt out.

    The proxy intercepts the connections by which the pods meet. Unless it is a native sidecar, it also keeps them from
    ever finishing. Istio shows in the Namespace's labels, and a rehearsal also shows Linkerd.

    Fix: Put `sidecar.istio.io/inject: "false"` in each pod template's labels.
    """
    if any(finding.rule == "istio-opt-out-on-job" for finding in context.findings):
        return
    namespace = context.answers.get(NamespaceLookup("", context.namespace))
    labels = namespace.labels if isinstance(namespace, Namespace) else None
    for pods in pod_sets_to_check(workload, context):
        pod = pods_of(workload, context)[pods]
        proxy = _injected_proxy(pods, pod) or (_ISTIO_PROXY if _is_labelled_for_istio(pod, labels) else None)
        is_native = any(container.name == proxy for container in pod.spec.init_containers)
        if proxy and (workload.pod_count > 1 or not is_native):
            mesh, section, opt_out = _MESHES[proxy]
            harm = "rendezvous" if is_native else "rendezvous or the pods' ending"
            message = f"{mesh} adds its proxy, which can break {harm}; add {opt_out} to the {section}"
            yield Problem(pods.template_at("metadata"), message)


def _injected_proxy(pods: PodSet, pod: Pod) -> str | None:
    added = {container.name for container in pod.containers} - {container.name for container in pods.containers}
    return next((name for name in _MESHES if name in added), None)


def _is_labelled_for_istio(pod: Pod, namespace: Mapping[str, str] | None) -> bool:
    own = pod.metadata.labels
    choice = own.get(_INJECT, pod.metadata.annotation(_INJECT))
    if namespace is None or pod.spec.host_network or (choice or "true").lower() not in ("true", "yes", "y", "on"):
        return False
    if "istio-injection" in namespace:
        return namespace["istio-injection"] == "enabled"
    return _REVISION in namespace or _REVISION in own or own.get(_INJECT) == "true"
