"""A plan as a compact table, in which a run of pods takes one line, or as JSON with every pod."""

import shlex
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from trainguard.kube.environment import FromField, HostList
from trainguard.kube.pods import Container
from trainguard.plan import ALONE, Changes, Launch, Plan, Run, retried_exits
from trainguard.text import counted, printable, shorten, table
from trainguard.workloads.base import PodSet

_MAX_VALUE_LENGTH = 4_000
_MAX_COMMAND_LENGTH = 600


def plan_lines(plan: Plan) -> Iterator[str]:
    cpus, memory, gpus = plan.totals
    totals = f"{_number(cpus)} CPUs, {_number(memory / 2**30)} GiB, {counted(gpus, 'GPU')}"
    yield f"{counted(plan.pod_count, 'pod')}, {'' if plan.distributed else 'not '}distributed; {totals}"
    yield ""
    pod_sets = [pods for pods in plan.pod_sets if pods.count > 0]
    rows = [
        (
            pods.name,
            _fold(Run(pods, range(pods.count))),
            f"{pods.count:,}",
            pods.pod.restart_policy,
            retried_exits(pods),
        )
        for pods in pod_sets
    ]
    yield from table([("ROLE", "PODS", "COUNT", "RESTART", "RETRIES"), *rows])
    yield ""
    own = ["one for each pod, of the same name"] if plan.has_service_per_pod and pod_sets else []
    for i, sentence in enumerate(map(_launch, plan.launches) if plan.launches else ["not visible in the manifest"]):
        yield printable(f"{'' if i else 'Launch:':10}{sentence}")
    yield printable(f"Services: {', '.join(plan.shared_services + own) or 'none'}")
    yield printable(f"Ending:   {plan.ending}")
    yield f"Clean-up: {plan.clean_up}"
    for pods in pod_sets:
        yield ""
        yield from map(printable, _details(pods))
    if plan.changes:
        yield ""
        yield from map(printable, _changes(plan.changes))


def _launch(launch: Launch) -> str:
    processes, pods = launch.processes, launch.pods
    count = "an unknown number of processes" if processes is None else f"{processes:,} process{'es' * (processes != 1)}"
    where = "" if pods is None else f" on {counted(pods, 'pod')}"
    return f"{', '.join(launch.roles)}: {launch.launcher} starts {count}{where}{_meeting(launch)}."


def _meeting(launch: Launch) -> str:
    rendezvous, address = launch.meeting
    address = address and shorten(address, _MAX_COMMAND_LENGTH)
    if rendezvous == ALONE:
        return "" if launch.pods == 1 else "; each pod trains alone"
    if rendezvous == "TF_CONFIG":
        return "; TF_CONFIG lists the hosts"
    if address is None:
        return ""
    if rendezvous == "hostfile":
        return f"; {address} lists the hosts"
    return f", to meet at {address}" + ("" if rendezvous in (None, "env") else f" ({rendezvous})")


def _details(pods: PodSet) -> Iterator[str]:
    first, last = pods.env(0), pods.env(pods.job_size - 1)
    varying = [name for name in first | last if first.get(name) != last.get(name)]
    others = f" (other {pods.name} pods differ in {', '.join(varying)})" if varying else ""
    yield f"{pods.pod_name(0)}{others}"
    yield f"  image:   {_main(pods).image}"
    yield f"  command: {shorten(shlex.join(_command(pods)), _MAX_COMMAND_LENGTH) or 'from the image'}"
    for name, value in first.items():
        yield f"  {name}={_value(value)}"


def _value(value: str | HostList | FromField) -> str:
    is_long = isinstance(value, HostList) and value.size > _MAX_VALUE_LENGTH
    return f"({value.size:,} bytes)" if isinstance(value, HostList) and is_long else str(value)


def _changes(changes: Changes) -> Iterator[str]:
    yield f"Added:    {_runs(changes.added)}"
    yield f"Deleted:  {_runs(changes.deleted)}"
    for run, names in changes.stale:
        yield f"Stale:    {_fold(run)} (old {', '.join(names)})"
    if not changes.stale:
        yield "Stale:    none"


def _runs(runs: Sequence[Run]) -> str:
    return ", ".join(map(_fold, runs)) or "none"


def _fold(run: Run) -> str:
    if len(run.numbers) <= 2:
        return ", ".join(run.names())
    return f"{run.pods.pod_name(run.numbers[0])} ... {run.pods.pod_name(run.numbers[-1])}"


def _number(value: Decimal) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


# Each pod's TF_CONFIG lists every pod, so the output grows with the square of this.
MAX_PODS = 1_000
_MAX_QUANTITY = Decimal(2**63)  # as Kubernetes caps a quantity


def listed_pod_count(plan: Plan) -> int:
    return plan.pod_count + sum(len(run.numbers) for run in (plan.changes.deleted if plan.changes else ()))


def plan_json(plan: Plan) -> dict[str, Any]:
    own_services = [Run(pods, range(pods.count)) for pods in plan.pod_sets if plan.has_service_per_pod]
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
            {
                "name": pods.name,
                "count": max(pods.count, 0),
                "retries": retried_exits(pods),
                "image": _main(pods).image,
                "command": _command(pods),
            }
            for pods in plan.pod_sets
        ],
        "pods": [
            {
                "name": pods.pod_name(number),
                "restartPolicy": pods.pod.restart_policy,
                "env": {name: _json_value(value) for name, value in pods.env(number % pods.job_size).items()},
            }
            for pods in plan.pod_sets
            for number in range(pods.count)
        ],
    }
    if plan.changes:
        added, deleted, stale = plan.changes
        result["changes"] = {"added": _names(added), "deleted": _names(deleted), "stale": _names([r for r, _ in stale])}
    return result


def _names(runs: list[Run]) -> list[str]:
    return [name for run in runs for name in run.names()]


def _json_value(value: str | HostList | FromField) -> object:
    if isinstance(value, FromField):
        return {"fieldRef": {"apiVersion": "v1", "fieldPath": value.path}}
    # A pod stores an empty value as none.
    return str(value) or None


def _main(pods: PodSet) -> Container:
    return pods.main_or_first or Container()


def _command(pods: PodSet) -> tuple[str, ...]:
    return (*_main(pods).command, *_main(pods).args)
