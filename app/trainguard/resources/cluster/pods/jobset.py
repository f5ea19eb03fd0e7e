"""What the JobSet and Job controllers add to a step's template."""

from hashlib import sha1

from trainguard.resources.cluster.pods.drafts import NO_UID, Draft, append, mapping
from trainguard.resources.jobset.jobsets import JobSet, Step

_KEY = "jobset.sigs.k8s.io/"
_EXCLUSIVE = f"alpha.{_KEY}exclusive-topology"
_BY_NODE_SELECTOR = f"alpha.{_KEY}node-selector"


class StepCompleter:
    def __init__(self, jobset: JobSet, namespace: str, annotations: dict[str, str] | None) -> None:
        """`annotations` are those of the JobSet itself."""
        self._jobset = jobset
        self._namespace = namespace
        self._annotations = annotations or {}
        self._claims = set(jobset.claim_names)
        self._job_count = 0
        self._first_job: dict[Step, int] = {}
        for step in jobset.steps:
            self._first_job[step] = self._job_count
            self._job_count += max(step.replicas, 0)

    def complete(self, draft: Draft, step: Step) -> None:
        name, network = self._jobset.name, self._jobset.jobset_spec.network
        job_name = f"{name}-{step.name}-0"
        identity = {_KEY + key: str(value) for key, value in self._identity(step, job_name).items()}
        draft.labels |= identity
        draft.annotations |= identity
        draft.spec["restartPolicy"] = step.spec.restart_policy or "OnFailure"
        if network.enable_dns_hostnames:
            draft.spec["subdomain"] = network.subdomain or name
        mounted = dict.fromkeys(mount.name for container in step.containers for mount in container.volume_mounts)
        claims = (claim for claim in mounted if claim in self._claims)
        append(
            draft.spec, "volumes", ({"name": c, "persistentVolumeClaim": {"claimName": f"{c}-{name}"}} for c in claims)
        )
        self._place_exclusively(draft, step, job_name)
        draft.owned_by_batch_job(job_name, step.is_indexed)

    def _identity(self, step: Step, job_name: str) -> dict[str, str | int]:
        return {
            "jobset-name": self._jobset.name,
            "jobset-uid": NO_UID,
            "replicatedjob-name": step.name,
            "replicatedjob-replicas": step.replicas,
            "global-replicas": self._job_count,
            "job-index": 0,
            "job-global-index": self._first_job[step],
            "job-key": sha1(f"{self._namespace}/{job_name}".encode(), usedforsecurity=False).hexdigest(),
            "restart-attempt": 0,
        }

    def _place_exclusively(self, draft: Draft, step: Step, job_name: str) -> None:
        for annotations in (self._annotations, step.written.template.metadata.annotations or {}):
            if _EXCLUSIVE in annotations:
                draft.annotations |= {k: annotations[k] for k in (_EXCLUSIVE, _BY_NODE_SELECTOR) if k in annotations}
        if _EXCLUSIVE in draft.annotations and _BY_NODE_SELECTOR in draft.annotations:
            own_nodes = {f"alpha.{_KEY}namespaced-job": f"{self._namespace}_{job_name}"}
            draft.spec["nodeSelector"] = mapping(draft.spec.get("nodeSelector")) | own_nodes
            toleration = {"key": f"alpha.{_KEY}no-schedule", "operator": "Exists", "effect": "NoSchedule"}
            append(draft.spec, "tolerations", [toleration])
