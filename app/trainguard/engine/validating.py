"""Running the rules."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from trainguard.engine.mutating import mutate
from trainguard.engine.verdicts import Failure, Verdict, without_silenced
from trainguard.findings import Finding, Problem, Severity
from trainguard.policy import Policy
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import LAUNCH, UNREADABLE, Kind
from trainguard.resources.launches import Launch
from trainguard.resources.references import NO_CLUSTER, Fetched, NotFound, Reference, Unread
from trainguard.resources.runtimes import Runtime
from trainguard.resources.scales import Scale
from trainguard.resources.submissions import Resource, Submission, Unreadable, read_resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules import Rule, rules_for

# A rule stops here, so that an object with very many faults costs little more than a sound one.
MOST_PROBLEMS = 1_000


class Subject(NamedTuple):
    """What one set of rules looks at."""

    kind: Kind
    new: Resource
    old: Resource | None = None
    may_deny: bool = True


def validate(submission: Submission, policy: Policy, fetched: Fetched = NO_CLUSTER) -> Verdict:
    """`fetched` is what came of looking for `submission.reference`."""
    verdict = Verdict()
    if submission.is_untouched or submission.namespace in policy.exempt_namespaces:
        return verdict
    for subject in subjects_of(submission, policy, fetched):
        _judge(subject, policy, verdict)
        if isinstance(subject.new, Launch):
            # What a runtime's author has silenced is not put to each of its users.
            verdict.findings = without_silenced(verdict.findings, subject.new.runtime.metadata)

    verdict.findings = without_silenced(verdict.findings, submission.new.metadata)
    if policy.audit and (denials := verdict.denials):
        verdict.would_deny = True
        softened = [Finding(f.rule, Severity.WARN, f.path, f"would be denied: {f.message}") for f in denials]
        verdict.findings = softened + verdict.warnings
    return verdict


def subjects_of(submission: Submission, policy: Policy, fetched: Fetched) -> Iterator[Subject]:
    new, old, reference = submission.new, submission.old, submission.reference
    if isinstance(new, Unreadable):
        yield Subject(UNREADABLE, new, old if isinstance(old, Unreadable) else None)
        return
    old = None if isinstance(old, Unreadable) else old
    referenced = _read_referenced(reference, fetched) if reference else None
    if policy.audit:
        # Judge what enforcing would have judged, not the roles that it would have removed.
        new = mutate(submission, policy).remainder or new
    if isinstance(new, Scale) and not isinstance(referenced, Runtime):
        new.job = referenced
    if isinstance(new, TrainJob) and isinstance(referenced, NotFound | Unread):
        new.absence = referenced
    yield Subject(submission.kind, new, old)
    if isinstance(new, TrainJob) and isinstance(referenced, Runtime):
        # A stored TrainJob runs from a snapshot, so today's runtime is no ground for a denial.
        old_launch = Launch(old, referenced) if isinstance(old, TrainJob) else None
        yield Subject(LAUNCH, Launch(new, referenced), old_launch, may_deny=old is None)


def _read_referenced(reference: Reference, fetched: Fetched) -> Job | Runtime | NotFound | Unread:
    if not isinstance(fetched, bytes):
        return fetched
    with suppress(ValueError, RecursionError):  # a proxy's error page, say
        resource, wrong_types = read_resource(reference.kind, fetched, reference.namespace)
        if isinstance(resource, Job | Runtime) and not wrong_types:
            return resource
    return Unread("it is malformed")


@lru_cache(maxsize=64)
def _active_rules(kind: Kind, policy: Policy) -> list[tuple[Callable[[Any], Iterator[Problem]], Rule, Severity]]:
    rules = [(rule.check, rule, policy.severities.get(rule.id, rule.severity)) for rule in rules_for(kind)]
    return [entry for entry in rules if entry[2] is not Severity.IGNORE]


def _judge(subject: Subject, policy: Policy, verdict: Verdict) -> None:
    new = subject.new
    for check, rule, severity in _active_rules(subject.kind, policy):
        try:
            # Nearly every rule finds nothing, and then this loop is all that it costs.
            for first in (problems := check(new)):
                found = [first, *islice(problems, MOST_PROBLEMS - 1)]
                verdict.is_partial |= len(found) == MOST_PROBLEMS
                verdict.findings += _findings(rule, severity, found, subject, policy)
                break
        except Exception as error:
            verdict.failures.append(Failure(rule.id, error))
            if severity is Severity.DENY and subject.may_deny:
                message = "could not be checked, because of a bug in this rule; tell your platform team"
                verdict.findings.append(Finding(rule.id, severity, ("spec",), message))


def _findings(
    rule: Rule, severity: Severity, problems: list[Problem], subject: Subject, policy: Policy
) -> Iterator[Finding]:
    for problem in _not_stored(rule, problems, subject.old) if subject.old else problems:
        if _is_about_a_default(problem, subject.new, policy):
            continue
        place, message, _ = subject.new.blame(problem) if isinstance(subject.new, Launch) else problem
        denies = severity is Severity.DENY and subject.may_deny and not problem.only_warns
        yield Finding(rule.id, Severity.DENY if denies else Severity.WARN, place.path, message)


def _not_stored(rule: Rule, problems: list[Problem], old: Resource) -> list[Problem]:
    """Drop the faults that the stored object already has. A mere warning does not excuse a denial."""
    stored = list(islice(rule.check(old), MOST_PROBLEMS))
    if len(stored) == MOST_PROBLEMS:
        return []  # any of them may be among those not seen
    known = {problem.place.owners for problem in stored}
    certain = {problem.place.owners for problem in stored if not problem.only_warns}
    return [p for p in problems if p.place.owners not in (known if p.only_warns else certain)]


def _is_about_a_default(problem: Problem, job: Resource, policy: Policy) -> bool:
    """Users are not told off for a value that the platform's own configuration wrote."""
    match problem.place.path:
        case ("spec", "runPolicy", str(name)) if name in policy.run_policy and isinstance(job, Job):
            return job.run_policy.termination_fields()[name] == policy.run_policy[name]
    return False
