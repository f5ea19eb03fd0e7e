"""What a container visibly runs. Whatever an image's entrypoint, a script file or a branch does stays unknown."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from trainguard.kube.pods import Container
from trainguard.launchers import shell
from trainguard.launchers.base import Launcher
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.programs import (
    HELPERS,
    SHELLS,
    Invocation,
    PythonCall,
    is_python,
    never_exits,
    program_and_arguments,
    python_call,
    unwrap,
)
from trainguard.launchers.pytorch import Accelerate, DeepSpeed, DistributedLaunch, Torchrun
from trainguard.launchers.shell_syntax import Script, UnclosedError, parse
from trainguard.launchers.values import MAX_LENGTH, UNKNOWN, Budget, UnreadableError, Variables, expand

# By the name of the program or of the Python module.
LAUNCHERS: dict[str, type[Launcher]] = {
    "torchrun": Torchrun,
    "torch.distributed.run": Torchrun,
    "torch.distributed.launch": DistributedLaunch,
    "accelerate": Accelerate,
    "accelerate-launch": Accelerate,
    "accelerate.commands.launch": Accelerate,
    "deepspeed": DeepSpeed,
    "deepspeed.launcher.runner": DeepSpeed,
    "mpirun": Mpirun,
    "mpiexec": Mpirun,
    "mpiexec.hydra": Mpirun,
    "orterun": Mpirun,
}
_OTHER_LAUNCHER = re.compile(
    r"torch\.distributed|deepspeed|accelerate|horovodrun|colossalai|composer|^tune$|launch|^mpi"
)
_VARIABLE = re.compile(r"\$[({]?(\w+)")
_ONLY_PRINTS = (["--version"], ["-V"], ["--help"], ["-h"])


class PlainPython(NamedTuple):
    invocation: Invocation
    call: PythonCall

    @property
    def is_inline(self) -> bool:
        """Whether its code is in the manifest rather than in a file or module."""
        return self.call.mode not in ("file", "-m")


class Command:
    """`invocations` is empty if nothing can be known of what runs."""

    def __init__(
        self,
        container: Container,
        words: Sequence[str] = (),
        shell_call: shell.ShellCall | None = None,
        invocations: Sequence[Invocation] = (),
    ) -> None:
        self._container = container
        # The command and args, as the kubelet expands them.
        self.words = words
        self.shell = shell_call
        self.invocations = invocations
        # The one launcher that is sure to run.
        self.launcher: Launcher | None = None
        # The last script, if nothing but python and helpers runs.
        self.python: PlainPython | None = None
        # The programs that do more than prepare, report or wait.
        self.work = work = [invocation for invocation in invocations if not _is_helper(invocation)]
        self._launchers = launchers = [invocation for invocation in work if is_launcher(invocation)]
        if len(launchers) == 1 and _is_sure_to_run(launchers[0], work):
            self.launcher = _read_launcher(launchers[0], container.resources.gpus or 0)
        elif work and not launchers and not work[-1].is_conditional and all(is_python(i.program) for i in work):
            call = python_call(work[-1].words)
            if not call.target.startswith(UNKNOWN) or call.target.endswith(".py"):
                self.python = PlainPython(work[-1], call)

    @property
    def main(self) -> Invocation | None:
        """The launcher's or the script's arguments and variables."""
        return self.launcher.invocation if self.launcher else self.python.invocation if self.python else None

    @cached_property
    def training(self) -> Invocation | None:
        """The last launcher of any kind, or else the last script, whole and if it is sure to run."""
        last = next((it for it in reversed(self._launchers or self.work) if not never_exits(it)), None)
        return last if last and not last.is_conditional and (self._launchers or _runs_file(last)) else None

    @cached_property
    def endless(self) -> Invocation | None:
        """The server, wait or loop that keeps it from ever ending."""
        for invocation in self.invocations:
            source = invocation.source
            if source is None:
                return invocation if never_exits(invocation) and not self.mentions("timeout") else None
            if source.loops_for_ever and not source.is_in_background:
                return None if self.mentions("break", "exit", "exec", "kill") else invocation
            if never_exits(invocation) and not (invocation.is_conditional or source.is_in_subshell):
                return None if self.mentions("timeout", "kill") else invocation
        return None

    def mentions(self, *fragments: str) -> bool:
        """Whether any of these appears anywhere, in any case and with `_` read as `-`.

        It may be in a branch or in inline code, so it is a reason to stay quiet, and never one for a finding.
        """
        return any(fragment in self._text for fragment in fragments)

    def expands(self, name: str) -> bool:
        """Whether it may use this variable's value, by the kubelet's syntax or a shell's."""
        return name in self._expanded

    @cached_property
    def _expanded(self) -> set[str]:
        return set(_VARIABLE.findall(" ".join((*self._container.command, *self._container.args))))

    @cached_property
    def _text(self) -> str:
        return " ".join((*self._container.command, *self._container.args)).lower().replace("_", "-")


class CommandReader:
    """Reads the commands of one object, within one budget, and parses each distinct script once."""

    def __init__(self) -> None:
        self.budget = Budget()
        # Each as parsed, or with the closer that it lacks.
        self._scripts: dict[str, tuple[Script | None, str]] = {}

    def read(self, container: Container, variables: Variables) -> Command:
        if not container.command:
            return Command(container)
        try:
            written = (*container.command, *container.args)
            self.budget.spend(len(written), sum(map(len, written)))
            words = [expand(word, variables, self.budget) for word in written]
        except UnreadableError:
            return Command(container)
        invocation = unwrap(Invocation(words, variables, start=0))
        call = shell.shell_call(invocation)
        return Command(container, words, call, self._run(call) if call else [invocation])

    def _run(self, call: shell.ShellCall) -> list[Invocation]:
        text = call.script
        if text is None or len(text) > MAX_LENGTH:
            return []
        try:
            if text not in self._scripts:
                self._scripts[text] = None, ""
                try:
                    self._scripts[text] = parse(text, self.budget), ""
                except UnclosedError as error:
                    self._scripts[text] = None, str(error)
            script, call.unclosed = self._scripts[text]
            # Rules go over it again, for each container.
            self.budget.spend(len(script.commands) // 4 if script else 0)
            call.parsed = script
            return shell.run(call, script, self.budget) if script else []
        except UnreadableError:
            return []


def _runs_file(invocation: Invocation) -> bool:
    if is_python(invocation.program):
        return python_call(invocation.words).mode in ("file", "-m")
    return invocation.words[invocation.program in SHELLS and len(invocation.words) > 1].endswith((".py", ".sh"))


def _is_helper(invocation: Invocation) -> bool:
    name, arguments = program_and_arguments(invocation)
    if name == "env":  # it is left only if it has no program, or options
        return not arguments.words
    return name in HELPERS or list(arguments.words[:2]) in _ONLY_PRINTS or (name == "exec" and not arguments.words)


def is_launcher(invocation: Invocation) -> bool:
    name = program_and_arguments(invocation)[0]
    return name in LAUNCHERS or bool(_OTHER_LAUNCHER.search(name))


def _is_sure_to_run(launcher: Invocation, work: Sequence[Invocation]) -> bool:
    """`launcher || other` may be meant to fail."""
    return not any(other.is_conditional and other.statement == launcher.statement for other in work)


def _read_launcher(invocation: Invocation, gpus: int) -> Launcher | None:
    name, arguments = program_and_arguments(invocation)
    # Elsewhere than among programs, it may be a wrapper of the same name.
    if not re.fullmatch(r"[^/]*|.*\bs?bin/[^/]*", invocation.words[0], re.DOTALL):
        arguments = arguments._replace(is_inferred=True)
    if name == "accelerate":
        return Accelerate(arguments.after(1), gpus) if list(arguments.words[:1]) == ["launch"] else None
    return LAUNCHERS[name](arguments, gpus) if name in LAUNCHERS else None
