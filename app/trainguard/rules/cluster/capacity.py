"""A job that is too large for the cluster's Nodes."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.cluster.gangs import gangs_of, is_size_in_question
from trainguard.resources.cluster.nodes import Nodes
from trainguard.resources.cluster.packing import Member, Shortage, TooFewSlots, TooLittle, shortages
from trainguard.resources.cluster.scheduling import placements_of
from trainguard.resources.cluster.selectors import HOSTNAME
from trainguard.resources.workloads import Workload
from trainguard.rules.cluster.nodes import ask_for_nodes
from trainguard.rules.cluster.wording import from_scheduler, needed, offered
from trainguard.rules.registry import POD_MAKERS, WARN, rule
from trainguard.text import plain

_AUTOSCALER = "(an autoscaler may still add Nodes)"


@rule("not-enough-nodes", WARN, *POD_MAKERS, asks=ask_for_nodes)
def not_enough_nodes(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """Each pod fits a Node, but the pods that run at once cannot all fit, even on empty Nodes.

    Pods pack whole, and a host port or required anti-affinity allows one to a Node. Some start, and hold their GPUs
    while they wait for the rest. An elastic job is judged at its smallest.

    Fix: Use fewer or smaller pods, or let them run on more Nodes.
    """
    fleet, placements = context.answers.get(Nodes()), placements_of(workload, context)
    if fleet is None or not placements or not is_size_in_question(workload, context):
        return
    for gang in gangs_of(workload):
        members = [Member(p, placements[p], count) for p, count in gang.counts.items() if placements[p].fitting]
        if shortage := next(shortages(members, fleet, context.namespace), None):
            yield Problem(shortage.pods.at(), f"{_explain(shortage)} {_AUTOSCALER}")


def _explain(shortage: Shortage) -> str:
    if isinstance(shortage, TooLittle):
        resource = shortage.resource
        wanted = needed(resource, from_scheduler(resource, shortage.needed))
        there = offered(resource, from_scheduler(resource, shortage.available))
        return f"the pods need {wanted} {plain(resource)} at once, and the Nodes that fit have {there}; ask for less"
    pods, room = f"{shortage.needed:,} pods", f"{shortage.available:,}"
    if isinstance(shortage, TooFewSlots):
        return f"{pods} run at once, and by {plain(shortage.resource)} the Nodes hold {room} whole ones; resize them"
    if shortage.port:
        return f"{pods} each need host port {shortage.port} on a Node of their own, and {room} fit; use fewer"
    place = "Node" if shortage.topology_key == HOSTNAME else plain(shortage.topology_key.rpartition("/")[2])
    return f"anti-affinity gives each of {pods} its own {place}, and only {room} fit; make it preferred"
