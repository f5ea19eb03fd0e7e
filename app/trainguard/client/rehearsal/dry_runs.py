"""Rehearsing one pod: as many dry runs as it takes to see past refusals that only warn."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from trainguard.client.api import Client, ClusterError, Response, can_be_a_name, mapping
from trainguard.client.rehearsal import containers
from trainguard.client.rehearsal.refusals import refusal_in, warnings_in
from trainguard.edits import Edit, apply_edits
from trainguard.kube.pods import Raw
from trainguard.queries.dry_run import DryRun, Refusal, Rehearsal, RejectedBy, StatusCause

# The guard refuses even a dry run of a pod with this annotation, which is how it is tested.
PROBE_ANNOTATION = "trainguard/probe"
_MAX_AT_ONCE = 16
# The source is cancelled at the deadline, and what it has learnt by then would be lost.
_TIME_TO_RETURN = 0.05
_TEAM_RULES = (RejectedBy.POLICY, RejectedBy.WEBHOOK)


class _Droppable(NamedTuple):
    fields: tuple[str, ...]
    # A team's rule whose refusal has this in its text may be refusing only that the fields are gone.
    topic: str


# These come before all else, and only warn.
_DROPPABLE: Mapping[RejectedBy, _Droppable] = {
    RejectedBy.SERVICE_ACCOUNT: _Droppable(("serviceAccountName", "serviceAccount"), "service.?account"),
    RejectedBy.PRIORITY_CLASS: _Droppable(("priorityClassName", "priority", "preemptionPolicy"), "priority"),
    RejectedBy.RUNTIME_CLASS: _Droppable(("runtimeClassName", "overhead"), "runtime.?class"),
}


async def dry_run(api: Client, namespace: str, pod: Raw, deadline: float, field_validation: str = "Warn") -> Response:
    """The one place from which a pod is sent."""
    path = f"/api/v1/namespaces/{quote(namespace, safe='')}/pods"
    query = {"dryRun": "All", "fieldValidation": field_validation}
    return await api.send("POST", path, deadline, query=query, body=pod, pool="rehearsals")


class Rehearser:
    def __init__(self, api: Client, field_validation: str) -> None:
        self._api = api
        self._field_validation = field_validation
        self._turns = asyncio.Semaphore(_MAX_AT_ONCE)

    async def rehearse(self, question: DryRun, deadline: float) -> Rehearsal | None:
        if not can_be_a_name(question.namespace):
            return None
        async with self._turns:
            return await _Attempts(self._api, self._field_validation, question, deadline - _TIME_TO_RETURN).run()


class _Outcome(NamedTuple):
    sent: Raw
    stored: Raw | None
    refusal: Refusal | None
    warnings: tuple[StatusCause, ...]

    @property
    def refuser(self) -> RejectedBy | None:
        return self.refusal.by if self.refusal else None


class _Attempts:
    def __init__(self, api: Client, field_validation: str, question: DryRun, deadline: float) -> None:
        self._api = api
        self._field_validation = field_validation
        self._question = question
        self._deadline = deadline
        self._pod: Raw = msgspec.json.decode(question.pod)
        self._dropped = {RejectedBy.SERVICE_ACCOUNT} if question.makes_own_account else set()
        self._refusals: list[Refusal] = []

    async def run(self) -> Rehearsal:
        try:
            outcome = await self._past_warnings()
        except ClusterError:
            if not self._refusals:
                raise
            return Rehearsal(refusals=tuple(self._refusals))
        is_whole = RejectedBy.RUNTIME_CLASS not in self._dropped  # a RuntimeClass adds tolerations and selectors
        if outcome.refusal and self._question.variant:
            outcome, is_whole = await self._against_variant(outcome, msgspec.json.decode(self._question.variant)), False
        outcome = await self._located(outcome)
        stored = self._restored(outcome.stored) if outcome.stored and is_whole else None
        refusals = (*self._refusals, *filter(None, [outcome.refusal]))
        return Rehearsal(stored, tuple(filter(self._is_about_the_pod, refusals)), outcome.warnings)

    async def _past_warnings(self) -> _Outcome:
        while True:
            outcome = await self._try(self._pod)
            refusal = outcome.refusal
            if refusal is None or refusal.by not in _DROPPABLE:
                return outcome
            # A new namespace gets its default account in a moment.
            if refusal.by in self._dropped or (refusal.by, refusal.name) == (RejectedBy.SERVICE_ACCOUNT, "default"):
                return outcome._replace(refusal=None)
            self._refusals.append(refusal)
            self._dropped.add(refusal.by)

    async def _against_variant(self, outcome: _Outcome, variant: Raw) -> _Outcome:
        """Only what refuses both forms of the pod is certain."""
        other = _Outcome(variant, None, None, ())
        with suppress(ClusterError):
            other = await self._try(variant)
        if other.refuser is not outcome.refuser and (refusal := (await self._located(outcome)).refusal):
            self._refusals.append(refusal._replace(is_inferred=True))
        return other

    async def _try(self, pod: Raw) -> _Outcome:
        """The pod's owner is not stored yet. Kueue's webhook refuses a pod whose owner it cannot read, and some
        policies refuse a pod that has none, so the owner is named only if leaving it out is refused."""
        dropped = [Edit(("spec", field)) for refuser in self._dropped for field in _DROPPABLE[refuser].fields]
        owned = apply_edits(pod, [*dropped, Edit(("metadata", "annotations", PROBE_ANNOTATION))])
        outcome = await self._send(apply_edits(owned, [Edit(("metadata", "ownerReferences"))]))
        if outcome.refuser in _TEAM_RULES:
            with suppress(ClusterError):
                second = await self._send(owned)
                return outcome if second.refuser in _TEAM_RULES else second
        return outcome

    async def _send(self, pod: Raw) -> _Outcome:
        response = await dry_run(self._api, self._question.namespace, pod, self._deadline, self._field_validation)
        if not response.ok:
            return _Outcome(pod, None, refusal_in(response), warnings_in(response))
        stored = mapping(response.json())
        if not mapping(stored.get("spec")):
            raise ClusterError("the API server's answer to a dry run was no pod")
        return _Outcome(pod, stored, None, warnings_in(response))

    async def _located(self, outcome: _Outcome) -> _Outcome:
        """With paths into the pod that was sent."""
        refusal = outcome.refusal
        if not any(map(containers.is_about_a_container, (*outcome.warnings, *(refusal.causes if refusal else ())))):
            return outcome
        positions: containers.Positions = {}
        if outcome.stored:
            positions = containers.positions_by_name(outcome.sent, outcome.stored)
        else:
            with suppress(ClusterError):
                marks = (await self._send(containers.marked(outcome.sent))).refusal
                positions = containers.positions_by_mark(marks.causes if marks else ())
        if refusal:
            refusal = refusal._replace(causes=tuple(containers.as_sent(c, positions) for c in refusal.causes))
        warnings = tuple(containers.as_sent(warning, positions) for warning in outcome.warnings)
        return outcome._replace(refusal=refusal, warnings=warnings)

    def _restored(self, stored: Raw) -> Raw:
        """With the dropped fields back, since a quota's scope may go by the priority class."""
        spec = self._pod["spec"]
        fields = (field for refuser in self._dropped for field in _DROPPABLE[refuser].fields)
        return stored | {"spec": stored["spec"] | {field: spec[field] for field in fields if field in spec}}

    def _is_about_the_pod(self, refusal: Refusal) -> bool:
        """Rather than about a field that was dropped from it."""
        if refusal.by not in (*_TEAM_RULES, RejectedBy.UNKNOWN):
            return True
        text = f"{refusal.name} {refusal.text}"
        return not any(re.search(_DROPPABLE[refuser].topic, text, re.IGNORECASE) for refuser in self._dropped)
