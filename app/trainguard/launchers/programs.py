"""Programs that are known by name, and the wrappers that only start another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trainguard.launchers.values import Variables

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh"})
# They prepare, report or wait. None starts training, a launcher or a server.
HELPERS = frozenset(
    {
        *("[", "[[", ":", "apt", "apt-get", "awk", "case", "cat", "cd", "chmod", "chown", "cp", "curl", "cut", "date"),
        *("df", "echo", "env", "exit", "export", "false", "free", "getent", "git", "grep", "head", "hostname", "id"),
        *("ln", "ls", "mkdir", "mv", "nproc", "nslookup", "nvidia-smi", "pip", "pip3", "printenv", "printf", "pwd"),
        *("rm", "sed", "set", "sleep", "sort", "tail", "tar", "tee", "test", "touch", "true", "ulimit", "umask"),
        *("unzip", "wait", "wget", "which", "whoami"),
    }
)
_PYTHON = re.compile(r"python[0-9.]*")
_PYTHON_OPTION = re.compile(r"-[bBdEiIOPqRsSuvx]*(?:([cmWX])(.*))?", re.DOTALL)
# Each with the number of its own words that come before the program.
_WRAPPERS = {"exec": 0, "env": 0, "time": 0, "nohup": 0, "tini": 0, "dumb-init": 0, "timeout": 1, "uv": 1, "poetry": 1}


class Invocation(NamedTuple):
    """One program that a container starts."""

    words: Sequence[str]
    variables: Variables
    # Where its first word is in the container's command and args. None inside a script.
    start: int | None = None
    # In a branch, a loop or a function.
    is_conditional: bool = False
    statement: int = 0
    # The shell variables in its words that nothing visibly sets.
    unset: frozenset[str] = frozenset()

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


def unwrap(invocation: Invocation) -> Invocation:
    """The program behind `env`, `exec` and the like. A wrapper with options stays, as an unknown program."""
    words, position = invocation.words, 0
    assigned: dict[str, str] = {}
    while (wrapper := file_name(words[position])) in _WRAPPERS:
        end = position + 1 + _WRAPPERS[wrapper]
        if wrapper in ("uv", "poetry") and list(words[position + 1 : end]) != ["run"]:
            break
        while wrapper == "env" and end < len(words) and "=" in words[end] and not words[end].startswith("-"):
            name, _, value = words[end].partition("=")
            assigned[name] = value
            end += 1
        end += end < len(words) and words[end] == "--"
        if end >= len(words) or any(word.startswith("-") and word != "--" for word in words[position + 1 : end + 1]):
            break
        position = end
    if not position:
        return invocation
    return invocation.after(position)._replace(variables=invocation.variables.changed(assigned))
