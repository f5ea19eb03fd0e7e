"""Scripts that hide their training's failure, never reach it, or never end."""

import re
from collections.abc import Iterator, Sequence

from trainguard.findings import Location, Problem
from trainguard.launchers.command import LAUNCHERS, Command, is_launcher
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import Invocation, is_python
from trainguard.launchers.shell_syntax import PIPES, SimpleCommand, Substitution, literal
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule

# They succeed whatever became of the training.
_REPORTERS = ("echo", "printf", "date", "sleep", "sync", "touch", "nvidia-smi", "wait")
# They mostly do too, since a training that fails has already made its folders.
_TIDIERS = ("ls", "cp", "rm", "aws", "gsutil")
_FILTERS = ("tee", "cat", "ts", "sed", "tail", "head")
# A flag, or a setting as Hydra and the like take it.
_ARGUMENT = re.compile(r"(--[A-Za-z][\w-]{0,30})(?:=|$)|-[A-Za-z]|\+{0,2}\w+(?:\.\w+)+=")
_PREPARERS = ("cd", "export", "source", "pip", "pip3", "mkdir")
# Their sh is bash or BusyBox's ash.
_WITHOUT_DASH = re.compile(
    r"alpine|busybox|ubi[0-9]|rhel|redhat|rhoai|modh|opendatahub|centos|rocky|alma|fedora|amazonlinux"
)


def _script_at(process: Process) -> Location:
    return process.word_at(process.command.shell.position if process.command.shell else 0)


def _commands(process: Process) -> Sequence[SimpleCommand]:
    """As they are written, whether or not they run."""
    call = process.command.shell
    return call.parsed.commands if call and call.parsed else ()


def _after_training(command: Command) -> Sequence[Invocation]:
    position = next(i for i, invocation in enumerate(command.invocations) if invocation is command.training)
    return command.invocations[position + 1 :]


@rule("exit-code-hidden", WARN, *WORKLOADS, node=Process)
def exit_code_hidden(process: Process) -> Iterator[Problem]:
    """A script ends with another command's exit code than its training's, as after `| tee` or a last `echo`.

    A training that fails then counts as a success, and is not retried. So it does after `|| echo` or a last `exit 0`.
    `|| true` is taken as meant.

    Fix: Start the script with `set -eo pipefail`, and run it with bash. After `&`, use `wait $!`.
    """
    command = process.command
    training = command.training
    if training is None or training is command.invocations[-1] or process.container is not process.pods.main:
        return
    if not command.endless and (fault := _hiding(command, training)):
        cause, advice = fault
        yield Problem(_script_at(process), f"{cause}, so a failed training can count as a success; {advice}")


def _hiding(command: Command, training: Invocation) -> tuple[str, str] | None:
    """What hides the exit code, and the advice."""
    later, source = _after_training(command), training.source
    joined = [it for it in later if it.statement == training.statement]
    last = later[-1]
    is_handled = any(it.program in ("exit", "exec") and not (it is last and _is_exit_0(it)) for it in later)
    if not (source and command.shell) or is_handled or command.mentions("$?", "pipestatus", "trap "):
        return None
    succeeds = last.program in _REPORTERS + _TIDIERS or _is_exit_0(last)
    if fallbacks := [it for it in joined if it.is_conditional]:
        has_or = any(it.source and it.source.after == "||" for it in (training, *joined))
        only_prints = has_or and succeeds and all(it.program in ("echo", "printf") for it in fallbacks)
        # After another script, this one may be optional.
        is_training = is_launcher(training) or len(command.work) == 1
        is_hidden = only_prints and is_training and not source.is_in_background
        return (f"|| {fallbacks[0].program} succeeds", "use || { echo ...; exit 1; }") if is_hidden else None
    is_piped = source.after in PIPES and "pipefail" not in training.options and joined and joined[0].program in _FILTERS
    if last.is_conditional or not (succeeds or (is_piped and last is joined[0])):
        return None
    if source.is_in_background:
        waits = [it.words[1:] for it in later if it.program == "wait"]
        return ("a bare wait always succeeds", "use wait $!") if waits and not any(waits) else None
    if is_piped:
        shell = "" if command.shell.invocation.program == "bash" else "use bash, and "
        return f"the pipe's exit code is {joined[0].program}'s", f"{shell}start with set -eo pipefail"
    # Even under `set -e`, a failure before `&&` does not end the script.
    is_tested = any(it.source and it.source.before == "&&" for it in joined)
    if last.statement == training.statement or ("errexit" in training.options and not is_tested):
        return None
    ending = "exit 0" if _is_exit_0(last) else last.program
    return f"the script ends with {ending}", "join the last lines with &&" if is_tested else "start with set -e"


def _is_exit_0(invocation: Invocation) -> bool:
    return list(invocation.words) == ["exit", "0"]


@rule("training-in-background", DENY, *WORKLOADS, node=Process)
def training_in_background(process: Process) -> Iterator[Problem]:
    """A script starts its training with `&`, and ends without waiting for it.

    The container stops with its shell, so the job succeeds with nothing trained. It only warns if the script runs
    anything that may wait, or has run other work first.

    Fix: Remove the `&`, or end the script with `wait $!`.
    """
    command = process.command
    training = command.training
    if not (training and training.source and training.source.is_in_background) or command.mentions("wait", "trap "):
        return
    later = [it for it in _after_training(command) if it.statement != training.statement]
    written = [it for it in _commands(process) if it.statement > training.statement]
    only_reports = all((it.program in _REPORTERS or _is_exit_0(it)) and not it.is_conditional for it in later)
    if not only_reports or command.endless or any(literal(it.words[0]) == "read" for it in written):
        return
    # What runs in the background may only follow the real training.
    is_alone = all(it.source and it.source.is_in_background for it in command.work)
    if is_alone or command.launcher:
        message = (
            "the script ends while its training runs in the background, which kills it; remove the &, or add wait $!"
        )
        may_run = not is_alone or process.container is not process.pods.main
        may_run |= any(it.program in ("sleep", "nvidia-smi") for it in later) or any(map(_may_wait, written))
        # Something unseen may have set a trap that waits.
        rests_on = (training, (later or [training])[-1].variables)
        yield Problem(_script_at(process), message, may_run or process.may_be_overridden, rests_on=rests_on)


def _may_wait(command: SimpleCommand) -> bool:
    """For another command's output, or for its input."""
    words = (*command.words, *(redirection.target for redirection in command.redirections))
    return any(isinstance(part, Substitution) for word in words for part in word) or any(
        redirection.operator == "<" for redirection in command.redirections
    )


@rule("script-line-break", WARN, *WORKLOADS, node=Process, supersedes=("gpus-idle", "roles-disagree"))
def script_line_break(process: Process) -> Iterator[Problem]:
    """A script has a line break where a command should go on, or lacks one between two commands.

    If a backslash is lost, or has a space or a comment after it, the program runs without its remaining arguments.
    YAML's `>` joins lines, so that the training becomes an argument of the `cd` or `pip` before it.

    Fix: End each line but a command's last with a backslash, and write the script with `|`.
    """
    for command in _commands(process):
        words = [literal(word[:1]) for word in command.words]
        # Within `case`, such a word is a pattern.
        if command.before == "\n" and command.after not in (")", "|") and (match := _ARGUMENT.match(words[0])):
            message = "a line starts with {}, which is run as a command; end the one before with a bare backslash"
            redacted = message.format("an argument")
            yield Problem(_script_at(process), message.format(match[1] or "an argument"), redacted=redacted)
            return
        programs = (i for i, word in enumerate(words) if word in LAUNCHERS or is_python(word))
        if words[0] in _PREPARERS and any(word.endswith(".py") for word in words[next(programs, len(words)) :]):
            message = f"the training is an argument of {words[0]}, so it never runs"
            yield Problem(_script_at(process), f"{message}; put && between them, or write the script with |")
            return


@rule("script-not-closed", WARN, *WORKLOADS, node=Process)
def script_not_closed(process: Process) -> Iterator[Problem]:
    """A script ends inside a quote, or lacks a `fi`, `done` or the like.

    The shell exits with a syntax error, and never runs that command or any after it.

    Fix: Add what is missing. Write a script of several lines with `|`, since `>` joins them.
    """
    call = process.command.shell
    if call and call.unclosed and not call.arguments:
        missing = f"a closing quote ({call.unclosed})" if call.unclosed in "'\"" else f'a "{call.unclosed}"'
        yield Problem(
            _script_at(process), f"the script lacks {missing}, so the shell exits with a syntax error; add it"
        )


@rule("script-needs-bash", WARN, *WORKLOADS, node=Process)
def script_needs_bash(process: Process) -> Iterator[Problem]:
    """A training script that `sh` runs uses `source`, `pipefail`, `[[` or other syntax of bash.

    On Debian and Ubuntu, and so in most GPU images, `sh` is dash. It fails on these, and reads `&>` as `&`.

    Fix: Run the script with `bash -c`.
    """
    call, training = process.command.shell, process.command.training
    if not call or call.invocation.program not in ("sh", "dash") or _WITHOUT_DASH.search(process.container.image):
        return
    if not (training or (process.command.work and process.container is process.pods.main)):
        return
    found = ("pipefail" if "pipefail" in call.flags else "", *map(_only_in_bash, _commands(process)))
    if syntax := next(filter(None, found), None):
        message = f"sh is dash on Debian and Ubuntu, and has no {syntax}; run the script with bash"
        yield Problem(process.word_at(call.invocation.start or 0), message)


def _only_in_bash(command: SimpleCommand) -> str:
    words = [literal(word) for word in command.words]
    # As in `source file 2>/dev/null || . file`.
    if command.after == "||" and words[0] != "[[":
        return ""
    if words[0] in ("source", "[[", "declare", "shopt", "pushd"):
        return words[0]
    operators = (command.after, *(redirection.operator for redirection in command.redirections))
    if words[0] == "set" and "pipefail" in words:
        return "pipefail"
    return next((operator for operator in operators if operator in ("&>", "&>>", "<<<", "|&")), "")


@rule("version-bound-unquoted", WARN, *WORKLOADS, node=Process)
def version_bound_unquoted(process: Process) -> Iterator[Problem]:
    """A script installs a package with a bound outside quotes, as in `pip install transformers>=4.45`.

    The shell reads `>` and `<` as redirections. After `>` any version will do, and `<` fails on a missing file.

    Fix: Put the requirement in quotes.
    """
    for command in _commands(process):
        for operator, target in command.redirections:
            is_bound = operator in ("<", ">") and re.fullmatch(r"=?[0-9][0-9.*]*((a|b|rc)[0-9]+)?,?", literal(target))
            if is_bound and any(literal(word) == "install" for word in command.words):
                message = (
                    f"the shell reads a version's {operator} as a redirection, so the installer never sees the bound"
                )
                yield Problem(_script_at(process), f"{message}; put the requirement in quotes")
                return
