"""JSON as YAML events. libyaml reads most JSON, but not escaped surrogate pairs or objects back to back."""

import json
import re
from collections.abc import Iterator

from yaml import Mark, events

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_SPACE = re.compile(r"\s*")


def split_json(text: str) -> list[tuple[int, str]]:
    """Each value of a JSON stream, with the number of lines before it. Raises if the text is not one."""
    values, start, lines = [], 0, 0
    while (position := _SPACE.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        _, end = json.JSONDecoder().raw_decode(text, position)
        values.append((lines, text[start:end]))
        start, lines = end, lines + text.count("\n", start, end)
    return values


def json_events(text: str) -> Iterator[events.Event]:
    line, line_start = 0, 0
    for match in _TOKEN.finditer(text):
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
            # As in Go, half of a surrogate pair becomes a replacement character.
            value = json.loads(token).encode(errors="replace").decode()
            yield events.ScalarEvent(None, None, (False, True), value, mark)
        else:
            yield events.ScalarEvent(None, None, (True, False), token, mark)
