"""A plan with every pod written out."""

from decimal import Decimal
from typing import Any

from trainguard.preview.plans import Plan, Run
from trainguard.resources.kube.environment import FromField
from trainguard.resources.kube.host_lists import HostList

# Each pod's TF_CONFIG lists every pod, so the output grows with the square of this.
MAX_PODS = 1_000
_MAX_QUANTITY = Decimal(2**63)  # as Kubernetes caps a quantity


def listed_pod_count(plan: Plan) -> int:
    return plan.pod_count + sum(len(run.numbers) for run in (plan.changes.deleted if plan.changes else ()))


def plan_json(plan: Plan) -> dict[str, Any]:
    own_services = [Run(group, range(group.count)) for group in plan.groups if group.has_services]
    cpus, memory, gpus = plan.totals
    result: dict[str, Any] = {
        "distributed": plan.distributed,
        "termination": plan.termination,
        "ending": plan.ending,
        "cleanUp": plan.clean_up,
        "totals": {
            "cpus": float(min(cpus, _MAX_QUANTITY)),
            "memoryBytes": int(min(memory, _MAX_QUANTITY)),
            "gpus": gpus,
        },
        "launches": [
            {
                "roles": launch.roles,
                "launcher": launch.launcher,
                "processes": launch.processes,
                "pods": launch.pods,
                "rendezvous": launch.meeting.rendezvous,
                "address": launch.meeting.address,
            }
            for launch in plan.launches
        ],
        "services": plan.shared_services + _names(own_services),
        "roles": [
            {"name": g.pods.name, "count": g.count, "retries": g.retries, "image": g.image, "command": g.command}
            for g in plan.groups
        ],
        "pods": [
            {
                "name": group.pod_name(number),
                "restartPolicy": group.restart_policy,
                "env": {name: _value(value) for name, value in group.environment(number).items()},
            }
            for group in plan.groups
            for number in range(group.count)
        ],
    }
    if plan.changes:
        added, deleted, stale = plan.changes
        result["changes"] = {"added": _names(added), "deleted": _names(deleted), "stale": _names([r for r, _ in stale])}
    return result


def _names(runs: list[Run]) -> list[str]:
    return [name for run in runs for name in run.names()]


def _value(value: str | HostList | FromField) -> object:
    if isinstance(value, FromField):
        return {"fieldRef": {"apiVersion": "v1", "fieldPath": value.path}}
    # A pod stores an empty value as none.
    return str(value) or None
