"""What a container visibly runs. Whatever an image's entrypoint or a script file does stays unknown."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from trainguard.resources.kube.pod_spec import Container

_MAX_SCRIPT_LENGTH = 131_072  # Linux passes no longer argument to a process
_SEPARATORS = "();|&\n"
_SHELLS = {"sh", "bash", "dash", "zsh"}
_PREFIXES = {"exec", "env", "time", "nohup", "then", "do", "else"}
_MPIRUNS = {"mpirun", "mpiexec", "orterun"}
_TORCHRUNS = {"torchrun", "torch.distributed.run", "torch.distributed.launch"}
_LAUNCHER = re.compile(
    r"torchrun|torch\.distributed|deepspeed|accelerate|horovodrun|colossalai|composer|^tune$|launch|^mpi|orterun"
)
_PYTHON = re.compile(r"python[0-9.]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"]?([A-Za-z_]\w*)")
_SWITCHES = {"standalone", "allow-run-as-root", "oversubscribe", "tag-output", "use-hwthread-cpus", "v", "q"}
_TAKE_TWO_VALUES = {"mca", "gmca", "genv", "env"}


class Command:
    """The launcher that a container starts, or else the last program that it runs."""

    def __init__(self, container: Container) -> None:
        lines = [line for line in map(_unwrap, _simple_commands(container)) if line]
        launchers = [line for line in lines if _LAUNCHER.search(_program(line))]
        self._line = (launchers or lines or [[""]])[-1]
        self._program = _program(self._line)
        self.is_torchrun = self._program in _TORCHRUNS
        self.is_mpirun = self._program in _MPIRUNS
        # With `args` alone, the image's entrypoint may be a launcher.
        self.is_plain_python = bool(
            container.command
            and not launchers
            and _is_python(self._line)
            and not any(word.endswith(".sh") for line in lines for word in line[:2])
        )
        self._text = " ".join((*container.command, *container.args)).lower().replace("_", "-")

    def mentions(self, *fragments: str) -> bool:
        """Whether any of these appears anywhere, in any case and with `_` read as `-`."""
        return any(fragment in self._text for fragment in fragments)

    def options(self) -> dict[str, str]:
        """The launcher's own options, which end where the user's program begins."""
        options: dict[str, str] = {}
        start = self._line.index("-m") + 2 if _is_python(self._line) and "-m" in self._line else 1
        words = iter(self._line[start:])
        word = next(words, "")
        while word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            name = name.replace("_", "-")
            word = next(words, "")
            for _ in range(0 if equals or name in _SWITCHES else 2 if name in _TAKE_TWO_VALUES else 1):
                if not word.startswith("-"):
                    value, word = word, next(words, "")
            options[name] = value
        return options


def _simple_commands(container: Container) -> Iterator[Sequence[str]]:
    words = (*container.command, *container.args)
    if not words or words[0].rpartition("/")[2] not in _SHELLS:
        yield words
        return
    script = next((text for flag, text in pairwise(words) if re.fullmatch(r"-[a-z]{1,9}", flag) and "c" in flag), "")
    if len(script) > _MAX_SCRIPT_LENGTH:
        return
    lexer = shlex.shlex(_shell_code(script), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.commenters, lexer.whitespace_split = " \t\r", "", True
    try:
        tokens = list(lexer)
    except ValueError:  # quoting that only a real shell can follow
        return
    for is_separator, run in groupby(tokens, lambda token: bool(token) and not token.strip(_SEPARATORS)):
        if not is_separator:
            yield list(run)


def _shell_code(script: str) -> str:
    """The script without comments and here-documents, in which the SDKs carry the user's Python source."""
    code: list[str] = []
    terminator = None
    for line in script.split("\n"):
        if terminator:
            terminator = None if line.strip() == terminator else terminator
        elif not line.lstrip().startswith("#"):
            code.append(line)
            terminator = heredoc[1] if (heredoc := _HEREDOC.search(line)) else None
    return "\n".join(code).replace("\\\n", " ")


def _unwrap(line: Sequence[str]) -> Sequence[str]:
    starts = (i for i, word in enumerate(line) if word not in _PREFIXES and not _ASSIGNMENT.match(word))
    return line[next(starts, len(line)) :]


def _is_python(line: Sequence[str]) -> bool:
    return bool(_PYTHON.fullmatch(line[0].rpartition("/")[2]))


def _program(line: Sequence[str]) -> str:
    if _is_python(line):
        for flag, module in pairwise(line[1:]):
            if flag == "-m":
                return module
            if not flag.startswith("-"):
                break
    return line[0].rpartition("/")[2]
