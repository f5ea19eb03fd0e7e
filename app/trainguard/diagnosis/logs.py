"""What ended a run, by the end of its log."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from trainguard.diagnosis.signatures import LINES, Signature, Tier
from trainguard.text import shorten

MAX_LINES = 500
_MAX_LINE_LENGTH = 600
# Open MPI 5 ends its reports with a zero byte.
_UNSEEN = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]|\0")
# mpirun wraps these, at a place that depends on its release.
_REPORT = re.compile(r"^(mpirun|mpiexec|prterun) (noticed|detected|was unable|has exited) .*(\n(?!---).*){0,8}", re.M)
# Of torchrun's --tee, mpirun's --tag-output and pdsh. Only an exception that nothing caught has PyTorch's [rank0].
_PREFIX = re.compile(r"(\[default\d+\]:|\[\d+,\d+\]<std...>: ?|(?=[\w-]+-\d)[\w.-]++: )?(?P<rank>\[rank\d+\]: ?)?")
_TRACEBACK = "Traceback (most recent call last)"
# The last is a DataLoader's, before the error of its worker.
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause", "Original Traceback")
# What launchers and libraries print while a process goes down, and sshd while it refuses.
_WINDING_DOWN = re.compile(
    r"\s|$|\[?[WEF]\d{4} |frame #|[-=*]{3}|\[\d+\]:$|\[[\w.-]+:\d+\]|wandb: "
    r"|.*(NCCL |torch[./]distributed|\[launch\.py:|\.cpp:\d+\])"
    r"|Primary job +terminated|a non-zero exit code\. Per"
    r"|(Connection (closed|reset) by|Disconnected from|Failed \w+ for|Received disconnect) .* port \d"
)
_WRAPPER = re.compile(r"ChildFailedError|CalledProcessError|ProcessRaisedException")
_RELAYED = re.compile(r"MPI_ABORT was invoked|Primary job +terminated normally")
_FRAME = re.compile(r'\s+File "(?!.*(?:site|dist)-packages)')
# An exception may have any class's name, and other ranks' lines, such as "INFO: ", come between a traceback's.
_CLASS = re.compile(r"(\w+\.[\w.]+|_?[A-Z]+[a-z]\w*)(: |$)")
_ECHOES_OF_PEERS = (Tier.LOST, Tier.STALLED)
_EXCEPTION = LINES[-1]


class Match(NamedTuple):
    signature: Signature
    # The lines that show it, the telling one last.
    lines: tuple[str, ...]
    peer: str = ""
    at: str = ""


def match(signatures: tuple[Signature, ...], text: str) -> Match | None:
    """`text` is a reason with its message."""
    return next((Match(entry, (text,)) for entry in signatures if _compiled(entry.pattern).match(text)), None)


def tail(log: str) -> list[str]:
    """The last lines as a terminal would show them: without colours, and only the last state of a progress bar."""
    lines = _REPORT.sub(lambda report: " ".join(report[0].split()), _UNSEEN.sub("", log)).rstrip().split("\n")
    lines = lines[-MAX_LINES:]
    return [shorten(line.rstrip().rpartition("\r")[2], _MAX_LINE_LENGTH) for line in lines]


def last_words(log: str) -> list[str]:
    """The program's own last lines, and any in which torchrun says how it ended."""
    lines = tail(log)
    end = next((i for i in reversed(range(len(lines))) if "failed (exitcode: " in lines[i]), len(lines))
    return [line for line in lines[:end] if not _WINDING_DOWN.match(line)][-3:] + lines[end : end + 1]


def is_relayed(log: str) -> bool:
    """Whether mpirun only passes on the end of a process that it started."""
    return bool(_RELAYED.search(log) or _REPORT.search(log))


@lru_cache(256)
def ending(log: str) -> Match | None:
    """The error that the program did not outlive. Of several, its own comes before any echo."""
    matches = _not_outlived(tail(log))
    if any(found.signature.tier in _ECHOES_OF_PEERS for found in matches):
        # Its peers had been found, so these are from the start; and going down, a process may crash in any way.
        first = next(i for i, found in enumerate(matches) if found.signature.tier in _ECHOES_OF_PEERS)
        matches = [
            found
            for i, found in enumerate(matches)
            if found.signature.tier is not Tier.UNREACHABLE
            and (i < first or found.signature.id != "native-crash" or found.at)
        ]
    if stopped := [found for found in matches[:1] if found.signature.tier is Tier.STOPPED]:
        return stopped[0]
    return min(matches, key=_precedence, default=None)


def _precedence(found: Match) -> tuple[object, ...]:
    tier = found.signature.tier
    # A rank that has timed out closes its connections, and torchrun stops the other ranks of a pod.
    order = {Tier.STALLED: Tier.STOPPED, Tier.STOPPED: Tier.UNMET}.get(tier, tier)
    return order, found.signature is _EXCEPTION, not (found.peer or found.at)


def _not_outlived(lines: list[str]) -> list[Match]:
    matches: list[Match] = []
    uncaught: list[Match] = []
    # The shape of each ordinary line since the last match. Two of one shape, such as steps, show that it went on.
    shapes: dict[str, str] = {}
    frame: tuple[str, ...] = ()
    is_chained = in_traceback = is_ignored = False
    for whole, after in pairwise([*lines, ""]):
        prefix = _PREFIX.match(whole)
        assert prefix
        line = whole[prefix.end() :]
        if _TRACEBACK in line or line.startswith(_CHAINED):
            frame, in_traceback, is_chained = (), _TRACEBACK in line, is_chained or line.startswith(_CHAINED)
        elif line.startswith("Exception ignored "):
            is_ignored = True  # by Python itself, mostly as it exits
        elif _FRAME.match(line):
            frame = (whole,)
        elif found := _line_match(line, in_traceback):
            found = found._replace(lines=(*frame, whole, after) if whole.endswith(":") and after else (*frame, whole))
            if is_chained and matches and matches[-1].signature is _EXCEPTION:
                # It was caught, and raised again as this one.
                uncaught = [entry for entry in uncaught if entry is not matches[-1]]
                matches.pop()
            # What fails while an echo is being handled is an echo too.
            if not (is_ignored or (is_chained and matches and matches[-1].signature.tier >= Tier.STOPPED)):
                if prefix["rank"] and in_traceback:
                    matches = [entry for entry in matches if entry.signature is not _EXCEPTION or entry in uncaught]
                    uncaught.append(found)
                matches.append(found)
            frame, shapes = (), {}
            is_chained = in_traceback = is_ignored = False
        elif _WRAPPER.search(line):
            frame, in_traceback = (), False
        elif not (prefix["rank"] or _WINDING_DOWN.match(line)):
            has_gone_on = shapes.setdefault(re.sub(r"[\d.]+", "0", line), line) != line
            matches = list(uncaught) if has_gone_on else matches
    return matches


def _line_match(line: str, in_traceback: bool) -> Match | None:
    if in_traceback and line.startswith(" "):
        return None  # source code, which may quote any message
    is_wrapper = _WRAPPER.search(line)
    for signature in LINES[:-1] if is_wrapper else LINES:
        if found := _compiled(signature.pattern).search(line.lstrip()):
            groups = found.groupdict()
            return Match(signature, (), groups.get("peer") or "", groups.get("at") or "")
    return Match(_EXCEPTION, ()) if in_traceback and _CLASS.match(line) and not is_wrapper else None


_compiled = cache(re.compile)
