"""A diagnosis, for people and for programs."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

from trainguard.diagnosis.causes import Diagnosis
from trainguard.diagnosis.documents import Closing
from trainguard.diagnosis.waits import Cause
from trainguard.text import counted, printable, shorten

# A screenful.
_MAX_CAUSES, _MAX_LINES, _MAX_FINDINGS, _MAX_LINE_LENGTH, _WIDTH = 3, 4, 2, 400, 100


def as_json(diagnosis: Diagnosis, closing: Closing) -> dict[str, Any]:
    causes = [
        {
            "pod": cause.pod,
            "message": f"{cause.what} {cause.fix}".rstrip(),
            "evidence": _evidence(cause),
            "findings": list(cause.findings),
        }
        for cause in diagnosis.causes
    ]
    state, summary, _, echoes = diagnosis
    return {"state": state, "summary": summary, "causes": causes, "echoes": echoes, "notes": notes(closing)}


def as_text(diagnosis: Diagnosis) -> Iterator[str]:
    yield from _paragraph("", diagnosis.summary)
    for position, cause in enumerate(diagnosis.causes[:_MAX_CAUSES]):
        yield ""
        yield from _paragraph("Also:  " if position else "Cause: ", cause.what)
        yield from (f"     | {printable(line.expandtabs())}" for line in _evidence(cause))
        for finding in cause.findings[:_MAX_FINDINGS]:
            yield from _paragraph("Rule:  ", finding)
        yield from _paragraph("Fix:   ", cause.fix)
    if (hidden := len(diagnosis.causes) - _MAX_CAUSES) > 0:
        yield from ("", f"`--output json` gives {counted(hidden, 'more cause')}.")
    if diagnosis.echoes and diagnosis.causes:
        yield from ("", f"{counted(diagnosis.echoes, 'other pod')} failed only as a result.")


def notes(closing: Closing) -> list[str]:
    return [*(f"{resource} could not be read: {reason}" for resource, reason in closing.unread.items()), *closing.notes]


def _evidence(cause: Cause) -> list[str]:
    return [shorten(line, _MAX_LINE_LENGTH) for line in cause.evidence[-_MAX_LINES:]]


def _paragraph(label: str, text: str) -> Sequence[str]:
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return wrap(printable(text), _WIDTH, initial_indent=label, subsequent_indent=" " * len(label), **options)
