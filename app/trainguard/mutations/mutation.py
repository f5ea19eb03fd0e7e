"""What a mutation is."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.resources.kinds import Kind

ANNOTATIONS = ("metadata", "annotations")


class Mutation(NamedTuple):
    id: str
    kinds: tuple[Kind, ...]
    edit: Callable[[Any, Context[Any]], Iterable[Edit]]
