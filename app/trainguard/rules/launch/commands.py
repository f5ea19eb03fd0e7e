"""Commands whose words are not cut where their author meant."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from trainguard.edits import Edit, move
from trainguard.findings import Problem
from trainguard.launchers.command import LAUNCHERS
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import HELPERS, SHELLS, Invocation, file_name, is_python, python_call
from trainguard.launchers.shell import ShellCall
from trainguard.launchers.shell_syntax import Redirection, Text, tokenize
from trainguard.launchers.values import Budget, UnreadableError
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule
from trainguard.text import counted, quote

_FLAG_FOLLOWS = re.compile(r"\s--?[A-Za-z]")
_SCRIPT_AND_MORE = re.compile(r"\S++(?<=\.py|\.sh)\s")
_OPTION_AND_MORE = re.compile(r"-[A-Za-z]++\s")
_BARE_PROGRAM = re.compile(r"\s*+(\S++)(?: -u| launch)?\s*+")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./ -]+")
_OTHER_PROGRAMS = ("source", "exec", "sshd", "horovodrun", "tune", "conda", "uv")


def _is_interpreter(name: str) -> bool:
    return is_python(name) or name in LAUNCHERS or name in SHELLS


def _starts_with_program(text: str) -> bool:
    """A path may hold a space, so the first word counts only outside any folder, or in one of programs."""
    folder, _, name = "".join(text.split(maxsplit=1)[:1]).rpartition("/")
    is_known = _is_interpreter(name) or name in HELPERS or name in _OTHER_PROGRAMS
    return is_known and (not folder or folder.endswith("bin"))


def _has_space(text: str) -> bool:
    return bool(re.search(r"\s", text))


@rule("command-malformed", DENY, *WORKLOADS, node=Process)
def command_malformed(process: Process) -> Iterator[Problem]:
    """`command` starts with a flag, or has a whole command line in one list item.

    No shell splits the item, so the container looks for a program or script of that very name, and fails.
    In a runtime this only warns, since a TrainJob may replace the command.

    Fix: Give each word a list item of its own. Flags for the image's entrypoint go in `args`.
    """
    command = process.command
    if not command.words:
        return
    program, only_warns = command.words[0], process.may_be_overridden
    if program.startswith("-"):
        # The program may be missing instead.
        message = "command replaces the image's entrypoint, so this flag is run as a program; move it to args"
        yield Problem(process.word_at(0), message, only_warns, _moved_to_args(process), fix_is_safe=False)
    elif command.shell and command.shell.script is None and not only_warns:
        yield Problem(process.word_at(0), "the shell's -c has no script, so it exits at once; add one in args")
    elif not command.shell and (found := _joined_word(command.invocations[0])):
        position, is_joined = found
        message = "this item is not split at its spaces, so no such program or script is found"
        fix = split_word(process, position) if is_joined else ()
        advice = "give each word its own item" if fix else "give each word its own item, or use sh -c"
        yield Problem(process.word_at(position), f"{message}; {advice}", only_warns or not is_joined, fix)


def _moved_to_args(process: Process) -> tuple[Edit, ...]:
    command, args = (process.pods.container_at(process.container, name).path for name in ("command", "args"))
    return (Edit(command), Edit(args, list(process.written))) if process.container.args else (move(command, args),)


def _joined_word(invocation: Invocation) -> tuple[int, bool] | None:
    """The position of an item that holds several words, and whether it surely does."""
    start, words = invocation.start or 0, invocation.words
    if _has_space(program := words[0]):
        if _starts_with_program(program) or _FLAG_FOLLOWS.search(program):
            return start, True
        return (start, False) if not program.startswith("/") or _SCRIPT_AND_MORE.match(program) else None
    if is_python(invocation.program):
        mode, target, position = python_call(words)
        is_joined = _has_space(target) if mode == "-m" else mode != "-c" and _is_script_and_more(target)
        return (start + position, True) if is_joined else None
    if invocation.program in SHELLS and len(words) > 1 and _has_space(words[1]):
        if _is_script_and_more(words[1]):
            return start + 1, True
        return (start + 1, False) if _starts_with_program(words[1]) else None
    return None


def _is_script_and_more(word: str) -> bool:
    return bool(_SCRIPT_AND_MORE.match(word) or _OPTION_AND_MORE.match(word))


@rule("shell-arguments-lost", DENY, *WORKLOADS, node=Process)
def shell_arguments_lost(process: Process) -> Iterator[Problem]:
    """Words follow the script of `sh -c`, and the script never reads them.

    The shell runs only the first item after `-c`. The rest become `$0`, `$1` and so on. If that item is a bare
    interpreter or launcher, as in `sh -c python train.py`, nothing trains, and the job may even succeed: that is
    denied. Otherwise this only warns.

    Fix: Put the whole command line in one item, or end the script with `"$@"` and follow it with a name for `$0`.
    """
    call = process.command.shell
    if call is None or not (lost := call.lost_arguments):
        return
    place = process.word_at(call.position + 1)
    bare = _BARE_PROGRAM.fullmatch(call.script or "")
    if bare and _is_interpreter(name := bare[1].rpartition("/")[2]):
        message = f"sh -c runs only its first item, a bare {name[:30]}, so nothing trains; join the words in one item"
        yield Problem(place, message, process.may_be_overridden, _joined(process, call))
    elif len(lost) == 1 < len(call.arguments) and lost[0] is call.arguments[0]:
        message = 'the first item after the script of sh -c is $0, which "$@" leaves out; put "sh" before it'
        yield Problem(place, message, True, process.replacing(range(call.position + 1, call.position + 1), ["sh"]))
    else:
        message = "sh -c runs only its first item, and never reads {}; put the whole command in that item"
        words = f"the {counted(len(lost), 'item')} after it"
        named = f"{quote(lost[0][:24])}{' or the rest' * (len(lost) > 1)}"
        yield Problem(place, message.format(named), only_warns=True, redacted=message.format(words))


def _joined(process: Process, call: ShellCall) -> tuple[Edit, ...]:
    """Only plain words are joined, since the author may or may not want a shell to read the others."""
    script, *rest = process.written[call.position :]
    if not all(map(_PLAIN_WORD.fullmatch, rest)):
        return ()
    text, in_command = f"{script.strip()} {shlex.join(rest)}", len(process.container.command)
    if call.position >= in_command or not process.container.args:
        return process.replacing(range(call.position, len(process.written)), [text])
    args = process.pods.container_at(process.container, "args").path
    return *process.replacing(range(call.position, in_command), [text]), Edit(args)


@rule("operator-needs-shell", WARN, *WORKLOADS, node=Process)
def operator_needs_shell(process: Process) -> Iterator[Problem]:
    """A command that no shell runs has `&&`, `|`, `>` or the like as a list item.

    The program gets it, and all that follows, as its own arguments. So a second command never runs.

    Fix: Run the whole line with `sh -c`.
    """
    command = process.command
    if command.shell or not command.invocations:
        return
    invocation = command.invocations[0]
    # Any other program may hand its arguments to a shell.
    if not (command.main or invocation.program in HELPERS or is_python(invocation.program)):
        return
    for position, (before, word) in enumerate(pairwise(process.written), 1):
        if file_name(word) in SHELLS or word.endswith(".sh"):
            return
        may_be_value = before.startswith("-") and "=" not in before
        if word in ("&&", "2>&1") or (word in ("||", "|", ";", ">", ">>", "&") and not may_be_value):
            message = f"no shell runs, so the program gets {word} and all after it as arguments"
            yield Problem(process.word_at(position), f"{message}; put the whole line in one item after sh -c")
            return


_REFERENCE = re.compile(r"\$\([A-Za-z_]\w*\)")
# Without a shell these would stay text.
_SHELL_SYNTAX = re.compile(r"[$`<>*?~#\[{]")
_ONLY_IN_A_SHELL = re.compile(r"\w+=.*|cd|source|\.|export|exec|set|ulimit|umask|time", re.DOTALL)
_STAND_IN = "\x01"


def split_word(process: Process, position: int) -> tuple[Edit, ...]:
    """The edits that split this item of the command and args, unless it needs a shell."""
    words = _words(process.written[position])
    if words in ([], [process.written[position]]) or (position == 0 and _ONLY_IN_A_SHELL.fullmatch(words[0])):
        return ()
    return process.replacing(range(position, position + 1), words)


def _words(written: str) -> list[str]:
    references = iter(_REFERENCE.findall(written))
    text = _REFERENCE.sub(_STAND_IN, written).strip()
    if _STAND_IN in written or _SHELL_SYNTAX.search(text):
        return []
    try:
        tokens = tokenize(text, Budget(steps=500))
    except UnreadableError:
        return []
    if any(isinstance(token, str | Redirection) for token in tokens):
        return []
    words = ["".join(part.text for part in token if isinstance(part, Text)) for token in tokens]
    if "-c" in words[:-2]:  # a script that lacks its quotes
        return []
    return [re.sub(_STAND_IN, lambda _: next(references), word) for word in words]
