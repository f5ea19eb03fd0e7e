"""A part of a written object, beside the shape that it should have."""

import re
from typing import Any, NamedTuple

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Problem, at
from trainguard.rules.fields.shapes import Shape

_PLACEHOLDER = re.compile(r"\$[{A-Za-z_]|\{\{")


class Node(NamedTuple):
    path: FieldPath
    value: Any
    shape: Shape
    parent: "Node | None" = None
    # Whether it lies under a key that is misspelt or misplaced. Its own fix must wait until that one is made.
    is_adrift: bool = False

    def problem(self, message: str, corrected: object = None, *, only_warns: bool = False) -> Problem:
        fix = () if corrected is None or self.is_adrift else (Edit(self.path, corrected),)
        return Problem(at(*self.path), message, only_warns, fix)


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and _PLACEHOLDER.search(value) is not None
