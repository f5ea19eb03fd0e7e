"""The variables that the training operator and mpi-operator give each pod."""

import json
from collections.abc import Callable
from typing import NamedTuple

from trainguard.kube.environment import Environment, FromField, HostList, Hosts, json_lists
from trainguard.resources.job_spec import ElasticPolicy
from trainguard.resources.jobs import Job, Role
from trainguard.resources.kinds import WORKER, Rendezvous
from trainguard.text import whole_number

HOSTFILE = "/etc/mpi/hostfile"
SSH_RETRIES = "-o ConnectionAttempts=10"


def open_mpi_variables(slots: int) -> Environment:
    return {
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_orte_default_hostfile": HOSTFILE,
        "OMPI_MCA_plm_rsh_args": SSH_RETRIES,
        "OMPI_MCA_orte_set_default_slots": str(slots),
    }


class Replica(NamedTuple):
    """One pod of a role."""

    job: Job
    role: Role
    number: int
    cluster_domain: str = ""

    def environment(self) -> Environment:
        return _FAMILIES[self.job.kind.rendezvous].variables(self)


_UNBUFFERED: Environment = {"PYTHONUNBUFFERED": "1"}
_NO_GPUS: Environment = {"NVIDIA_VISIBLE_DEVICES": "", "NVIDIA_DRIVER_CAPABILITIES": ""}


def is_distributed(job: Job) -> bool:
    if job.kind.rendezvous is Rendezvous.TF_CONFIG:
        return sum(map(job.count, job.known_roles)) != 1
    return job.pod_count > 1


def stale_roles(old: Job, new: Job) -> dict[Role, list[str]]:
    """The roles whose surviving pods keep variables that `new` would set differently, with their names."""
    stale = {}
    for name, role in new.known_roles.items():
        if old.count(name) and new.count(name):
            before, after = Replica(old, old.known_roles[name], 0).environment(), Replica(new, role, 0).environment()
            if changed := [key for key in before | after if before.get(key) != after.get(key)]:
                stale[role] = changed
    return stale


def _port(job: Job, role: Role | None) -> int:
    name, default = job.kind.port or ("", 0)
    ports = role.main.ports if role and role.main else ()
    return next((port.container_port for port in ports if port.name == name), default)


def _hosts(job: Job, role: Role, before: str, after: str) -> Hosts:
    return Hosts(before + job.pod_name(role.name, 0).removesuffix("0"), role.count, after)


def _task(pod: Replica) -> str:
    return f'"task":{{"type":"{pod.role.name.lower()}","index":{pod.number}}}'


def _whole_tf_config(pod: Replica, hosts: dict[str, Hosts]) -> Environment:
    parts = ['{"cluster":', *json_lists(hosts), f',{_task(pod)},"environment":"cloud"}}']
    return {"TF_CONFIG": HostList(parts)}


def _legacy_tensorflow(pod: Replica) -> Environment:
    hosts = {r.name.lower(): _hosts(pod.job, r, '"', f':{r.written.tf_port}"') for r in pod.job.roles}
    return _whole_tf_config(pod, hosts)


def _tensorflow(pod: Replica) -> Environment:
    job = pod.job
    if not is_distributed(job):
        return {}
    domain = f".{job.namespace}.svc{'.' if pod.cluster_domain else ''}{pod.cluster_domain}"
    hosts = {r.name.lower(): _hosts(job, r, '"', f'{domain}:{_port(job, r)}"') for r in job.roles}
    if not job.spec.enable_dynamic_worker:
        return _whole_tf_config(pod, hosts)

    # So that workers can come and go, a worker hears only of itself and the PS, and a PS only of itself.
    own = f'"{job.pod_name(pod.role.name, pod.number)}{domain}:{_port(job, pod.role)}"'
    cluster: list[str | Hosts] = [f'"worker":{{}},"ps":[{own if pod.role.name == "PS" else ""}]']
    if pod.role.name == WORKER:
        cluster = [f'"worker":{{"{pod.number}":{own}}},"ps":']
        cluster += ["[", hosts["ps"], "]"] if "ps" in hosts else ["null"]
    return {"TF_CONFIG": HostList(['{"cluster":{', *cluster, f"}},{_task(pod)}}}"])}


def _torch(pod: Replica) -> Environment:
    job, elastic = pod.job, pod.job.torch_elastic
    variables = dict(_UNBUFFERED)
    if master := job.known_roles.get("Master"):
        port, address = str(_port(job, master)), job.pod_name(master.name, 0)
        rank = str(pod.number + (pod.role.name == WORKER))
        world = job.pod_count * (whole_number(job.spec.nproc_per_node or "") or 1)
        variables |= {"MASTER_PORT": port, "PET_MASTER_PORT": port}
        variables |= {"MASTER_ADDR": address, "PET_MASTER_ADDR": address}
        variables |= {"WORLD_SIZE": str(world), "RANK": rank, "PET_NODE_RANK": rank}
    variables["PET_NPROC_PER_NODE"] = job.spec.nproc_per_node or "auto"
    return variables | (_torch_elastic(job, elastic) if elastic else {"PET_NNODES": str(job.pod_count)})


def _torch_elastic(job: Job, policy: ElasticPolicy) -> Environment:
    host = policy.rdzv_host or job.pod_name(WORKER, 0)
    settings = ",".join(f"{setting.key}={setting.value}" for setting in policy.rdzv_conf or ())
    variables = {
        "PET_RDZV_ENDPOINT": f"{host}:{policy.rdzv_port or _port(job, job.known_roles.get(WORKER))}",
        "PET_RDZV_BACKEND": policy.rdzv_backend or "c10d",
        "PET_NNODES": "{}:{}".format(*job.elastic_range),
        "PET_MAX_RESTARTS": policy.max_restarts,
        "PET_NPROC_PER_NODE": policy.n_proc_per_node,
        "PET_RDZV_ID": policy.rdzv_id,
        "PET_RDZV_CONF": settings or None,
        "PET_STANDALONE": "" if policy.standalone else None,
    }
    return {name: str(value) for name, value in variables.items() if value is not None}


def _xgboost(pod: Replica) -> Environment:
    job = pod.job
    variables: Environment = {
        "MASTER_PORT": str(_port(job, job.known_roles.get("Master"))),
        "MASTER_ADDR": job.pod_name("Master", 0),
        "WORLD_SIZE": str(job.pod_count),
        "RANK": str(pod.number + (job.count("Master") if pod.role.name == WORKER else 0)),
        **_UNBUFFERED,
    }
    if job.count(WORKER):
        workers = job.known_roles[WORKER]
        variables["WORKER_PORT"] = str(_port(job, workers))
        variables["WORKER_ADDRS"] = HostList([_hosts(job, workers, "", "")])
    return variables


def _paddle(pod: Replica) -> Environment:
    job = pod.job
    leader = "Master" if "Master" in job.known_roles else WORKER
    host = job.pod_name(leader, 0)
    variables = _UNBUFFERED | {"PADDLE_JOB_ID": job.name, "PADDLE_NNODES": str(job.pod_count)}
    if pod.role.name == leader and pod.number == 0:
        variables["POD_IP_DUMMY"], host = FromField("status.podIP"), "$(POD_IP_DUMMY)"
    variables["PADDLE_MASTER"] = f"{host}:{_port(job, job.known_roles.get(leader))}"
    if leader == "Master":
        variables["PADDLE_SERVER_NUM" if pod.role.name == leader else "PADDLE_TRAINER_NUM"] = "1"
    return variables


def _jax(pod: Replica) -> Environment:
    return _UNBUFFERED | {
        "COORDINATOR_PORT": str(_port(pod.job, pod.role)),
        "COORDINATOR_ADDRESS": pod.job.pod_name(WORKER, 0),
        "NUM_PROCESSES": str(pod.job.pod_count),
        "PROCESS_ID": str(pod.number),
    }


def _mxnet(pod: Replica) -> Environment:
    job, scheduler = pod.job, pod.job.known_roles.get("Scheduler")
    hosts = {r.name.lower(): _hosts(job, r, '{"url":"', f'","port":{_port(job, r)}}}') for r in job.roles}
    keys = {r.name.lower(): r.template.metadata.annotation("tuner-server-key") or "" for r in job.roles}
    labels = json.dumps(keys, sort_keys=True, separators=(",", ":"))
    variables: Environment = {
        "MX_CONFIG": HostList(['{"cluster":', *json_lists(hosts), f',"labels":{labels},{_task(pod)}}}']),
        "DMLC_PS_ROOT_PORT": str(_port(job, scheduler) if scheduler else 0),
        "DMLC_PS_ROOT_URI": job.pod_name(scheduler.name, 0) if scheduler else "",
        "DMLC_NUM_SERVER": str(job.count("Server")),
        "DMLC_NUM_WORKER": str(job.count(WORKER)),
        "DMLC_ROLE": pod.role.name.lower(),
        "DMLC_USE_KUBERNETES": "1",
    }
    if pod.role.name == WORKER:
        variables["DMLC_WORKER_ID"] = str(pod.number)
    return variables


def _mpi_kubectl(pod: Replica) -> Environment:
    launcher, script = pod.role.main, "/etc/mpi/kubexec.sh"
    if pod.role.name == WORKER or launcher is None:
        return {}
    unless_set = {"I_MPI_HYDRA_BOOTSTRAP": "rsh", "I_MPI_HYDRA_BOOTSTRAP_EXEC": script}
    return {
        "OMPI_MCA_plm_rsh_agent": script,
        "OMPI_MCA_orte_default_hostfile": HOSTFILE,
        **({} if launcher.resources.gpus else _NO_GPUS),
        **{name: value for name, value in unless_set.items() if launcher.variable(name) is None},
    }


def _mpi_ssh(pod: Replica) -> Environment:
    spec = pod.job.spec
    variables: Environment = {"K_MPI_JOB_ROLE": pod.role.name.lower()}
    if pod.role.name == WORKER:
        return variables
    if spec.mpi_implementation == "Intel":
        variables |= {"I_MPI_HYDRA_HOST_FILE": HOSTFILE, "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": SSH_RETRIES}
        variables["I_MPI_PERHOST"] = str(spec.slots_per_worker)
    elif spec.mpi_implementation == "MPICH":
        variables |= {"HYDRA_HOST_FILE": HOSTFILE, "HYDRA_LAUNCH_EXTRA_ARGS": SSH_RETRIES}
    else:
        variables |= open_mpi_variables(spec.slots_per_worker)
    return variables if spec.run_launcher_as_worker else variables | _NO_GPUS


class _Family(NamedTuple):
    variables: Callable[[Replica], Environment]
    # How the names that matter begin, so that a clash can be ruled out without working out any value.
    prefixes: tuple[str, ...]


_FAMILIES = {
    Rendezvous.LEGACY_TF_CONFIG: _Family(_legacy_tensorflow, ("TF_CONFIG",)),
    Rendezvous.TF_CONFIG: _Family(_tensorflow, ("TF_CONFIG",)),
    Rendezvous.TORCH: _Family(_torch, ("MASTER_", "RANK", "WORLD_SIZE", "PET_")),
    Rendezvous.XGBOOST: _Family(_xgboost, ("MASTER_", "RANK", "WORLD_SIZE", "WORKER_")),
    Rendezvous.PADDLE: _Family(_paddle, ("PADDLE_",)),
    Rendezvous.JAX: _Family(_jax, ("COORDINATOR_", "NUM_PROCESSES", "PROCESS_ID")),
    Rendezvous.MXNET: _Family(_mxnet, ("MX_CONFIG", "DMLC_")),
    Rendezvous.MPI_KUBECTL: _Family(_mpi_kubectl, ("OMPI_MCA_", "I_MPI_")),
    Rendezvous.MPI_SSH: _Family(_mpi_ssh, ("OMPI_MCA_", "I_MPI_", "HYDRA_", "K_MPI_")),
}


def controller_prefixes(job: Job) -> tuple[str, ...]:
    return _FAMILIES[job.kind.rendezvous].prefixes
