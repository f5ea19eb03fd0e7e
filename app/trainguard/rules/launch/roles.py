"""Roles that train together, and so should start the same thing in the same way."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.launchers.groups import Node, nodes_of
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import file_name
from trainguard.launchers.values import is_known
from trainguard.resources.jobs import Job
from trainguard.resources.replicas import Replicated
from trainguard.rules.launch.nodes import setting_at
from trainguard.rules.registry import TORCH_JOBS, WARN, rule
from trainguard.text import plain

# Arguments of a training script that every rank must share. Others, such as where to log, may well differ.
_SHARED = re.compile(
    r"--((?:num|max|n|total|train|num-train)-)?(epochs?|steps|iters|iterations)"
    r"|--(lr|learning-rate|(dist-)?backend|model(-name|-name-or-path|-id)?|arch|world-size|master-port)"
)
_FOR_ONE_ROLE = re.compile("master|worker|server|client|lead|head|rank|actor|learner")


@rule("roles-disagree", WARN, *TORCH_JOBS)
def roles_disagree(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """Roles that train together differ in their rendezvous, their script, or an argument such as `--epochs`.

    With another port, backend or id they never meet. With another number of steps, one waits for the other until
    it times out. Most often one copy of the command was edited, and the other was not.

    Fix: Give every role the same command. A YAML anchor keeps them so.
    """
    # The steps of a JobSet are one group only if it takes them all to make up the nodes.
    nodes = [
        node
        for group, node in nodes_of(context.groups)
        if node.settings.is_shared
        and (isinstance(workload, Job) or (node.settings.node_range or (0,))[0] == group.most_pods)
    ]
    for first, second in pairwise(nodes):
        if problem := _in_rendezvous(first, second):
            yield problem
            return
    members = [process for group in context.groups for process, _ in group.members]
    for one, other in pairwise(members if isinstance(workload, Job) else [node.process for node in nodes]):
        if one.written != other.written and (difference := _in_command(one, other)):
            names = f"{plain(one.pods.name[:20])} and {plain(other.pods.name[:20])}"
            message = f"{names} train together, but differ in {difference}; give both the same"
            yield Problem(other.word_at(len(other.written)), message, extent=("spec",))


def _in_rendezvous(first: Node, second: Node) -> Problem | None:
    one, other = first.settings, second.settings
    names = plain(first.process.pods.name[:20]), plain(second.process.pods.name[:20])
    if (one.node_range or (0, 0))[1] == 1:
        return None
    for name, mine, theirs in (("backend", one.backend, other.backend), ("id", one.run_id, other.run_id)):
        if mine.value != theirs.value and all(
            is_known(it.value) and (it.source or not it.is_inferred) for it in (mine, theirs)
        ):
            place = setting_at(second, theirs) if theirs.is_flag or not mine.source else setting_at(first, mine)
            message = f"{' and '.join(names)} differ in their rendezvous {name}, so they never meet; give both the same"
            return Problem(place, message, extent=("spec",))
    if one.port and other.port and one.port != other.port:
        node = first if str(other.port) == second.process.appended.get("PET_MASTER_PORT") else second
        message = f"{names[0]} uses port {one.port} and {names[1]} {other.port}, so they never meet; give both the same"
        place = node.process.invocation_at(node.launcher.invocation)
        return Problem(place, message, redacted="the roles use different ports, so they never meet", extent=("spec",))
    return None


def _in_command(one: Process, other: Process) -> str | None:
    (my_launcher, mine), (their_launcher, theirs) = _started_by(one), _started_by(other)
    if not (mine and theirs) or not all(is_known(word) for word in (mine[0], theirs[0])):
        return None
    if file_name(mine[0]) != file_name(theirs[0]):
        is_meant = _FOR_ONE_ROLE.search(f"{mine[0]} {theirs[0]}".lower())
        return "their script" if my_launcher and their_launcher and not is_meant else None
    if my_launcher != their_launcher:
        return "whether a launcher starts the script"
    my_values, their_values = _shared_arguments(mine), _shared_arguments(theirs)
    # An argument that one lacks may have the other's value by default.
    for name in sorted(my_values.keys() & their_values.keys()):
        if is_known(my_values[name] + their_values[name]) and not _is_same(my_values[name], their_values[name]):
            return name
    return None


def _started_by(process: Process) -> tuple[bool, Sequence[str]]:
    """Whether it has a launcher, and the script with its arguments. The image stands for an unknown entrypoint."""
    command, container = process.command, process.container
    if launcher := command.launcher:
        return True, launcher.words[launcher.script_position :] if launcher.is_complete else ()
    if python := command.python:
        return False, () if python.is_inline else (
            python.call.target,
            *python.invocation.words[python.call.position + 1 :],
        )
    if command.shell or any("$" in word for word in container.args):
        return False, ()
    return False, (container.image, *process.written)


def _shared_arguments(words: Sequence[str]) -> dict[str, str]:
    found = {}
    for word, following in pairwise((*words, "")):
        flag, equals, value = word.partition("=")
        if _SHARED.fullmatch(name := flag.replace("_", "-")):
            found[name] = value if equals else following
    return found


def _is_same(one: str, other: str) -> bool:
    try:
        return float(one) == float(other)
    except ValueError:
        return one == other
