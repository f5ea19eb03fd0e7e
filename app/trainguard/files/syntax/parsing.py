"""Parsing one stretch of a source, and saying what is wrong with it."""

import re
from collections.abc import Mapping

import yaml

from trainguard.files.sources import FileError, Position, Source
from trainguard.files.syntax.building import PLACEHOLDER, Builder
from trainguard.files.syntax.json_events import json_events, json_spans
from trainguard.files.syntax.masking import VARIABLES, masked
from trainguard.files.syntax.nodes import Node

_DIRECTIVE = re.compile(r"^%(?=YAML |TAG )", re.MULTILINE)
_TEMPLATE_MARK = re.compile(r"\{\{|\{%|^\s*\$[{\w]|%\w+%|<%|@\w+@")
# As text copied from a web page has: in the indentation, or after a dash or a key.
_NO_BREAK_SPACE = re.compile(r"[ -]*+(?:[\w./-]+:)?\xa0")


def parse(
    builder: Builder, text: str, offset: int, placeholders: re.Pattern[str] = VARIABLES, known: Mapping[str, Node] = {}
) -> Node | None:
    """The one document in `text`, which stands at `offset` in the builder's source. None if it is empty."""
    if len(json_spans(text)) == 1:
        return builder.build(json_events(text), offset, known)
    try:
        stream = yaml.parse(masked(_DIRECTIVE.sub("#", text), placeholders), yaml.CSafeLoader)
        return builder.build(stream, offset, known)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(builder.source, error, offset) from None
    except yaml.reader.ReaderError as error:  # in a string that is parsed in its turn
        raise builder.source.error(f"syntax error: {error.reason}", builder.source.position(offset)) from None


def _syntax_error(source: Source, error: yaml.MarkedYAMLError, offset: int) -> FileError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    positions = [source.position(offset + mark.index) for mark in marks]
    # A placeholder on a line of its own is taken for a key, and missed only on the next line.
    for position in positions if "simple key" in (error.context or "") else positions[:1]:
        if _TEMPLATE_MARK.search(source.line(position.line)):
            return source.error(PLACEHOLDER, position)
    if "\t" in source.line(positions[0].line)[: positions[0].column]:
        return source.error("syntax error: YAML cannot be indented with a tab; use spaces", positions[0])
    # The parser takes it for part of a word, and may stumble only on the next line.
    for line in (positions[0].line - 1, positions[0].line):
        if space := _NO_BREAK_SPACE.match(source.line(line)):
            message = "syntax error: this is a no-break space (U+00A0); use an ordinary one"
            return source.error(message, Position(line, space.end()))
    context = f" ({error.context} from line {positions[-1].line})" if error.context else ""
    return source.error(f"syntax error: {error.problem}{context}", positions[0])
