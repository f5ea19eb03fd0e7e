"""JSON as YAML events. libyaml reads most JSON, but not escaped surrogate pairs or objects back to back."""

import json
import re
from collections.abc import Iterator

from yaml import Mark, events

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]|[^][{}\s,:"]+')
_NEXT_VALUE = re.compile(r"\S")


def json_spans(text: str) -> list[tuple[int, int]]:
    """Where each value starts and ends. There are none unless the text is all JSON."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    spans, decoder, end = [], json.JSONDecoder(), 0
    while value := _NEXT_VALUE.search(text, end):
        try:
            _, end = decoder.raw_decode(text, value.start())
        except (ValueError, RecursionError):
            return []  # YAML can begin so too, and its parser says where a fault is
        spans.append((value.start(), end))
    return spans


def json_events(text: str) -> Iterator[events.Event]:
    for match in _TOKEN.finditer(text):
        token = match[0]
        start, end = Mark("", match.start(), 0, 0, None, 0), Mark("", match.end(), 0, 0, None, 0)
        if token == "{":
            yield events.MappingStartEvent(None, None, True, start, end, flow_style=True)
        elif token == "[":
            yield events.SequenceStartEvent(None, None, True, start, end, flow_style=True)
        elif token in "]}":
            yield events.CollectionEndEvent(start, end)
        elif token[0] == '"':
            # As in Go, half of a surrogate pair is replaced.
            value = json.loads(token).encode(errors="replace").decode()
            yield events.ScalarEvent(None, None, (False, True), value, start, end, style='"')
        else:
            yield events.ScalarEvent(None, None, (True, False), token, start, end)
