"""A launcher's own arguments."""

import re
from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.launchers.base import Launcher, parse_node_range
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import SHELLS, file_name, is_python
from trainguard.launchers.pytorch import Accelerate, Torchrun
from trainguard.launchers.values import integer, is_known
from trainguard.rules.launch.commands import split_word
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule
from trainguard.text import nearest, quote

_FIRST_WORD = re.compile(r"[^\s=]*+")
_MORE_ARGUMENTS = re.compile(r"\s--?[A-Za-z]|\s\S++(?<=\.py)")
_SCRIPT_AND_MORE = re.compile(r"\S++(?<=\.py)\s")


@rule("launcher-arguments-joined", DENY, *WORKLOADS, node=Launcher)
def launcher_arguments_joined(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """Several of a launcher's arguments are one word, such as the list item `--nnodes 2`.

    The launcher takes the word for its script or for one value, and exits at once. A backslash with a space
    after it, as folded YAML leaves them, does the same. With deepspeed and mpirun, which may pass their words
    through a shell, this only warns.

    Fix: Give each word a list item of its own, or write `--nnodes=2`. Write a script with `|` rather than `>`.
    """
    if found := _joined_word(launcher):
        position, fails = found
        invocation = launcher.invocation
        fix = () if invocation.start is None else split_word(process, invocation.start + position)
        in_script = "remove the quotes, or the backslash before a space"
        advice = in_script if invocation.start is None else "give each word its own item"
        is_certain = fails and isinstance(launcher, Torchrun | Accelerate) and "use-deepspeed" not in launcher.flags
        message = f"{launcher.name} gets a word with a space in it where it needs a flag or its script; {advice}"
        place = process.invocation_at(invocation, position)
        yield Problem(place, message, process.may_be_overridden or not is_certain, fix)


def _joined_word(launcher: Launcher) -> tuple[int, bool] | None:
    """The position of the word, and whether the launcher surely fails on it."""
    for flag in launcher.all_flags:
        if len(flag.span) == 1 and flag.name not in ("launcher-args", "x") and _MORE_ARGUMENTS.search(flag.value):
            needs_number = flag.name in (*launcher.number_flags, "nnodes", "nproc-per-node")
            return flag.span.start, launcher.script is None or (needs_number and flag is launcher.flags[flag.name])
    word = launcher.script or ""
    first = _FIRST_WORD.findall(word[:100])[0]
    has_space = word[len(first) : len(first) + 1].isspace()
    is_flag = bool(launcher.syntax.resolve(first)) or (launcher.syntax.has_others and first.startswith("--"))
    # A short flag's value may follow it at once, and a space before a number does no harm.
    if has_space and (not first or (is_flag and first not in ("-r", "-t"))):
        return launcher.script_position, True
    return (launcher.script_position, True) if launcher.is_complete and _SCRIPT_AND_MORE.match(word) else None


@rule("launcher-script-is-interpreter", DENY, *WORKLOADS, node=Launcher)
def launcher_script_is_interpreter(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """A launcher is given `python` or a shell as its script, as in `torchrun python train.py`.

    torchrun, accelerate and deepspeed add the interpreter themselves, so they look for a file named `python`.

    Fix: Remove `python`, or add `--no-python` before it.
    """
    name, following = file_name(launcher.script or ""), "".join(launcher.script_arguments[:1])
    is_interpreter = is_python(name) or name in SHELLS
    # A folder may be named python.
    has_program = following.endswith((".py", ".sh")) or following in ("-m", "-u", "-c")
    if is_interpreter and has_program and launcher.adds_python:
        position = launcher.script_position
        if is_python(name) and (following.endswith(".py") or (following == "-m" and launcher.syntax.resolve("-m"))):
            advice, fix = "remove it", process.replacing_in(launcher.invocation, range(position, position + 1), [])
        else:
            flag = "--no_python"
            advice, fix = (
                f"add {flag}",
                process.replacing_in(launcher.invocation, range(position, position), [flag]),
            )
        message = f"{launcher.name} adds python itself, so it takes {name[:30]} for the script and fails; {advice}"
        may_be_meant = launcher.variables.may_have("PET_NO_PYTHON") and isinstance(launcher, Torchrun)
        place = process.invocation_at(launcher.invocation, position)
        yield Problem(place, message, process.may_be_overridden or may_be_meant, fix)


@rule("launcher-value-invalid", DENY, *WORKLOADS, node=Launcher)
def launcher_value_invalid(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """A launcher's flag that needs a number has something else.

    The launcher exits at once. `--nnodes` takes a number above 0, or a range such as `2:4`.

    Fix: Give a whole number.
    """
    for name, flag in launcher.flags.items():
        # Text with a variable or a space in it has a rule of its own.
        if not is_known(flag.value) or re.search(r"\$|\S\s+\S", flag.value):
            continue
        if name in launcher.number_flags and integer(flag.value) is None:
            needed = "a whole number"
        elif isinstance(launcher, Torchrun) and name == "nnodes" and launcher.is_complete:
            needed = "" if parse_node_range(flag.value) else "a number above 0, or MIN:MAX"
        else:
            continue
        if needed:
            message = f"{launcher.name} exits at once, since {flag.spelling} is {{}}; give {needed}"
            place = process.invocation_at(launcher.invocation, flag.span[-1])
            shown = message.format(quote(flag.value[:24]))
            yield Problem(place, shown, process.may_be_overridden, redacted=message.format("invalid"))


@rule("torchrun-flag-unknown", WARN, *WORKLOADS, node=Launcher)
def torchrun_flag_unknown(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """torchrun is given a flag that it does not have.

    It exits at once, unless its release is newer than 2.13 and has the flag.

    Fix: Correct the flag. If it is the script's own, put it after the script.
    """
    spelling = (launcher.script or "").partition("=")[0]
    if not isinstance(launcher, Torchrun) or not re.fullmatch(r"--[\w-]{1,40}", spelling):
        return
    if not launcher.is_complete and launcher.syntax.resolve(spelling) is None:
        match = nearest(spelling[2:].replace("_", "-"), launcher.syntax.names)
        advice = f"did you mean --{match}?" if match else "if it is the script's, put it after the script"
        message = f"torchrun has no flag {{}}, so it exits at once; {advice}"
        place = process.invocation_at(launcher.invocation, launcher.script_position)
        yield Problem(place, message.format(quote(spelling)), redacted=message.format("of this name"))


@rule("launcher-flag-after-script", WARN, *WORKLOADS, node=Launcher)
def launcher_flag_after_script(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """A launcher's flag comes after the script.

    Everything after the script goes to the script, so the launcher never sees the flag.

    Fix: Move the flag before the script.
    """
    if not launcher.is_complete or "no-python" in launcher.flags:
        return
    for position, word in enumerate(launcher.script_arguments, launcher.script_position + 1):
        spelling = word.partition("=")[0]
        name = spelling[2:].replace("_", "-")
        if spelling.startswith("--") and name in launcher.distinctive_flags and name not in launcher.flags:
            message = f"{spelling} comes after the script, so {launcher.name} never sees it; move it before"
            yield Problem(process.invocation_at(launcher.invocation, position), message)
            break
