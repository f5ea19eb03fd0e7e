"""Taking each of the engine's questions to the source that can answer it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from trainguard.cluster.api import TOO_SLOW, ClusterError
from trainguard.logs import describe
from trainguard.resources.questions import Question

# From a question and a deadline on the event loop's clock to the answer, or to None if there is nothing to say.
# It raises ClusterError if it cannot be used, and is cancelled at the deadline.
Source = Callable[[Any, float], Awaitable[object]]
Sources = Mapping[type[Question[Any]], Source]


class Answerer:
    def __init__(
        self,
        sources: Sources,
        on_failure: Callable[[Question[Any], str], None],
        explain: Callable[[ClusterError], str] = str,
    ) -> None:
        self._sources = sources
        self._on_failure = on_failure
        self._explain = explain

    async def answer(self, questions: Sequence[Question[Any]], deadline: float) -> dict[Question[Any], object]:
        """All are asked side by side. One that has no source, or whose source fails, has no entry."""
        answerable = [question for question in questions if type(question) in self._sources]
        answers = await asyncio.gather(*(self._answer(question, deadline) for question in answerable))
        return {question: answer for question, answer in zip(answerable, answers, strict=True) if answer is not None}

    async def _answer(self, question: Question[Any], deadline: float) -> object:
        try:
            async with asyncio.timeout_at(deadline):
                return await self._sources[type(question)](question, deadline)
        except TimeoutError:
            self._on_failure(question, TOO_SLOW)
        except ClusterError as error:
            self._on_failure(question, self._explain(error))
        except Exception as error:
            self._on_failure(question, f"a bug in Trainguard: {describe(error)}")
        return None
