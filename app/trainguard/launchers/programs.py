"""Programs that are known by name, and the wrappers that only start another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trainguard.launchers.shell_syntax import SimpleCommand
from trainguard.launchers.values import Variables

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh"})
# They prepare, report or wait. None starts training, a launcher or a server.
HELPERS = frozenset(
    {
        *("[", "[[", ":", "apt", "apt-get", "awk", "case", "cat", "cd", "chmod", "chown", "cp", "curl", "cut", "date"),
        *("df", "echo", "env", "exit", "export", "false", "free", "getent", "git", "grep", "head", "hostname", "id"),
        *("ln", "ls", "mkdir", "mv", "nproc", "nslookup", "nvidia-smi", "pip", "pip3", "printenv", "printf", "pwd"),
        *("rm", "sed", "set", "sleep", "sort", "tail", "tar", "tee", "test", "touch", "true", "ulimit", "umask"),
        *("unzip", "wait", "wget", "which", "whoami", "ldconfig", "huggingface-cli", "hf", "aws", "gsutil", "sync"),
    }
)
_SERVERS = ("tensorboard", "jupyter-lab", "jupyter-notebook", "http.server", "redis-server")
_ENDLESS_SLEEP = re.compile(r"inf(inity)?|[1-9][0-9]*d|[0-9]{3,}h|[0-9]{6,}s?", re.IGNORECASE)
_PYTHON = re.compile(r"python[0-9.]*")
_PYTHON_OPTION = re.compile(r"-[bBdEiIOPqRsSuvx]*(?:([cmWX])(.*))?", re.DOTALL)
# Each with the number of its own words that come before the program.
_WRAPPERS = {"exec": 0, "env": 0, "time": 0, "nohup": 0, "tini": 0, "dumb-init": 0, "timeout": 1}
_CONDAS = ("conda", "mamba", "micromamba")
# These take `run`, and then the program.
_RUNNERS = ("uv", "poetry", "pipenv", "pixi", *_CONDAS)
# Each with the number of its words.
_CONDA_OPTIONS = {"-n": 2, "--name": 2, "-p": 2, "--prefix": 2, "--no-capture-output": 1, "--live-stream": 1}


class Invocation(NamedTuple):
    """One program that a container starts."""

    words: Sequence[str]
    variables: Variables
    # Where its first word is in the container's command and args. None inside a script.
    start: int | None = None
    # In a branch, a loop or a function.
    is_conditional: bool = False
    # Whether its words, or that every pod reaches it, may be other than they seem.
    is_inferred: bool = False
    # The shell variables in its words that nothing visibly sets.
    unset: frozenset[str] = frozenset()
    # In a script: what is written, and which of `errexit` and `pipefail` may be on.
    source: SimpleCommand | None = None
    options: frozenset[str] = frozenset()

    @property
    def statement(self) -> int:
        return self.source.statement if self.source else 0

    @property
    def program(self) -> str:
        return file_name(self.words[0])

    def after(self, count: int) -> "Invocation":
        return Invocation(
            self.words[count:], self.variables, None if self.start is None else self.start + count, *self[3:]
        )


class PythonCall(NamedTuple):
    # "-m", "-c", "file", or empty if it reads its input or cannot be followed.
    mode: str
    # The module, code or file.
    target: str
    # The index of the word that holds the target.
    position: int


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(program))


def python_call(words: Sequence[str]) -> PythonCall:
    position = 1
    while position < len(words) and (word := words[position]) != "-":
        option = _PYTHON_OPTION.fullmatch(word)
        if option is None:
            return PythonCall("" if word.startswith("-") else "file", word, position)
        if option[1]:
            position += not option[2]
            if option[1] in "cm" and position < len(words):
                return PythonCall(f"-{option[1]}", option[2] or words[position], position)
        position += 1
    return PythonCall("", "", position)


def program_and_arguments(invocation: Invocation) -> tuple[str, Invocation]:
    """A module that python runs counts as the program."""
    if is_python(invocation.program) and (call := python_call(invocation.words)).mode == "-m":
        return call.target, invocation.after(call.position + 1)
    return invocation.program, invocation.after(1)


def never_exits(invocation: Invocation) -> bool:
    """Whether it serves, or waits for a day or more."""
    name, rest = program_and_arguments(invocation)
    words = rest.words
    if name == "sleep":
        return any(map(_ENDLESS_SLEEP.fullmatch, words))
    if name == "tail":
        return any(word in ("-f", "-F", "--follow") for word in words) and not any("--pid" in word for word in words)
    if name == "nvidia-smi":
        return any(word in ("-l", "dmon") for word in words) and "-c" not in words
    if name == "sshd":
        return any(re.fullmatch("-[e46]*D[e46]*", word) for word in words)
    if name == "jupyter":
        return "".join(words[:1]) in ("lab", "notebook", "server")
    return name in _SERVERS and not any(re.match("--(version|help|inspect|daemonize)|dev$", word) for word in words)


def unwrap(invocation: Invocation) -> Invocation:
    """The program behind `env`, `conda run` and the like. A wrapper with other options stays, as an unknown program."""
    words, position, has_conda = invocation.words, 0, False
    assigned: dict[str, str] = {}
    while (wrapper := file_name(words[position])) in _WRAPPERS or wrapper in _RUNNERS:
        start = end = position + 1 + _WRAPPERS.get(wrapper, 1)
        if wrapper in _RUNNERS and list(words[position + 1 : end]) != ["run"]:
            break
        while wrapper == "env" and end < len(words) and "=" in words[end] and not words[end].startswith("-"):
            name, _, value = words[end].partition("=")
            assigned[name] = value
            end += 1
        while wrapper in _CONDAS and end < len(words) and words[end].partition("=")[0] in _CONDA_OPTIONS:
            end += _CONDA_OPTIONS.get(words[end], 1)
        end += end < len(words) and words[end] == "--"
        if end >= len(words) or words[end].startswith("-") or words[start - 1].startswith("-"):
            break
        position, has_conda = end, has_conda or wrapper in _CONDAS
    # Some releases of conda hand the words to a shell.
    if not position or (has_conda and re.search(r"[\s$&|;<>]", "".join(words))):
        return invocation
    return invocation.after(position)._replace(variables=invocation.variables.changed(assigned))
