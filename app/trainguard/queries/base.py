"""Get and List, their results, and how to run work that yields them."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from trainguard.kube.views import View
from trainguard.resources.kinds import Kind
from trainguard.resources.references import NO_CLUSTER, NotFound, Unread

T = TypeVar("T")
D = TypeVar("D")


class Identity(View, frozen=True):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}


class Listed(View, frozen=True):
    """The few fields that are read of an object."""

    metadata: Identity

    def record(self) -> object:
        """The small value that is kept of it."""
        return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Readable(Kind, Generic[T]):
    """A kind whose objects are read as records of type `T`. A List of a kind that is not served gives NotFound."""

    group: str = ""
    # Older versions that the view reads too, newest first. The first that the cluster serves is used.
    older_versions: tuple[str, ...] = ()
    view: type[Listed] = Listed
    # The server keeps these current, and reads no other. Commands read them all on demand.
    is_watched: bool = True
    only_metadata: bool = False
    field_selector: str = ""


class Listing(dict[str, T]):
    """Records by name. A reader gives the same one for as long as none of them changes, so do not change it."""

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def derived(self, function: Callable[["Listing[T]"], D]) -> D:
        """`function(self)`, such as an index, worked out once however many reviews need it."""
        if function not in self._derived:
            self._derived[function] = function(self)
        return cast(D, self._derived[function])


class Query(Generic[T]):
    """A frozen dataclass, so that equal ones are asked once. Its answer is a `T`, or Unread."""

    @property
    def source(self) -> str:
        """What logs, metrics and commands call the place where the answer comes from."""
        raise NotImplementedError

    def fits(self, answer: object) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Get(Query[T | NotFound]):
    """One object's record. Of a training object it is the JSON, which is always read afresh."""

    kind: Readable[T] | Kind
    # Empty for a cluster-wide object.
    namespace: str
    name: str
    # From the API server itself, and not from a watch that may lag.
    afresh: bool = False

    @property
    def source(self) -> str:
        return self.kind.plural if isinstance(self.kind, Readable) else "read"

    def fits(self, answer: object) -> bool:
        return isinstance(answer, NotFound) or isinstance(answer, bytes) != isinstance(self.kind, Readable)


@dataclass(frozen=True)
class List(Query[Listing[T]]):
    kind: Readable[T]
    namespace: str = ""
    afresh: bool = False

    @property
    def source(self) -> str:
        return self.kind.plural

    def fits(self, answer: object) -> bool:
        return isinstance(answer, Listing)


# A query that is left out has no answer.
Answers = Mapping[Query[Any], object]
# Work that yields the queries that can be asked side by side, is sent their answers, and at last gives a `T`.
Steps = Generator[Sequence[Query[Any]], Answers, T]


class Results:
    """What one review has been told so far."""

    def __init__(self) -> None:
        self.answers: dict[Query[Any], object] = {}

    def get(self, query: Query[T]) -> T | None:
        """None if nobody knows. That is no fault of the job."""
        return cast(T, self.answers[query]) if self.knows(query) else None

    def knows(self, query: Query[Any]) -> bool:
        answer = self.answers.get(query)
        return answer is not None and not isinstance(answer, Unread) and query.fits(answer)

    def ask(self, queries: Iterable[Query[Any]]) -> Steps[bool]:
        """Whether any of them was new."""
        if new := [query for query in dict.fromkeys(queries) if query not in self.answers]:
            answers = yield new
            self.answers |= {query: answers.get(query, NO_CLUSTER) for query in new}
        return bool(new)


def run(steps: Steps[T], answer: Callable[[Sequence[Query[Any]]], Answers]) -> T:
    try:
        queries = next(steps)
        while True:
            queries = steps.send(answer(queries))
    except StopIteration as end:
        return cast(T, end.value)


# What a program gives the engine: a function that answers each query, or one answer to them all.
Fetch = Callable[[Query[Any]], object] | bytes | NotFound | Unread


def run_with(steps: Steps[T], fetch: Fetch) -> T:
    return run(steps, lambda queries: {query: fetch(query) if callable(fetch) else fetch for query in queries})
