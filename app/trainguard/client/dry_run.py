"""Rehearsing one pod: as many dry runs as it takes to see past refusals that only warn, and to prove the others."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from trainguard.client import refusals
from trainguard.client.api import Client, ClusterError, Response, can_be_a_name, mapping
from trainguard.client.refusals import refusal_in, warnings_in
from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.kube.pods import Raw
from trainguard.queries.dry_run import DROPPED_FIELDS, DryRun, Refusal, Rehearsal, RejectedBy, StatusCause

# The guard refuses even a dry run of a pod with this annotation, which is how it is tested.
PROBE_ANNOTATION = "trainguard/probe"
MAX_AT_ONCE = 16
# The source is cancelled at the deadline, and what it has learnt by then would be lost.
_TIME_TO_RETURN = 0.05
# These may be refusing what only a rehearsed pod has or lacks.
_TEAM_RULES = (RejectedBy.POLICY, RejectedBy.WEBHOOK, RejectedBy.UNKNOWN)


class _Droppable(NamedTuple):
    paths: tuple[FieldPath, ...]
    # A team's rule whose refusal has this in its text may be refusing only that the fields are gone.
    topic: str


def _dropped_after(by: RejectedBy, topic: str) -> _Droppable:
    return _Droppable(tuple(("spec", field) for field in DROPPED_FIELDS[by]), topic)


_ACCOUNT = _dropped_after(RejectedBy.SERVICE_ACCOUNT, "service.?account")
_RUNTIME_CLASS = _dropped_after(RejectedBy.RUNTIME_CLASS, "runtime.?class")
# These come before all else, and only warn.
_DROPPABLE: Mapping[RejectedBy | None, _Droppable] = {
    RejectedBy.SERVICE_ACCOUNT: _ACCOUNT,
    RejectedBy.PRIORITY_CLASS: _dropped_after(RejectedBy.PRIORITY_CLASS, "priority"),
    RejectedBy.RUNTIME_CLASS: _RUNTIME_CLASS,
}
# A controller makes the PodGroup once the job is stored. Up to 1.11, Volcano refuses a pod whose group is missing.
_POD_GROUP = _Droppable(
    (
        ("metadata", "annotations", "scheduling.k8s.io/group-name"),
        ("metadata", "labels", "scheduling.x-k8s.io/pod-group"),
    ),
    "pod.?group",
)


async def dry_run(
    client: Client, namespace: str, pod: Raw, deadline: float, field_validation: str = "Warn"
) -> Response:
    """The one place from which a pod is sent."""
    path = f"/api/v1/namespaces/{quote(namespace, safe='')}/pods"
    query = {"dryRun": "All", "fieldValidation": field_validation}
    return await client.send("POST", path, deadline, query=query, body=pod, pool="rehearsals")


class Rehearser:
    """Under overload the newest goes first. In order of arrival, each would start too late to end in time."""

    def __init__(self, client: Client, field_validation: str) -> None:
        self._client = client
        self._field_validation = field_validation
        self._free = MAX_AT_ONCE
        # In order of arrival, with their deadlines.
        self._waiting: dict[asyncio.Future[bool], float] = {}
        # About what the latest rehearsals took.
        self._seconds = 0.0

    async def rehearse(self, query: DryRun, deadline: float) -> Rehearsal | None:
        if not can_be_a_name(query.namespace):
            return None
        clock, deadline = asyncio.get_running_loop().time, deadline - _TIME_TO_RETURN
        await self._take_turn(deadline)
        try:
            started = clock()
            rehearsal = await _Attempts(self._client, self._field_validation, query, deadline).run()
            self._seconds += (clock() - started - self._seconds) / (4 if self._seconds else 1)
            return rehearsal
        finally:
            self._pass_turn()

    async def _take_turn(self, deadline: float) -> None:
        if self._free:
            self._free -= 1
            return
        turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting[turn] = deadline
        try:
            if not await turn:
                raise ClusterError("more pods were waiting than could be rehearsed in time")
        except asyncio.CancelledError:
            self._waiting.pop(turn, None)
            if not turn.cancelled() and turn.result():
                self._pass_turn()
            raise

    def _pass_turn(self) -> None:
        earliest_end = asyncio.get_running_loop().time() + self._seconds
        while self._waiting:
            turn, deadline = self._waiting.popitem()
            if not turn.cancelled():
                turn.set_result(earliest_end < deadline)
                if turn.result():
                    return
        self._free += 1


class _Outcome(NamedTuple):
    sent: Raw
    stored: Raw | None
    refusal: Refusal | None
    warnings: tuple[StatusCause, ...]

    @property
    def refuser(self) -> RejectedBy | None:
        return self.refusal.by if self.refusal else None


class _Attempts:
    def __init__(self, client: Client, field_validation: str, query: DryRun, deadline: float) -> None:
        self._client = client
        self._field_validation = field_validation
        self._query = query
        self._deadline = deadline
        self._pod: Raw = msgspec.json.decode(query.pod)
        self._dropped = {_ACCOUNT} if query.makes_own_account else set()
        self._refusals: list[Refusal] = []

    async def run(self) -> Rehearsal:
        try:
            outcome = await self._past_warnings()
        except ClusterError:
            if not self._refusals:
                raise
            return Rehearsal(refusals=tuple(self._refusals))
        is_whole = _RUNTIME_CLASS not in self._dropped  # a RuntimeClass adds tolerations and selectors
        if outcome.refusal and self._query.variant:
            outcome, is_whole = await self._against_variant(outcome, msgspec.json.decode(self._query.variant)), False
        outcome = await self._located(outcome)
        stored = self._restored(outcome.stored) if outcome.stored and is_whole else None
        found = (*self._refusals, *filter(None, [outcome.refusal]))
        told = (refusal for refusal in found if not any(_is_about(dropped, refusal) for dropped in self._dropped))
        return Rehearsal(stored, tuple(told), outcome.warnings)

    async def _past_warnings(self) -> _Outcome:
        while True:
            outcome = await self._try(self._pod)
            if (refusal := outcome.refusal) is None:
                return outcome
            if _is_about(_POD_GROUP, refusal) and any(value_at(outcome.sent, path) for path in _POD_GROUP.paths):
                self._dropped.add(_POD_GROUP)
                continue
            if (droppable := _DROPPABLE.get(refusal.by)) is None:
                return outcome
            # A new namespace gets its default account in a moment.
            if droppable in self._dropped or (droppable, refusal.name) == (_ACCOUNT, "default"):
                return outcome._replace(refusal=None)
            self._refusals.append(refusal)
            self._dropped.add(droppable)

    async def _against_variant(self, outcome: _Outcome, variant: Raw) -> _Outcome:
        """Only what refuses both forms of the pod is certain."""
        other = _Outcome(variant, None, None, ())
        with suppress(ClusterError):
            other = await self._try(variant)
        if other.refuser is not outcome.refuser and (refusal := (await self._located(outcome)).refusal):
            self._refusals.append(refusal._replace(is_inferred=True))
        return other

    async def _try(self, pod: Raw) -> _Outcome:
        """A refusal that may deny stands only if it is repeated, since a Pod webhook may fail open now and then.

        The second dry run names the pod's owner, which some webhooks go by. The first does not, since the owner is
        not stored yet, and Kueue's webhook refuses a pod whose owner it cannot read.
        """
        paths = (*self._dropped_paths(), ("metadata", "annotations", PROBE_ANNOTATION))
        owned = apply_edits(pod, [Edit(path) for path in paths if value_at(pod, path) is not None])
        first = await self._send(apply_edits(owned, [Edit(("metadata", "ownerReferences"))]))
        if first.refuser in (None, RejectedBy.UNKNOWN, *_DROPPABLE):
            return first
        second = await self._send(owned)
        if second.refuser not in (None, first.refuser):
            first = first if second.refuser in _TEAM_RULES else second
            second = await self._send(first.sent)
        if not (first.refusal and second.refusal):
            return second
        if second.refuser is not first.refuser:
            raise ClusterError("the API server refused one pod for another reason each time")
        # The longer may tell of a fault that the other did not repeat.
        is_shorter = second.refuser not in _TEAM_RULES and len(second.refusal.text) < len(first.refusal.text)
        return second if is_shorter else first

    async def _send(self, pod: Raw) -> _Outcome:
        response = await dry_run(self._client, self._query.namespace, pod, self._deadline, self._field_validation)
        if not response.ok:
            return _Outcome(pod, None, refusal_in(response), warnings_in(response))
        stored = mapping(response.json())
        if not mapping(stored.get("spec")):
            raise ClusterError("the API server's answer to a dry run was no pod")
        return _Outcome(pod, stored, None, warnings_in(response))

    async def _located(self, outcome: _Outcome) -> _Outcome:
        """With paths into the pod that was sent."""
        refusal = outcome.refusal
        if not any(map(refusals.is_about_a_container, (*outcome.warnings, *(refusal.causes if refusal else ())))):
            return outcome
        positions: refusals.Positions = {}
        if outcome.stored:
            positions = refusals.positions_by_name(outcome.sent, outcome.stored)
        else:
            with suppress(ClusterError):
                marks = (await self._send(refusals.marked(outcome.sent))).refusal
                positions = refusals.positions_by_mark(marks.causes if marks else ())
        if refusal:
            refusal = refusal._replace(causes=tuple(refusals.as_sent(c, positions) for c in refusal.causes))
        warnings = tuple(refusals.as_sent(warning, positions) for warning in outcome.warnings)
        return outcome._replace(refusal=refusal, warnings=warnings)

    def _dropped_paths(self) -> list[FieldPath]:
        return [path for dropped in self._dropped for path in dropped.paths]

    def _restored(self, stored: Raw) -> Raw:
        """With the dropped fields back, since a quota's scope may go by the priority class."""
        edits = (Edit(path, value_at(self._pod, path)) for path in self._dropped_paths())
        return mapping(apply_edits(stored, [edit for edit in edits if not edit.is_removal]))


def _is_about(fields: _Droppable, refusal: Refusal) -> bool:
    return refusal.by in _TEAM_RULES and bool(re.search(fields.topic, f"{refusal.name} {refusal.text}", re.IGNORECASE))
