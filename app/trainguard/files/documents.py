"""Splitting a file into documents. A fault in one does not hide the others."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import yaml

from trainguard.files.building import PLACEHOLDER, Builder, Document
from trainguard.files.json_events import json_streams
from trainguard.files.sources import FileError, Position, Source

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|\Z))", re.MULTILINE)
_DIRECTIVE = re.compile(r"^%(?:YAML|TAG) .*", re.MULTILINE)
_TEMPLATE_MARK = re.compile(r"\{\{|\{%|\$\{|%\w+%|<%|@\w+@")


def parse_documents(source: Source) -> tuple[list[Document], list[FileError]]:
    documents, errors, builder = [], [], Builder(source)
    for lines_before, stream in _streams(source.text):
        try:
            if document := builder.build(stream, lines_before):
                documents.append(document)
        except FileError as error:
            errors.append(error)
        except yaml.MarkedYAMLError as error:
            errors.append(_syntax_error(source, error, lines_before))
    return documents, errors


def _streams(text: str) -> Iterator[tuple[int, Iterable[object]]]:
    if text.lstrip().startswith("{"):
        # YAML can begin so too, and its parser says where a fault is.
        with suppress(ValueError, RecursionError):
            yield from json_streams(text)
            return
    lines_before = 0
    for part in _DOCUMENT_START.split(_DIRECTIVE.sub("", text)):
        yield lines_before, yaml.parse(part, yaml.CSafeLoader)
        lines_before += part.count("\n")


def _syntax_error(source: Source, error: yaml.MarkedYAMLError, lines_before: int) -> FileError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    positions = [Position(lines_before + mark.line + 1, mark.column + 1) for mark in marks]
    line = source.line(positions[0].line)
    if _TEMPLATE_MARK.search(line):
        return source.error(PLACEHOLDER, positions[0])
    if "\t" in line[: positions[0].column]:
        return source.error("syntax error: YAML cannot be indented with a tab; use spaces", positions[0])
    context = f" ({error.context} from line {positions[-1].line})" if error.context else ""
    return source.error(f"syntax error: {error.problem}{context}", positions[0])
