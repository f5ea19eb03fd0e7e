"""JSON as YAML events. libyaml reads most JSON, but not escaped surrogate pairs or objects back to back."""

import json
import re
from collections.abc import Iterator

from yaml import Mark, events

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_NEXT_VALUE = re.compile(r"\S")


def json_streams(text: str) -> list[tuple[int, Iterator[events.Event]]]:
    """The events of each value, with the number of lines before it. Raises if the text is not all JSON."""
    streams, decoder = [], json.JSONDecoder()
    start = lines = line_start = 0
    while value := _NEXT_VALUE.search(text, start):
        _, end = decoder.raw_decode(text, value.start())
        streams.append((lines, _events(text, start, end, line_start)))
        lines += text.count("\n", start, end)
        start, line_start = end, text.rfind("\n", start, end) + 1 or line_start
    return streams


def _events(text: str, start: int, end: int, line_start: int) -> Iterator[events.Event]:
    line = 0
    for match in _TOKEN.finditer(text, start, end):
        token, mark = match[0], Mark("", 0, line, match.start() - line_start, None, 0)
        if token == "\n":
            line, line_start = line + 1, match.end()
        elif token == "{":
            yield events.MappingStartEvent(None, None, True, mark)
        elif token == "[":
            yield events.SequenceStartEvent(None, None, True, mark)
        elif token in "]}":
            yield events.CollectionEndEvent(mark)
        elif token[0] == '"':
            # As in Go, half of a surrogate pair is replaced.
            value = json.loads(token).encode(errors="replace").decode()
            yield events.ScalarEvent(None, None, (False, True), value, mark)
        else:
            yield events.ScalarEvent(None, None, (True, False), token, mark)
