"""What the engine needs to know from outside. It asks, its caller finds out, and rules get plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar, cast

T = TypeVar("T")


class Question(Generic[T]):
    """A frozen dataclass, so that equal questions are asked once. Its answer is a `T`."""

    # What logs, metrics and commands call the place where the answer comes from.
    source: ClassVar[str]


class Answers:
    def __init__(self, answers: Mapping[Question[Any], object]) -> None:
        self._answers = answers

    def __bool__(self) -> bool:
        return bool(self._answers)

    def __contains__(self, question: Question[Any]) -> bool:
        """Whether it was asked, with or without success."""
        return question in self._answers

    def get(self, question: Question[T]) -> T | None:
        """None if nobody knows. That is no fault of the job."""
        return cast("T | None", self._answers.get(question))

    def extended(self, asked: Sequence[Question[Any]], answers: Mapping[Question[Any], object]) -> "Answers":
        return Answers({**self._answers, **dict.fromkeys(asked), **answers})


NO_ANSWERS = Answers({})
# Answers those of the questions that it can.
Ask = Callable[[Sequence[Question[Any]]], Mapping[Question[Any], object]]


@dataclass(frozen=True)
class NamespaceLabels(Question[Mapping[str, str]]):
    source = "namespaces"
    name: str
