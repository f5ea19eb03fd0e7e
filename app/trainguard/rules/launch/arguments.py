"""A launcher's own arguments."""

import re
from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.launchers.base import Launcher, parse_node_range
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import SHELLS, file_name, is_python
from trainguard.launchers.pytorch import Accelerate, DeepSpeed, Torchrun
from trainguard.launchers.values import integer, is_known
from trainguard.rules.launch.commands import split_word
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule
from trainguard.text import nearest, quote

_FIRST_WORD = re.compile(r"[^\s=]*+")
_MORE_ARGUMENTS = re.compile(r"\s--?[A-Za-z]|\s\S++(?<=\.py)")
_SCRIPT_AND_MORE = re.compile(r"\S++(?<=\.py)\s")
# What the launchers call the same setting.
_SYNONYMS = (
    ("nnodes", "num-machines", "num-nodes"),
    ("nproc-per-node", "num-gpus", "num-processes"),
    ("node-rank", "machine-rank"),
    ("master-addr", "main-process-ip"),
    ("master-port", "main-process-port"),
)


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
        exits = fails and isinstance(launcher, Torchrun | Accelerate) and "use-deepspeed" not in launcher.flags
        message = f"{launcher.name} gets a word with a space in it where it needs a flag or its script; {advice}"
        place = process.invocation_at(invocation, position)
        yield Problem(place, message, process.may_be_overridden or not exits, fix, rests_on=(launcher,))


def _joined_word(launcher: Launcher) -> tuple[int, bool] | None:
    """The position of the word, and whether the launcher surely fails on it."""
    for flag in launcher.all_flags:
        if len(flag.span) == 1 and flag.name not in ("launcher-args", "x") and _MORE_ARGUMENTS.search(flag.value):
            needs_number = flag.name in (*launcher.number_flags, "nnodes", "nproc-per-node")
            return flag.span.start, launcher.script is None or (needs_number and flag is launcher.flags[flag.name])
    word = launcher.script or ""
    first = _FIRST_WORD.findall(word[:100])[0]
    has_space = word[len(first) : len(first) + 1].isspace()
    is_flag = bool(launcher.syntax.resolve(first))
    # A short flag's value may follow it at once, and a space before a number does no harm.
    if has_space and (not first or (is_flag and first not in ("-r", "-t"))):
        return launcher.script_position, True
    return (launcher.script_position, True) if launcher.is_complete and _SCRIPT_AND_MORE.match(word) else None


@rule("launcher-script-is-interpreter", DENY, *WORKLOADS, node=Launcher)
def launcher_script_is_interpreter(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """A launcher is given `python` or a shell as its script, as in `torchrun python train.py`.

    torchrun, accelerate and deepspeed add the interpreter themselves, so they look for a file named `python`.

    Fix: Remove `python`, or add `--no_python` before it.
    """
    name, following = file_name(launcher.script or ""), "".join(launcher.script_arguments[:1])
    is_interpreter = is_python(name) or name in SHELLS
    # A folder may be named python.
    has_program = following.endswith((".py", ".sh")) or following in ("-m", "-u", "-c")
    if is_interpreter and has_program and launcher.adds_python:
        position = launcher.script_position
        # One that is named by its path may be another than the launcher's own.
        if is_python(launcher.script or "") and (
            following.endswith(".py") or (following == "-m" and launcher.syntax.resolve("-m"))
        ):
            advice, fix = "remove it", process.replacing_in(launcher.invocation, range(position, position + 1), [])
        else:
            flag = "--no_python"
            advice, fix = (
                f"add {flag}",
                process.replacing_in(launcher.invocation, range(position, position), [flag]),
            )
        message = f"{launcher.name} adds python itself, so it takes {name[:30]} for the script and fails; {advice}"
        settings = launcher.setting("no-python"), launcher.setting("module")
        place = process.invocation_at(launcher.invocation, position)
        yield Problem(place, message, process.may_be_overridden, fix, rests_on=settings)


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
            redacted = message.format("invalid")
            yield Problem(place, shown, process.may_be_overridden, redacted=redacted, rests_on=(launcher,))


@rule("launcher-flags-conflict", DENY, *WORKLOADS, node=Launcher, supersedes=("gpus-idle",))
def launcher_flags_conflict(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """A launcher has flags that it refuses together.

    accelerate takes one of `--cpu`, `--multi_gpu`, `--tpu`, `--use_deepspeed` and `--use_fsdp`. Its
    `--num_processes` is the total, which must be at least 2 under `--multi_gpu`, and at least `--num_machines`. That
    only warns where the total is the default, the GPUs of one pod. deepspeed refuses `--num_gpus` or `--num_nodes`
    beside `--include` or `--exclude`.

    Fix: Remove one of the flags, or set `--num_processes` to the GPUs of all pods.
    """
    place, only_warns = process.invocation_at(launcher.invocation), process.may_be_overridden
    if isinstance(launcher, Accelerate) and (each := launcher.processes_per_pod).number == 0:
        machines = launcher.machines.number or 0
        if machines > 1 and (each.is_flag or launcher.gpus):
            total = f"{launcher.total.number}{'' if each.is_flag else ' by default'}"
            message = f"--num_processes is the total, {total}, so none starts on each of {machines} machines"
            advice = f"set it to {machines * max(launcher.gpus, 1)}"
            yield Problem(place, f"{message}; {advice}", only_warns, rests_on=(each,))
            return
    if conflict := launcher.conflict:
        first, second = conflict
        message = f"{launcher.name} exits at once on {first.spelling} beside {second.spelling}; remove one"
        if second.name == "num-processes":
            advice = f"set {second.spelling} to {launcher.gpus}" if launcher.gpus > 1 else "remove that flag"
            message = f"accelerate exits at once on {first.spelling} with fewer than 2 processes; {advice}"
        yield Problem(place, message, only_warns, rests_on=(launcher,))


@rule("torchrun-flag-unknown", WARN, *WORKLOADS, node=Launcher)
def torchrun_flag_unknown(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """torchrun is given a flag that it does not have.

    It exits at once, unless its release is newer than 2.14 and has the flag.

    Fix: Correct the flag. If it is the script's own, put it after the script.
    """
    return _unknown_flag(process, launcher) if isinstance(launcher, Torchrun) else iter(())


@rule("launcher-flag-unknown", WARN, *WORKLOADS, node=Launcher)
def launcher_flag_unknown(process: Process, launcher: Launcher) -> Iterator[Problem]:
    """accelerate or deepspeed is given a flag that it does not have, such as one of torchrun's.

    It exits at once, unless its release is newer than accelerate 1.16 or DeepSpeed 0.20 and has the flag. deepspeed
    spells its flags with underscores only.

    Fix: Correct the flag. If it is the script's own, put it after the script.
    """
    return _unknown_flag(process, launcher) if isinstance(launcher, Accelerate | DeepSpeed) else iter(())


def _unknown_flag(process: Process, launcher: Launcher) -> Iterator[Problem]:
    spelling = (launcher.script or "").partition("=")[0]
    if launcher.is_complete or not re.fullmatch(r"--[\w-]{1,40}", spelling) or launcher.syntax.resolve(spelling):
        return
    name, names = spelling[2:].replace("_", "-"), launcher.syntax.names
    synonyms = next((group for group in _SYNONYMS if name in group), ())
    match = next((other for other in synonyms if other in names), None) or nearest(name, names, 0.75)
    advice = "if it is the script's, put it after the script"
    if match:
        advice = f"did you mean --{match if isinstance(launcher, Torchrun) else match.replace('-', '_')}?"
        advice += " It counts all pods' processes" * (match == "num-processes")
    message = f"{launcher.name} has no flag {{}}, so it exits at once; {advice}"
    place = process.invocation_at(launcher.invocation, launcher.script_position)
    yield Problem(place, message.format(quote(spelling)), redacted=message.format("of this name"))


@rule("launcher-flag-after-script", WARN, *WORKLOADS, node=Launcher, supersedes=("gpus-idle",))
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
