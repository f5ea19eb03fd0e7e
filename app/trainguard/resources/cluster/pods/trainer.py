"""A TrainJob's raw pod templates: its runtime's, with its patches and settings, and what Trainer's plugins add."""

from collections.abc import Sequence
from typing import Any

from trainguard.edits import value_at
from trainguard.resources.cluster.pods.drafts import Draft, Raw, append, entries, env_entries, mapping, mounts, upsert
from trainguard.resources.kube.pod_spec import Resources
from trainguard.resources.trainer.environment import step_command, step_environment
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE, TRAINER

_TRAINER_PORT = 29500
# The lists that a patch can hold and that merge entry by entry, with the field that identifies an entry.
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "volumes", "env", "imagePullSecrets", "schedulingGates"), "name"),
    "volumeMounts": "mountPath",
}
_MAX_MERGE_DEPTH = 12  # deeper than any field of a pod


def step_templates(resolved: ResolvedTrainJob, document: Raw, runtime: Raw) -> list[Raw]:
    """One for each step, before any plugin has added to it."""
    patches: dict[str, list[Raw]] = {}
    for patch in resolved.job.patches:
        written = mapping(value_at(document, patch.path))
        if "runtimePatches" in patch.path:
            written = mapping(value_at(written, ("template", "spec", "template")))
        elif "podSpecOverrides" in patch.path:
            written = {"spec": {field: value for field, value in written.items() if field != "targetJobs"}}
        for target in patch.targets:
            patches.setdefault(target, []).append(written)

    templates = []
    for step in resolved.steps:
        own = mapping(value_at(runtime, step.template_at().path))
        draft = Draft(_merged([own, *patches.get(step.name, ())]))
        # As in the step's view, a container that only a misspelt patch names is left out.
        del draft.containers[len(step.spec.containers) :]
        del (draft.spec.get("initContainers") or [])[len(step.spec.init_containers) :]
        _apply_settings(draft, step, mapping(document.get("spec")))
        templates.append(draft.template())
    return templates


def raw_resources(resources: Resources) -> Raw:
    return {"limits": resources.limits, "requests": resources.requests}


def _merged(layers: Sequence[Any], field: str = "", depth: int = 0) -> Any:
    """Kubernetes' strategic merge of all layers in one pass. Trainer drops a patch's nulls and empty lists."""
    layers = [layer for layer in layers if layer is not None and layer != []] or layers
    if len(layers) == 1 or depth > _MAX_MERGE_DEPTH:
        return layers[-1]
    groups: dict[str, list[Any]] = {}
    if all(isinstance(layer, dict) for layer in layers):
        for layer in layers:
            for key, value in layer.items():
                groups.setdefault(key, []).append(value)
        return {key: _merged(values, key, depth + 1) for key, values in groups.items()}
    if field in _MERGE_KEYS and all(isinstance(layer, list) for layer in layers):
        for layer in layers:
            for entry in entries(layer):
                groups.setdefault(str(entry.get(_MERGE_KEYS[field])), []).append(entry)
        return [_merged(values, "", depth + 1) for values in groups.values()]
    return layers[-1]


def _apply_settings(draft: Draft, step: ResolvedStep, spec: Raw) -> None:
    container = draft.container(step.required_container or NODE)
    if step.takes_settings:
        trainer = mapping(spec.get("trainer"))
        if variables := entries(trainer.get("env")):
            # Last, as in the step's view, so that a place in either list is the same variable.
            names = {entry.get("name") for entry in variables}
            container["env"] = [e for e in entries(container.get("env")) if e.get("name") not in names] + variables
        if step.replaced_resources and step.main:
            container["resources"] = mapping(container.get("resources")) | raw_resources(step.main.resources)
        if step.label == TRAINER:
            container |= {key: trainer[key] for key in ("command", "args") if trainer.get(key) is not None}
            container |= {"image": trainer["image"]} if trainer.get("image") else {}
    elif step.label and step.required_container:
        initializer = mapping(value_at(spec, ("initializer", step.label.removesuffix("-initializer"))))
        if uri := initializer.get("storageUri"):
            upsert(container, "env", [{"name": "STORAGE_URI", "value": uri}])
        upsert(container, "env", entries(initializer.get("env")))
        if secret := initializer.get("secretRef"):
            append(container, "envFrom", [{"secretRef": secret}])


def apply_plugins(draft: Draft, resolved: ResolvedTrainJob, step: ResolvedStep, runtime: Raw) -> None:
    node, gangs = draft.container(NODE), resolved.spec.pod_group_policy
    variables = step_environment(resolved, step, 0)
    upsert(node, "env", env_entries(variables))
    if resolved.framework == "mpi" and step.name in (NODE, LAUNCHER):
        ssh_path = value_at(runtime, ("spec", "mlPolicy", "mpi", "sshAuthMountPath")) or "/root/.ssh"
        _add_mpi(draft, resolved.name, step, ssh_path)
    elif resolved.framework == "flux" and step.name == NODE:
        _add_flux(draft, resolved.name)
    elif variables:
        _add_port(node)
    if step is resolved.trainer_step and step.main:
        words = step_command(resolved, step)
        if words != (*step.main.command, *step.main.args):
            node |= {"command": list(words), "args": []}
    if gangs.coscheduling:
        draft.labels["scheduling.x-k8s.io/pod-group"] = resolved.name
    if gangs.volcano:
        draft.annotations["scheduling.k8s.io/group-name"] = resolved.name


def _add_port(node: Raw) -> None:
    """Trainer takes any port without a name for its own."""
    ports = entries(node.get("ports"))
    taken = (i for i, port in enumerate(ports) if port.get("containerPort") == _TRAINER_PORT or not port.get("name"))
    position = next(taken, len(ports))
    node["ports"] = [*ports[:position], {"containerPort": _TRAINER_PORT}, *ports[position + 1 :]]


def _add_mpi(draft: Draft, name: str, step: ResolvedStep, ssh_path: str) -> None:
    volumes: list[Raw] = [{"name": "mpi-ssh-auth", "secret": {"secretName": f"{name}-mpi-ssh-auth"}}]
    paths = {"mpi-ssh-auth": ssh_path}
    if step.name == LAUNCHER:
        volumes.append({"name": "mpi-hostfile", "configMap": {"name": f"{name}-mpi-hostfile"}})
        paths["mpi-hostfile"] = "/etc/mpi"
    upsert(draft.spec, "volumes", volumes)
    upsert(draft.container(NODE), "volumeMounts", mounts(paths), "mountPath")


def _add_flux(draft: Draft, name: str) -> None:
    scripts = f"{name}-flux-entrypoint"
    volumes: list[Raw] = [
        {"name": "spack-install", "emptyDir": {}},
        {"name": "flux-install", "emptyDir": {}},
        {"name": scripts, "configMap": {"name": scripts}},
        {"name": "shared-memory", "emptyDir": {"medium": "Memory"}},
        {"name": "flux-curve", "secret": {"secretName": f"{name}-flux-curve"}},
    ]
    shared = {"flux-install": "/mnt/flux", scripts: "/etc/flux-config"}
    installer = {
        "name": "flux-installer",
        "image": "ghcr.io/converged-computing/flux-view-ubuntu:tag-jammy",
        "command": ["/bin/bash", "/etc/flux-config/init.sh"],
        "volumeMounts": mounts(shared),
    }
    paths = shared | {"spack-install": "/opt/software", "flux-curve": "/curve", "shared-memory": "/dev/shm"}
    upsert(draft.spec, "volumes", volumes)
    upsert(draft.container(NODE), "volumeMounts", mounts(paths), "mountPath")
    append(draft.spec, "initContainers", [installer])
