"""Each container of a workload as a process. Nothing is read until it is asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from trainguard.edits import Edit
from trainguard.findings import Location
from trainguard.kube.pods import Container
from trainguard.launchers.command import Command, CommandReader
from trainguard.launchers.programs import Invocation
from trainguard.launchers.pytorch import PREFIX
from trainguard.launchers.values import ANY_VARIABLES, UNKNOWN, UnreadableError, Variables, container_variables
from trainguard.resources.replicas import Replicas
from trainguard.resources.runtimes import Runtime
from trainguard.workloads.base import PodSet, Workload
from trainguard.workloads.jobset import COMPLETION_INDEX

_NO_CONTAINER = Container()
_MAX_OWNERS = 16
_RANK_VARIABLES = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "NODE_RANK", "LOCAL_RANK", COMPLETION_INDEX)
# Searched for in the command and args, joined by commas.
_NOTABLE = re.compile(r"^-|[$\s&|;>]|sh,|torch|accelerate|deepspeed|mpi|orterun|sleep|tail|sshd|board|jupyter|server")
# What a shell reads otherwise than the kubelet passes it.
_SHELL_SYNTAX = re.compile(r"[\s'\"\\;&|<>`]|\$(?!\()")


def is_notable(container: Container) -> bool:
    """Whether its command or env has a variable, shell syntax, a launcher or a server. The rest hold no surprise."""
    for entry in container.env:
        if "$" in entry.value:
            return True
    return _NOTABLE.search(",".join(container.command + container.args)) is not None


class Process:
    """One container, in every pod of its set."""

    def __init__(self, workload: Workload, pods: PodSet, container: Container, reader: CommandReader) -> None:
        self.workload = workload
        self.pods = pods
        self.container = container
        self._reader = reader
        # The command and args, before any expansion.
        self.written = (*container.command, *container.args)

    @property
    def may_be_overridden(self) -> bool:
        """Whether a TrainJob can still replace the command."""
        return self.pods.may_be_overridden(self.container)

    @cached_property
    def appended(self) -> dict[str, str]:
        """The controllers' variables. A value that differs between the pods is unknown."""
        if self.container is _NO_CONTAINER:
            return {}
        first, last = (self.pods.env(index, self.container) for index in (0, self.pods.last_index))
        shared = {name: value for name, value in first.items() if isinstance(value, str) and value == last.get(name)}
        return dict.fromkeys(first | last, UNKNOWN) | shared

    @cached_property
    def variables(self) -> Variables:
        try:
            self._reader.budget.spend(4 + len(self.workload.pod_sets) // 4 + len(self.pods.containers) // 64)
            variables = container_variables(self.container, self.appended, self._reader.budget)
        except UnreadableError:
            return ANY_VARIABLES
        return variables._replace(others=UNKNOWN) if self.pods.may_be_patched else variables

    @cached_property
    def command(self) -> Command:
        if not self.container.command or self._is_split_again:
            return Command(self.container)
        return self._reader.read(self.container, self.variables)

    @property
    def _is_split_again(self) -> bool:
        """Flux, and Katib's metrics collectors, join the words and hand them to a shell."""
        workload, words = self.workload.resource, self.written
        if isinstance(workload, Runtime) and workload.framework == "flux" and self.container is self.pods.main:
            return True
        if not any(owner.kind == "Trial" for owner in workload.metadata.owner_references[:_MAX_OWNERS]):
            return False
        return len(words) > 3 if words[:2] in (("sh", "-c"), ("bash", "-c")) else any(map(_SHELL_SYNTAX.search, words))

    def word_at(self, position: int) -> Location:
        """The list that holds this word of the command and args."""
        is_in_args = self.container.args and position >= len(self.container.command)
        return self.pods.container_at(self.container, "args" if is_in_args else "command")

    def variable_at(self, name: str) -> Location | None:
        """The entry of `env` that gives this variable, unless the controller's own replaces it."""
        positions = [i for i, entry in enumerate(self.container.env) if entry.name == name]
        is_own = positions and name not in self.appended
        return self.pods.container_at(self.container, "env", positions[-1]) if is_own else None

    def invocation_at(self, invocation: Invocation, position: int = 0) -> Location:
        """The list that holds this word of a program, or else the script that starts it."""
        if invocation.start is not None:
            return self.word_at(invocation.start + position)
        return self.word_at(self.command.shell.position if self.command.shell else 0)

    def replacing(self, span: range, words: Sequence[str]) -> tuple[Edit, ...]:
        """The edits that put these words in place of some of the command and args."""
        command, args = self.container.command, self.container.args
        # Words added between the two lists go with the one that they follow.
        is_in_args = span.start >= len(command) + (not span)
        old, offset = (args, len(command)) if is_in_args else (command, 0)
        start, stop = span.start - offset, span.stop - offset
        path = self.pods.container_at(self.container, "args" if is_in_args else "command").path
        if stop > len(old):
            return ()
        if len(words) > len(span) and stop < len(old):
            return (Edit(path, [*old[:start], *words, *old[stop:]]),)
        if not words and len(span) == len(old):
            return (Edit(path),)
        removals = [Edit((*path, position)) for position in reversed(range(start + len(words), stop))]
        return *(Edit((*path, position), word) for position, word in enumerate(words, start)), *removals

    def replacing_in(self, invocation: Invocation, span: range, words: Sequence[str]) -> tuple[Edit, ...]:
        """The same for a program's words. A script is never rewritten."""
        if invocation.start is None:
            return ()
        return self.replacing(range(invocation.start + span.start, invocation.start + span.stop), words)


class Processes:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self._reader = CommandReader()
        self._processes: dict[tuple[int, int], Process] = {}
        self.notable: list[Process] = []
        with suppress(UnreadableError):
            self.notable += self._notable()

    def of(self, pods: PodSet, container: Container) -> Process:
        key = id(pods), id(container)
        if key not in self._processes:
            self._processes[key] = Process(self.workload, pods, container, self._reader)
        return self._processes[key]

    def main(self, written: Replicas) -> Process:
        """A set that lacks its main container runs an unknown command."""
        pods = self.workload.pods_of(written)
        return self.of(pods, pods.main or _NO_CONTAINER)

    def _notable(self) -> Iterator[Process]:
        dull = None
        for pods in self.workload.pod_sets:
            for container in pods.containers if pods.gets_pods and pods.count > 0 else ():
                if container is dull or not is_notable(container):
                    dull = container
                    continue
                # Rules go over these words and values, and over each variable in them.
                texts = [*container.command, *container.args, *(entry.value for entry in container.env)]
                text = "".join(texts)
                self._reader.budget.spend(2 + len(texts) // 16 + text.count("$") // 4, len(text))
                yield self.of(pods, container)


def is_launch_variable(name: str) -> bool:
    """Whether controllers or launchers set this name, so that an image is unlikely to."""
    return name in _RANK_VARIABLES or name.startswith(PREFIX)
