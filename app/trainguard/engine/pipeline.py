"""From the policy in force and what rules report to findings: compare, locate, silence, drop, set the severity."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath
from trainguard.engine.verdicts import Failure, Verdict
from trainguard.engine.walk import MAX_PROBLEMS, problems_of, rules_that_fire
from trainguard.findings import Finding, Location, Problem, Severity
from trainguard.kube.views import Metadata
from trainguard.policy import Policy
from trainguard.queries.base import Get, Steps
from trainguard.queries.kinds import NAMESPACES, Namespace
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBSET
from trainguard.resources.submissions import Submission, WrittenObject
from trainguard.rules.registry import Rule, Target
from trainguard.rules.shape import OBJECT_TOO_LARGE
from trainguard.workloads.base import Workload
from trainguard.workloads.trainjobs import ResolvedTrainJob

IGNORE_ANNOTATION = "trainguard/ignore"
# Anyone can write that a JobSet is a TrainJob's, which was judged already.
_BINDING_ANY_OWNER = ("max-gpus", "max-pods", "allowed-registries")


def is_left_alone(submission: Submission, policy: Policy) -> bool:
    return submission.is_untouched or policy.is_exempt(submission.namespace)


def policies_in_force(
    submission: Submission, policy: Policy, has_cluster: bool, afresh: bool = False
) -> Steps[list[Policy]]:
    """One, unless a cluster cannot give the labels that decide it. With no cluster the top level stands in."""
    namespace = submission.namespace
    if policy.needs_labels(namespace):
        query: Get[Namespace] = Get(NAMESPACES, "", namespace, afresh)
        if isinstance(answer := (yield [query]).get(query), Namespace):
            return [policy.in_namespace(namespace, answer.labels)]
        if has_cluster:
            return policy.possible_in(namespace)
    return [policy.in_namespace(namespace, None)]


class Subject(NamedTuple):
    """What one group of rules looks at."""

    target: Target
    context: Context[Any]


class _Report(NamedTuple):
    rule: Rule
    # Where the rule found it. For a TrainJob that may be in its runtime, while the finding is at its own field.
    problem: Problem
    finding: Finding
    # Whether it denies unless a team says otherwise.
    is_fatal: bool


def silenced_by(*owners: Metadata) -> set[str]:
    """The rules whose warnings these objects' annotations name. They cannot lift a denial."""
    return {name for owner in owners for name in (owner.annotation(IGNORE_ANNOTATION) or "").replace(",", " ").split()}


def judge(subjects: Sequence[Subject], has_cluster: bool, unconfirmed: Collection[str] = ()) -> Verdict:
    """`unconfirmed` names rules whose results may be stale. Audit mode is left to the caller."""
    verdict, reports = Verdict(), []
    for target, context in subjects:
        is_owned = target is JOBSET and context.resource.belongs_to_trainjob
        for rule in rules_that_fire(target, context, has_cluster):
            severity = context.policy.severity(rule.id, rule.severity)
            if rule.id == OBJECT_TOO_LARGE and severity is Severity.IGNORE:
                severity = Severity.WARN  # no other rule can run on such an object, and that must not pass in silence
            if severity is Severity.IGNORE or (is_owned and rule.id not in _BINDING_ANY_OWNER):
                continue
            may_deny = _may_deny(rule, target, context) and rule.id not in unconfirmed
            try:
                problems = problems_of(rule, context)
                verdict.is_partial |= len(problems) == MAX_PROBLEMS
                for problem, located in _located(rule, _new(rule, problems, context), context):
                    reports.append(_report(rule, problem, located, severity, may_deny))
            except Exception as error:
                verdict.failures.append(Failure(rule.id, error))
                if severity is Severity.DENY and may_deny and not rule.queries:
                    message = "could not be checked, because of a bug in this rule; tell your platform team"
                    verdict.findings.append(Finding(rule.id, severity, ("spec",), message))
    if reports:
        reports.sort(key=lambda report: (report.rule.queries is not None, report.rule.is_fallback))
        silenced = silenced_by(*_annotated(subjects))
        reports = [r for r in reports if r.finding.severity is Severity.DENY or r.rule.id not in silenced]
        verdict.findings += [report.finding for report in _not_superseded(reports, subjects[0].context.policy)]
    return verdict


def _may_deny(rule: Rule, target: Target, context: Context[Any]) -> bool:
    """A stored job has passed, so today's runtime or cluster is no ground for denying its update."""
    return context.old is None or rule.judges_updates or not (rule.queries or target is ResolvedTrainJob)


def _new(rule: Rule, problems: list[Problem], context: Context[Any]) -> list[Problem]:
    """Drop each fault that is no worse than one that the stored object has in the same role or container."""
    if rule.judges_updates:
        return problems
    problems = [problem for problem in problems if not _is_about_a_default(problem, context)]
    if context.stored is None or rule.queries:
        return problems
    stored = problems_of(rule, context.stored)
    worst = {problem.location.owners: _weight(problem) for problem in sorted(stored, key=_weight)}
    # If the list was cut short, any of the new ones may be among those not seen.
    unseen = max(worst.values()) if len(stored) == MAX_PROBLEMS else ()
    return [problem for problem in problems if _weight(problem) > worst.get(problem.location.owners, unseen)]


def _weight(problem: Problem) -> tuple[int, ...]:
    return problem.is_proven, problem.harm


def _is_about_a_default(problem: Problem, context: Context[Any]) -> bool:
    """Users are not told off for a value that the platform's own configuration wrote."""
    job, defaults = context.resource, context.policy.run_policy
    match problem.location.path:
        case ("spec", "runPolicy", str(name)) if name in defaults and isinstance(job, Job):
            return job.run_policy.termination_fields()[name] == defaults[name]
    return False


def _located(rule: Rule, problems: list[Problem], context: Context[Any]) -> Iterator[tuple[Problem, Problem]]:
    """Each problem, and the same at the submitted object's own field that is behind it."""
    if not isinstance(context.resource, ResolvedTrainJob):
        yield from zip(problems, problems, strict=True)
        return
    bare = Context(context.policy, context.namespace, context.resource.without_settings())
    workload, inherited = context.workload, set()
    if not rule.queries and any(workload.origin(p.location.path).field != p.location.path for p in problems):
        inherited = {(problem.location.owners, problem.message) for problem in problems_of(rule, bare)}
    for problem in problems:
        path, owners = problem.location
        origin = (bare.workload if (owners, problem.message) in inherited else workload).origin(path)
        message, redacted = (text and origin.where + text for text in (problem.message, problem.redacted))
        location, fix = Location(origin.path, owners), _own_fix(workload, problem.fix)
        yield problem, problem._replace(location=location, message=message, redacted=redacted, fix=fix)


def _own_fix(workload: Workload, fix: Sequence[Edit]) -> tuple[Edit, ...]:
    """The fix in the submitted object's own fields, or none if a part of it lies elsewhere."""
    edits = []
    for edit in fix:
        path, source = workload.origin(edit.path).field, edit.moved_from and workload.origin(edit.moved_from).field
        if path is None or (edit.moved_from and source is None):
            return ()
        edits.append(edit._replace(path=path, moved_from=source))
    return tuple(edits)


def _report(rule: Rule, problem: Problem, located: Problem, severity: Severity, may_deny: bool) -> _Report:
    cannot_work = rule.severity is Severity.DENY and problem.is_proven
    level = severity if may_deny and problem.is_proven else Severity.WARN
    is_safe = cannot_work if problem.fix_is_safe is None else problem.fix_is_safe
    path, owners = located.location
    finding = Finding(rule.id, level, path, located.message, located.fix, located.redacted, is_safe, owners)
    return _Report(rule, problem, finding, cannot_work and may_deny)


def _annotated(subjects: Sequence[Subject]) -> Iterator[Metadata]:
    """What a runtime's author has silenced is not put to each of its users."""
    for _, context in subjects:
        if isinstance(context.resource, ResolvedTrainJob):
            yield context.resource.runtime.metadata
        elif not isinstance(context.resource, WrittenObject):
            yield context.resource.metadata


def _not_superseded(reports: list[_Report], policy: Policy) -> Iterator[_Report]:
    """Each fault is told once. A warning does not stand in for a denial, unless the team has lowered its rule."""
    # Each with whether what stands there is strong enough for a denial.
    within: dict[tuple[str, FieldPath], bool] = defaultdict(bool)
    exactly: dict[FieldPath, bool] = defaultdict(bool)
    denied: set[FieldPath] = set()
    for rule, problem, finding, is_fatal in reports:
        is_strong = is_fatal or rule.id in policy.severities
        for path in {problem.location.path, finding.path}:
            enclosing = [path[:end] for end in range(len(path) + 1)]
            for key in product(rule.supersedes, enclosing):
                within[key] |= is_strong
            if not rule.is_fallback:
                exactly[path] |= is_strong
                denied.update(enclosing if is_fatal else ())
    for report in reports:
        rule, problem, _, is_fatal = report
        path = problem.location.path
        extent = path if problem.extent is None else problem.extent
        others = [within.get((rule.id, extent))]
        if rule.is_fallback:
            others += [True if extent in denied else None, *map(exactly.get, (path, *problem.also_at))]
        if not any(is_strong or (is_strong is not None and not is_fatal) for is_strong in others):
            yield report


def softened(verdict: Verdict) -> Verdict:
    """For audit mode: each denial becomes a warning."""
    if not (denials := verdict.denials):
        return verdict
    return replace(verdict, findings=[*map(_softened, denials), *verdict.warnings], would_deny=True)


def _softened(denial: Finding) -> Finding:
    message, redacted = (text and f"would be denied: {text}" for text in (denial.message, denial.redacted))
    return replace(denial, severity=Severity.WARN, message=message, redacted=redacted, would_deny=True)
