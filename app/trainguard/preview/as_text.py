"""A plan as a compact table, in which a run of pods takes one line."""

import shlex
from collections.abc import Iterator, Sequence
from decimal import Decimal

from trainguard.preview.launches import ALONE, Launch
from trainguard.preview.plans import Changes, Group, Plan, Run
from trainguard.resources.kube.environment import FromField
from trainguard.resources.kube.host_lists import HostList
from trainguard.text import counted, printable, shorten, table

_MAX_VALUE_LENGTH = 4_000
_MAX_COMMAND_LENGTH = 600


def plan_lines(plan: Plan) -> Iterator[str]:
    cpus, memory, gpus = plan.totals
    totals = f"{_number(cpus)} CPUs, {_number(memory / 2**30)} GiB, {counted(gpus, 'GPU')}"
    yield f"{counted(plan.pod_count, 'pod')}, {'' if plan.distributed else 'not '}distributed; {totals}"
    yield ""
    groups = [group for group in plan.groups if group.count]
    rows = [(g.pods.name, _fold(Run(g, range(g.count))), f"{g.count:,}", g.restart_policy, g.retries) for g in groups]
    yield from table([("ROLE", "PODS", "COUNT", "RESTART", "RETRIES"), *rows])
    yield ""
    own = ["one for each pod, of the same name"] if any(group.has_services for group in groups) else []
    for i, sentence in enumerate(map(_launch, plan.launches) if plan.launches else ["not visible in the manifest"]):
        yield printable(f"{'' if i else 'Launch:':10}{sentence}")
    yield printable(f"Services: {', '.join(plan.shared_services + own) or 'none'}")
    yield printable(f"Ending:   {plan.ending}")
    yield f"Clean-up: {plan.clean_up}"
    for group in groups:
        yield ""
        yield from map(printable, _details(group))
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


def _details(group: Group) -> Iterator[str]:
    first, last = group.environment(0), group.environment(group.count - 1)
    varying = [name for name in first | last if first.get(name) != last.get(name)]
    others = f" (other {group.pods.name} pods differ in {', '.join(varying)})" if varying else ""
    yield f"{group.pod_name(0)}{others}"
    yield f"  image:   {group.image}"
    yield f"  command: {shorten(shlex.join(group.command), _MAX_COMMAND_LENGTH) or 'from the image'}"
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
    return f"{run.group.pod_name(run.numbers[0])} ... {run.group.pod_name(run.numbers[-1])}"


def _number(value: Decimal) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")
