"""What the training operator and mpi-operator add to a role's template."""

from trainguard.resources.cluster.pods.drafts import Draft, Raw, append, entries, env_entries, mapping, mounts
from trainguard.resources.kinds import WORKER, Rendezvous
from trainguard.resources.operator.environment import Pod
from trainguard.resources.operator.jobs import Job, Role

INIT_PYTORCH = "init-pytorch"
KUBECTL_DELIVERY = "kubectl-delivery"
_LABEL = "training.kubeflow.org/"
_MPI_CONFIG = {"mpi-job-config": "/etc/mpi"}
# Each role's variables name every role, so with very many their cost would be quadratic.
_MAX_ROLES_WITH_VARIABLES = 16


def complete_role(draft: Draft, job: Job, role: Role) -> None:
    kind = job.kind
    draft.spec["restartPolicy"] = "Never" if role.restart_policy == "ExitCode" else role.restart_policy
    draft.owned_by(kind.api_version, kind.name, job.name, f"{job.name}-{role.name.lower()}-")
    if len(job.roles) <= _MAX_ROLES_WITH_VARIABLES:
        variables = env_entries(Pod(job, role, 0).environment())
        for container in draft.containers if kind.env_in_sidecars else [draft.container(kind.container)]:
            append(container, "env", variables)

    if kind.legacy:
        draft.labels |= {"tf_job_name": job.name, "job_type": role.name, "task_index": "0", kind.group: ""}
        draft.owned_by_batch_job(job.pod_name(role.name, 0), is_indexed=False)
    elif kind.rendezvous is Rendezvous.MPI_SSH:
        _add_ssh(draft, job, role)
    else:
        _add_labels(draft, job, role)
        _add_port(draft, job)
        if kind.rendezvous is Rendezvous.MPI_KUBECTL:
            _add_kubectl(draft, job, role)
        elif kind.rendezvous is Rendezvous.TORCH and role.name == WORKER and "Master" in job.known_roles:
            append(draft.spec, "initContainers", [_wait_for_master(job)])


def makes_own_account(job: Job, role: Role) -> bool:
    """Whether the controller creates the pod's ServiceAccount, after the job is admitted."""
    return job.kind.rendezvous is Rendezvous.MPI_KUBECTL and role.name != WORKER


def _add_labels(draft: Draft, job: Job, role: Role) -> None:
    draft.labels |= {
        f"{_LABEL}operator-name": f"{job.kind.name.lower()}-controller",
        f"{_LABEL}job-name": job.name,
        f"{_LABEL}replica-type": role.name.lower(),
    }
    if job.kind.service_per_pod:
        draft.labels[f"{_LABEL}replica-index"] = "0"
    if job.ending and job.ending.role is role:
        draft.labels[f"{_LABEL}job-role"] = "master"


def _add_port(draft: Draft, job: Job) -> None:
    if job.kind.port:
        name, number = job.kind.port
        main = draft.container(job.kind.container) or draft.container(None)
        if all(port.get("name") != name for port in entries(main.get("ports"))):
            append(main, "ports", [{"name": name, "containerPort": number}])


def _wait_for_master(job: Job) -> Raw:
    return {
        "name": INIT_PYTORCH,
        "image": "alpine:3.10",
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", f"until nslookup {job.pod_name('Master', 0)}; do sleep 2; done"],
        "resources": {"limits": {"cpu": "100m", "memory": "20Mi"}, "requests": {"cpu": "50m", "memory": "10Mi"}},
    }


def _config_volume(job: Job) -> Raw:
    return {"name": "mpi-job-config", "configMap": {"name": f"{job.name}-config"}}


def _add_kubectl(draft: Draft, job: Job, role: Role) -> None:
    main = draft.container(None)
    if role.name == WORKER:
        if not main.get("command"):
            main |= {"command": ["sleep"], "args": ["365d"]}
        append(main, "volumeMounts", mounts(_MPI_CONFIG))
        append(draft.spec, "volumes", [_config_volume(job)])
        return
    shared = mounts({"mpi-job-kubectl": "/opt/kube", **_MPI_CONFIG})
    amounts = {"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
    delivery = {
        "name": KUBECTL_DELIVERY,
        "image": "ghcr.io/kubeflow/training-v1/kubectl-delivery:latest",
        "imagePullPolicy": "IfNotPresent",
        "env": env_entries({"TARGET_DIR": "/opt/kube", "NAMESPACE": job.namespace}),
        "volumeMounts": shared,
        "resources": {"limits": amounts, "requests": amounts},
    }
    append(main, "volumeMounts", shared)
    append(draft.spec, "initContainers", [delivery])
    append(draft.spec, "volumes", [{"name": "mpi-job-kubectl", "emptyDir": {}}, _config_volume(job)])
    draft.spec["serviceAccountName"] = role.spec.service_account_name or job.pod_name(role.name, 0)


def _add_ssh(draft: Draft, job: Job, role: Role) -> None:
    main, name = draft.container(None), job.pod_name(role.name, 0)
    draft.labels |= {
        f"{_LABEL}operator-name": "mpi-operator",
        f"{_LABEL}job-name": job.name,
        f"{_LABEL}job-role": role.name.lower(),
    }
    draft.spec |= {"hostname": name, "subdomain": job.name}
    if role.spec.host_network:
        draft.spec["dnsPolicy"] = "ClusterFirstWithHostNet"
    append(main, "volumeMounts", mounts({"ssh-auth": job.spec.ssh_auth_mount_path or "/root/.ssh"}))
    append(draft.spec, "volumes", [{"name": "ssh-auth", "secret": {"secretName": f"{job.name}-ssh"}}])
    if role.name == WORKER:
        draft.labels[f"{_LABEL}replica-index"] = str(int(job.spec.run_launcher_as_worker))
        dns = mapping(draft.spec.get("dnsConfig"))
        searches = dns["searches"] if isinstance(dns.get("searches"), list) else []
        draft.spec["dnsConfig"] = dns | {"searches": [*searches, f"{job.name}.{job.namespace}.svc.cluster.local"]}
        if not (main.get("command") or main.get("args")):
            main["command"] = ["/usr/sbin/sshd", "-De"]
        return
    if job.spec.run_launcher_as_worker:
        draft.labels[f"{_LABEL}replica-index"] = "0"
    append(main, "volumeMounts", mounts(_MPI_CONFIG))
    append(draft.spec, "volumes", [_config_volume(job)])
    draft.owned_by_batch_job(name, is_indexed=False)
