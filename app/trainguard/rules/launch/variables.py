"""Variables that will not expand."""

import re
from collections.abc import Iterator
from itertools import islice

from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.launchers.base import Launcher
from trainguard.launchers.processes import Process, is_launch_variable
from trainguard.launchers.programs import SHELLS, file_name
from trainguard.launchers.pytorch import Torchrun
from trainguard.launchers.values import references
from trainguard.rules.registry import DENY, POD_MAKERS, WARN, WORKLOADS, rule
from trainguard.text import plain

# `$$` is the kubelet's escape, and shows that the text is meant.
_SHELL_VARIABLE = re.compile(r"\$\$|\$([A-Za-z_]\w*+)|\$\{([A-Za-z_]\w*+)(?:(:?-)[^}$]*+)?\}", re.ASCII)
# Only a shell or the image has these, so `$(NAME)` would not help.
_SHELL_OWN = ("HOME", "PWD", "HOSTNAME", "USER", "PATH")
# The kubelet adds such variables for each Service.
_SERVICE_LINK = re.compile(r"_SERVICE_(?:HOST|PORT)|_PORT(?:$|_[0-9])")
_EQUIVALENTS = {
    "RANK": "PET_NODE_RANK",
    "NODE_RANK": "PET_NODE_RANK",
    "JOB_COMPLETION_INDEX": "PET_NODE_RANK",
    "WORLD_SIZE": "PET_NNODES",
    "MASTER_ADDR": "PET_MASTER_ADDR",
    "MASTER_PORT": "PET_MASTER_PORT",
}


def _shell_names(text: str) -> Iterator[str]:
    return (name for match in _SHELL_VARIABLE.finditer(text) if (name := match[1] or match[2]))


def _for_the_kubelet(text: str, process: Process) -> str:
    """The text with `$(NAME)` for each `$NAME` that the container has."""

    def rewritten(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return f"$({name})" if not match[3] and process.variables.values.get(name) is not None else match[0]

    return _SHELL_VARIABLE.sub(rewritten, text)


def _short(name: str) -> str:
    return plain(name[:32])


@rule("variable-needs-shell", DENY, *WORKLOADS, node=Process)
def variable_needs_shell(process: Process) -> Iterator[Problem]:
    """A command that no shell runs has `$NAME` or `${NAME}`.

    The kubelet expands only `$(NAME)`, so the program gets the text. That is denied where a launcher needs a
    number or an address. A script may expand its arguments itself, so there it only warns.

    Fix: Write `$(NAME)`, or run the command with `sh -c`.
    """
    command = process.command
    if command.shell or command.main is None or (command.python and command.python.is_inline):
        return
    found = list(_unexpanded(process))
    if not found:
        return
    fatal = _fatal_flag(command.launcher) if command.launcher else None
    position, name = next((entry for entry in found if entry[0] == fatal), found[0])
    words = {i: _for_the_kubelet(process.written[i], process) for i in dict(found)}
    fix = [
        edit
        for i, word in words.items()
        if word != process.written[i]
        for edit in process.replacing(range(i, i + 1), [word])
    ]
    is_defined = process.variables.values.get(name) is not None or process.may_be_overridden
    advice = "write $({0})" if is_defined else "set it in env and write $({0}), or use sh -c"
    result = "the launcher fails on" if position == fatal else "the program gets"
    message = f"no shell runs, so {result} the text ${{0}}; {advice}"
    launcher, shown = command.launcher, message.format(_short(name)[:24])
    only_warns = position != fatal or process.may_be_overridden
    # A script may expand its own arguments, and to other values.
    mends = not any(name for word in words.values() for name in _shell_names(word))
    is_safe = (
        mends and launcher is not None and max(words) < (launcher.invocation.start or 0) + launcher.script_position
    )
    yield Problem(
        process.word_at(position),
        shown,
        only_warns,
        tuple(fix),
        redacted=message.format("NAME"),
        rests_on=(launcher,) if launcher else (),
        fix_is_safe=None if is_safe else False,
    )


def _unexpanded(process: Process) -> Iterator[tuple[int, str]]:
    """Each position and name, up to any shell or inline code that the launcher starts."""
    launcher = process.command.launcher
    end_of_flags = (launcher.invocation.start or 0) + launcher.script_position if launcher else 0
    # torchrun fills in this flag's `${name}` itself.
    template = launcher.flags.get("log-line-prefix-template") if launcher else None
    macros = [(launcher.invocation.start or 0) + template.span[-1]] if launcher and template else []
    for position, word in enumerate(process.written):
        if position >= end_of_flags and (file_name(word) in SHELLS or word == "-c" or word.endswith(".sh")):
            return
        if "$" not in word or position in macros:
            continue
        bare = {match[1] for match in _SHELL_VARIABLE.finditer(word)}
        for name in dict.fromkeys(_shell_names(word)):
            is_variable = name in _SHELL_OWN or is_launch_variable(name) or name in process.variables.values
            # Configuration libraries have a `${name}` of their own.
            if is_variable or position < end_of_flags or (name.isupper() and len(name) > 2 and name in bare):
                yield position, name


def _fatal_flag(launcher: Launcher) -> int | None:
    """The position of a value with a variable in it, on which the launcher exits."""
    names = list(launcher.number_flags)
    if isinstance(launcher, Torchrun) and (settings := launcher.rendezvous):
        names += ["nnodes", "nproc-per-node"]
        if settings.is_shared and not settings.standalone.is_inferred:
            names += ["rdzv-backend", *(["rdzv-endpoint"] if settings.backend.value in ("static", "c10d") else [])]
        # On one node, newer releases may not look at the address.
        if settings.is_static and not settings.is_inferred and (settings.node_range or (1, 1))[1] > 1:
            names += [] if launcher.setting("rdzv-endpoint").value else ["master-addr"]
    flags = (launcher.flags[name] for name in names if name in launcher.flags)
    position = next((flag.span[-1] for flag in flags if any(_shell_names(flag.value))), None)
    return None if position is None else (launcher.invocation.start or 0) + position


@rule("variable-not-set", WARN, *POD_MAKERS, node=Process)
def variable_not_set(process: Process) -> Iterator[Problem]:
    """A command uses a variable that neither its `env` nor the controller sets.

    `$(NAME)` stays as it is, and in a shell `$NAME` is empty. A TrainJob, and an elastic PyTorchJob with no
    Master, has no `RANK`, `WORLD_SIZE` or `MASTER_ADDR`. A Pod webhook may still add the variable.

    Fix: Set it in `env`, or use the `PET_` variable. torchrun reads those itself, and needs no flag.
    """
    command = process.command
    unset = list(islice(_unset_references(process), 1))
    if command.shell and command.main:
        unset += [(command.shell.position, name) for name in sorted(command.main.unset) if is_launch_variable(name)]
    if unset:
        position, name = unset[0]
        other = _EQUIVALENTS.get(name, "")
        advice = f"use {other}" if process.variables.get(other) is not None else "set it in env, or remove it"
        message = f"neither env nor the controller sets {{}}, so the command does not get its value; {advice}"
        yield Problem(process.word_at(position), message.format(_short(name)), redacted=message.format("a variable"))


def _unset_references(process: Process) -> Iterator[tuple[int, str]]:
    # To a shell, `$(NAME)` is a command. The shell may be the image's entrypoint, or come later in the list.
    may_be_script = process.command.main is None or process.command.shell is not None
    for position, word in enumerate(process.written):
        may_be_script |= word == "-c"
        for name in references(word) if "$(" in word else ():
            is_likely = not may_be_script and name.isupper() and not _SERVICE_LINK.search(name)
            if (is_likely or is_launch_variable(name)) and not process.variables.may_have(name):
                yield position, name


@rule("env-not-expanded", WARN, *WORKLOADS, node=Process)
def env_not_expanded(process: Process) -> Iterator[Problem]:
    """A value in `env` refers to a variable in a way that keeps the text.

    There `$(NAME)` sees only the entries above it, and the controller adds its own last. `$NAME` is never expanded.

    Fix: Move the entry below the one that it needs, and write `$(NAME)`. Use a controller's variable in `command`
    or `args` instead, or export the new one in a shell.
    """
    env = process.container.env
    if not any("$" in entry.value for entry in env) or not process.variables.values:
        return
    first = {entry.name: i for i, entry in reversed(list(enumerate(env)))}
    for i, entry in enumerate(env):
        # The controller's own value replaces the entry anyway.
        if "$" in entry.value and entry.name not in process.appended:
            yield from _late_reference(process, i, first)
            yield from _shell_reference(process, i, first)


def _late_reference(process: Process, position: int, first: dict[str, int]) -> Iterator[Problem]:
    env = process.container.env
    for name in references(env[position].value):
        defined_at = first.get(name)
        if (defined_at is not None and defined_at < position) or name.startswith(process.variables.env_from):
            continue
        # An entry that names itself is a placeholder for a templating tool.
        if defined_at is not None and defined_at > position and env[defined_at].value != f"$({name})":
            cause, advice = "is set further down", "move this entry below it"
        elif name in process.appended or (is_launch_variable(name) and process.pods.may_be_patched):
            cause, advice = "is added after the job's own env", "use it in command or args"
        elif is_launch_variable(name):
            cause, advice = "is not set", "set it above, or remove it"
        else:
            continue
        place, fault = process.pods.container_at(process.container, "env", position), f"the variable {cause}; {advice}"
        message = f"$({_short(name)}) stays as text, since {fault}"
        yield Problem(place, message, redacted=f"a reference stays as text, since {fault}")
        return


def _shell_reference(process: Process, position: int, first: dict[str, int]) -> Iterator[Problem]:
    entry = process.container.env[position]
    # It may be a piece of a script.
    if re.search(r"\s|\$\(\(", entry.value):
        return
    names = (n for n in _shell_names(entry.value) if is_launch_variable(n) or first.get(n, position) < position)
    if (name := next(names, None)) is None or (process.command.shell and process.command.expands(entry.name)):
        return
    place = process.pods.container_at(process.container, "env", position)
    fix: tuple[Edit, ...] = ()
    advice = "export the variable in a shell instead"
    if all(first.get(other, position) < position for other in _shell_names(entry.value)):
        advice, value = "write $({0})", _for_the_kubelet(entry.value, process)
        fix = (Edit((*place.path, "value"), value),) if value != entry.value else ()
    message = f"${{0}} stays as text, since no shell reads env; {advice}"
    yield Problem(place, message.format(_short(name)), fix=fix, redacted=message.format("NAME"))
