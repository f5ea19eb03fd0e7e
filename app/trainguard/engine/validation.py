"""The rules' verdict on a submission, and the queries that it takes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trainguard.context import Context
from trainguard.engine.mutation import mutated_under
from trainguard.engine.pipeline import Subject, is_left_alone, judge, policies_in_force, softened
from trainguard.engine.verdicts import Verdict
from trainguard.kube.views import TooLargeError
from trainguard.policy import Policy
from trainguard.queries.base import Fetch, Get, List, Query, Readable, Results, Steps, run_with
from trainguard.resources.jobs import Scale
from trainguard.resources.kinds import JOBSET
from trainguard.resources.references import NO_CLUSTER, Unread
from trainguard.resources.submissions import Referenced, Submission, Unreadable, WrittenObject, read_referenced
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, IGNORE, rules_by_queries
from trainguard.rules.shape import WRONG_TYPE
from trainguard.workloads import resolve
from trainguard.workloads.trainjobs import ResolvedTrainJob


def validate(submission: Submission, policy: Policy, fetch: Fetch = NO_CLUSTER) -> Verdict:
    return run_with(validating(submission, policy, fetch is not NO_CLUSTER), fetch)


def validating(
    submission: Submission, policy: Policy, has_cluster: bool, written: WrittenObject | None = None
) -> Steps[Verdict]:
    """With no cluster it asks only for a referenced object and a namespace's labels.

    `written` is the object as a file has it, if no API server has seen it. Its fields are then checked too.
    """
    if is_left_alone(submission, policy):
        return Verdict()
    results = Results()
    policies = yield from policies_in_force(submission, policy, has_cluster)
    verdicts = yield from _under_each(policies, submission, has_cluster, written, results)
    if has_cluster and policy.needs_labels(submission.namespace) and any(verdict.denials for verdict in verdicts):
        # The labels came from a watch, which may lag.
        current = yield from policies_in_force(submission, policy, has_cluster, afresh=True)
        if current != policies:
            verdicts = yield from _under_each(current, submission, has_cluster, written, results)
    if len(verdicts) == 1:
        return verdicts[0]
    mildest = min(verdicts, key=lambda verdict: (len(verdict.denials), len(verdict.findings)))
    return replace(mildest, is_undecided=not mildest.denials and any(verdict.denials for verdict in verdicts))


def _under_each(
    policies: Sequence[Policy],
    submission: Submission,
    has_cluster: bool,
    written: WrittenObject | None,
    results: Results,
) -> Steps[list[Verdict]]:
    verdicts = []
    for policy in policies:
        referenced = yield from reading_referenced(submission, policy, results)
        subjects = _subjects(submission, policy, referenced, written, results)
        if has_cluster:
            verdict = yield from _with_cluster(subjects, results)
            # What is derived may refer to its context, and would keep the whole review for the collector.
            _forget(subjects)
        else:
            verdict = judge(subjects, has_cluster)
        verdict.policy = policy
        verdicts.append(softened(verdict) if policy.audit else verdict)
    return verdicts


def reading_referenced(submission: Submission, policy: Policy, results: Results) -> Steps[Referenced | None]:
    """A TrainJob's runtime, or the job of a write to /scale."""
    new = submission.new
    if not isinstance(new, TrainJob | Scale) or (reference := new.reference) is None:
        return None
    # A stored count above zero proves that the role exists, so only a limit needs the job.
    if isinstance(new, Scale) and new.old_replicas > 0 and not (policy.limits_size and new.replicas > new.old_replicas):
        return None
    query: Get[bytes] = Get(*reference)
    yield from results.ask([query])
    return read_referenced(reference, results.answers[query])


def _subjects(
    submission: Submission,
    policy: Policy,
    referenced: Referenced | None,
    written: WrittenObject | None,
    results: Results,
) -> list[Subject]:
    new, namespace, wrong_types = submission.new, submission.namespace, submission.wrong_types
    subjects = []
    if wrong_types or isinstance(new, Unreadable):
        unreadable = Unreadable(new.metadata, wrong_types, new.excess if isinstance(new, Unreadable) else "")
        stored = submission.old if isinstance(submission.old, Unreadable) else None
        subjects.append(Subject(Unreadable, Context(policy, namespace, unreadable, stored)))
    # What is left out of the object would be reported as missing, so the rest waits unless the fault is let through.
    is_whole = all(problem.fix for problem in wrong_types) or policy.severity(WRONG_TYPE, DENY) is not DENY
    if is_whole and not isinstance(new, Unreadable):
        old = None if isinstance(submission.old, Unreadable) else submission.old
        if policy.audit or wrong_types:
            # Judge what the mutations would have left, not the roles that they would have removed.
            new = mutated_under(submission, policy).remainder or new
        try:
            resolved, old_resolved = resolve(new, referenced), old and resolve(old, referenced)
        except TooLargeError:
            resolved, old_resolved, referenced = new, old, Unread("its settings are copied to too many steps")
        target = Scale if isinstance(new, Scale) else submission.kind or Unreadable
        subjects.append(Subject(target, Context(policy, namespace, new, old, referenced, results)))
        if resolved is not new:
            subjects.append(
                Subject(ResolvedTrainJob, Context(policy, namespace, resolved, old_resolved, referenced, results))
            )
    if written and not isinstance(new, Unreadable):
        subjects.append(Subject(WrittenObject, Context(policy, namespace, written)))
    return subjects


def _with_cluster(subjects: Sequence[Subject], results: Results) -> Steps[Verdict]:
    # A result may raise more queries.
    while (yield from results.ask(_queries(subjects))):
        _forget(subjects)
    verdict = judge(subjects, has_cluster=True)
    denying = {finding.rule for finding in verdict.denials}
    watched = {name: _watched(_queries(subjects, name), results) for name in denying}
    if not (afresh := {query: replace(query, afresh=True) for queries in watched.values() for query in queries}):
        return verdict
    # A watch may lag, so what a denial rests on is read again.
    yield from results.ask(afresh.values())
    confirmed = {query: results.answers[fresh] for query, fresh in afresh.items() if results.knows(fresh)}
    results.answers.update(confirmed.items())
    _forget(subjects)
    return judge(subjects, True, [name for name, queries in watched.items() if not confirmed.keys() >= set(queries)])


def _queries(subjects: Sequence[Subject], rule_id: str | None = None) -> list[Query[Any]]:
    """Those of one rule, or of all that are on."""
    queries: list[Query[Any]] = []
    for target, context in subjects:
        if target is JOBSET and context.resource.belongs_to_trainjob:
            continue
        for ask, rules in rules_by_queries(target).items():
            if any(rule_id in (None, r.id) and context.policy.severity(r.id, r.severity) is not IGNORE for r in rules):
                with suppress(Exception):  # the rule meets the same bug, which is then reported
                    queries += ask(context)
    return queries


def _watched(queries: Sequence[Query[Any]], results: Results) -> list[Get[Any] | List[Any]]:
    reads = (query for query in queries if isinstance(query, Get | List) and results.knows(query))
    return [query for query in reads if isinstance(query.kind, Readable) and query.kind.is_watched]


def _forget(subjects: Sequence[Subject]) -> None:
    for subject in subjects:
        subject.context.forget_derived()
