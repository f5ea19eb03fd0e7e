"""A server's use of its cluster: answers to the engine's queries, within one review's time and memory, and Events."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from time import monotonic
from typing import Any
from urllib.parse import parse_qs

import msgspec
from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from trainguard.client import guard, informer
from trainguard.client.api import Client, ClusterError
from trainguard.client.dry_run import Rehearser
from trainguard.client.events import OUTCOMES, Admitted, EventQueue, revision_of
from trainguard.client.readers import FORBIDDEN, CachedReader, answer
from trainguard.edits import Edit, apply_edits
from trainguard.engine import Verdict, mutate
from trainguard.engine.pipeline import silenced_by
from trainguard.findings import Finding, Severity
from trainguard.kube.views import count_values
from trainguard.logs import describe, log
from trainguard.mutations import STRIP_ZERO_REPLICAS
from trainguard.policy import Policy
from trainguard.queries.base import Answers, Get, List, Query
from trainguard.queries.dry_run import DryRun, Rehearsal
from trainguard.queries.kinds import NAMESPACES
from trainguard.resources.jobs import Job, removed_keys
from trainguard.resources.references import Unread
from trainguard.resources.submissions import Submission, read_submission
from trainguard.text import quote, whole_number
from trainguard.webhook import reporting
from trainguard.webhook.answers import Told
from trainguard.webhook.body import Budget

_USUAL_WAIT_SECONDS = 2
_MAX_TIMEOUT_SECONDS = 30
_QUIET_SECONDS = 60
# What a decoded review holds at most, for each byte and each value of its body.
_BYTES_PER_BYTE, _BYTES_PER_VALUE = 4, 250
# Small reviews have a budget of their own, so that they never stand in line behind large ones.
_SMALL_REVIEW_BYTES = 2**20
_BUDGET_BYTES = 64 * 2**20


class ClusterSources(Collector):
    def __init__(self, client: Client, namespace: str, policy: Callable[[], Policy]) -> None:
        """The guard is probed from Trainguard's own `namespace`."""
        self._reader = CachedReader(client)
        self._guard, self._rehearser = guard.Guard(client, namespace), Rehearser(client, field_validation="Warn")
        self._policy = policy
        self._rehearsals = dict.fromkeys(("passed", "refused", "unanswered"), 0)
        REGISTRY.register(self)
        for source in ("rehearsal", *(kind.plural for kind in self._reader.informers)):
            reporting.errors(source)
        self._small_reviews, self._large_reviews = Budget(_BUDGET_BYTES), Budget(_BUDGET_BYTES)
        self._quiet_until: dict[str, float] = {}

    async def run(self) -> None:
        await asyncio.gather(self._reader.run(), self._guard.run())

    def deadline(self, query: bytes) -> float:
        """For all the queries of a review that has just arrived."""
        return asyncio.get_running_loop().time() + _wait_seconds(query)

    async def make_room(self, body: bytes) -> None:
        """A review stays decoded while it waits for answers. Those ahead of it in line have earlier deadlines."""
        size = len(body) * _BYTES_PER_BYTE + count_values(body) * _BYTES_PER_VALUE
        await (self._small_reviews if size <= _SMALL_REVIEW_BYTES else self._large_reviews).take(size)

    async def answer(self, queries: Sequence[Query[Any]], deadline: float, uid: str) -> Answers:
        answers = await answer(queries, self._ask, deadline, explain=lambda error: error.summary)
        for query, found in answers.items():
            if isinstance(found, Unread):
                self._report(query, found.reason, uid)
        return answers

    def _ask(self, query: Get[Any] | List[Any] | DryRun, deadline: float) -> object:
        if isinstance(query, DryRun):
            return self._rehearse(query, deadline) if self._policy().rehearse else None
        if isinstance(query, Get) and query.kind is NAMESPACES and self._policy().needs_labels(query.name):
            return self._reader.read_labels(query, deadline)
        return self._reader.read(query, deadline)

    async def _rehearse(self, query: DryRun, deadline: float) -> Rehearsal | None:
        if not await self._guard.works():
            return None
        rehearsal = None
        try:
            rehearsal = await self._rehearser.rehearse(query, deadline)
        except ClusterError as error:
            if error.status == 403:
                self._guard.probe_soon()
            raise
        finally:
            self._rehearsals["unanswered" if rehearsal is None else "refused" if rehearsal.refusals else "passed"] += 1
        return rehearsal

    def collect(self) -> Iterator[Metric]:
        """In the metrics' own thread."""
        states = GaugeMetricFamily(
            "trainguard_watch_state", "1 for the state that a watch is in.", labels=["source", "state"]
        )
        objects = GaugeMetricFamily("trainguard_watch_objects", "Objects of which a record is kept.", labels=["source"])
        versions = GaugeMetricFamily(
            "trainguard_watch_resource_version", "The last resourceVersion that a watch has seen.", labels=["source"]
        )
        lists = CounterMetricFamily(
            "trainguard_watch_lists", "Complete lists: one at the start, and one after each break.", labels=["source"]
        )
        for kind, watch in self._reader.informers.items():
            for state in informer.State:
                states.add_metric([kind.plural, state], watch.state is state)
            objects.add_metric([kind.plural], sum(map(len, list(watch.records.values()))))
            versions.add_metric([kind.plural], whole_number(watch.version) or 0)
            lists.add_metric([kind.plural], watch.lists)
        rehearsals = CounterMetricFamily("trainguard_rehearsals", "Pods rehearsed.", labels=["outcome"])
        for outcome, count in self._rehearsals.items():
            rehearsals.add_metric([outcome], count)
        yield from (states, objects, versions, lists, rehearsals)
        known = self._guard.known_state
        yield GaugeMetricFamily(
            "trainguard_rehearsal_right", "1 if the server may create pods.", known is not guard.State.NO_RIGHT
        )
        yield GaugeMetricFamily(
            "trainguard_rehearsal_guarded",
            "1 if a policy was last seen to keep that right to dry runs.",
            known is guard.State.GUARDED,
        )

    def _report(self, query: Query[Any], reason: str, uid: str) -> None:
        """Each failure is counted. A source that every review asks, or that is forbidden, is logged once a minute."""
        reporting.errors(query.source).inc()
        if query.source != "read" or reason == FORBIDDEN.reason:
            if monotonic() < self._quiet_until.get(query.source, 0):
                return
            self._quiet_until[query.source] = monotonic() + _QUIET_SECONDS
        kind = {"kind": query.kind.name} if isinstance(query, Get) and query.source == "read" else {}
        log("error", f"{query.source}-failed", uid=uid, **kind, error=reason)


@lru_cache(16)
def _wait_seconds(query: bytes) -> float:
    """The API server says how long it waits. That is rounded up to a second, and a burst of answers takes time."""
    timeout = whole_number(parse_qs(query.decode("latin-1")).get("timeout", [""])[0].removesuffix("s")) or 0
    if timeout <= 0:
        return _USUAL_WAIT_SECONDS
    return min(max(_USUAL_WAIT_SECONDS, 0.2 * min(timeout, _MAX_TIMEOUT_SECONDS)), 0.4 * timeout)


class Events:
    """All come from /validate. On a create /mutate sees no uid, without which `kubectl describe` would not show them,
    and it cannot know whether the object will be denied."""

    def __init__(self, client: Client) -> None:
        self.queue = EventQueue(client, lambda outcome, count: reporting.events(outcome).inc(count))
        for outcome in OUTCOMES:
            reporting.events(outcome)

    def record(self, submission: Submission, told: Told) -> None:
        """All the work is done after the answer has been sent."""
        asyncio.get_running_loop().call_soon(self._record, submission, told)

    def _record(self, submission: Submission, told: Told) -> None:
        try:
            mutations = Told("mutate", _mutations_warnings(submission, told.verdict.policy))
            warnings = mutations.shown_warnings + told.shown_warnings
            kind, name = submission.kind, submission.new.metadata.name
            # A review that was typed by hand has no uid.
            if warnings and kind and name and (revision := revision_of(submission.source)).uid:
                self.queue.add(
                    Admitted(kind, submission.namespace if kind.namespaced else "", name, revision), warnings
                )
        except Exception as error:
            reporting.report_error("events", error=describe(error))


def _mutations_warnings(submission: Submission, policy: Policy | None) -> Verdict:
    """Another replica may have given them. Audit mode changed nothing, and otherwise the job shows what was done."""
    job = submission.new
    if policy and policy.audit:
        return mutate(submission, policy).verdict
    if not (policy and isinstance(job, Job)):
        return Verdict()
    return Verdict([*_removed_roles(job, submission.old), *_pods_that_stay(job, submission, policy)])


def _removed_roles(job: Job, old: object) -> Iterator[Finding]:
    earlier = removed_keys(old) if isinstance(old, Job) else []
    for key in removed_keys(job):
        if key not in earlier and STRIP_ZERO_REPLICAS.id not in silenced_by(job.metadata):
            message = f"removed the role {quote(key)}, which has 0 replicas; leave it out"
            yield Finding(STRIP_ZERO_REPLICAS.id, Severity.WARN, job.roles_at().path, message)


def _pods_that_stay(job: Job, submission: Submission, policy: Policy) -> list[Finding]:
    has_no_ttl = job.run_policy.ttl_seconds_after_finished is None
    if submission.old or not (has_no_ttl and any(map(job.count, job.kind.never_exit))):
        return []
    # The managed fields name only what the author wrote.
    if b'"f:cleanPodPolicy"' in (source := bytes(submission.source)):
        return []
    removals = [Edit(("spec", "cleanPodPolicy")), Edit(("spec", "runPolicy", "cleanPodPolicy"))]
    written = msgspec.json.encode(apply_edits(msgspec.json.decode(source), removals))
    return mutate(read_submission(job.kind, written, None, submission.namespace), policy).verdict.findings
