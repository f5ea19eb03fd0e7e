"""Running some rules on one subject, and turning their problems into findings."""

from collections.abc import Iterable, Iterator
from itertools import islice

from trainguard.engine.blame import blame, is_in_runtime, with_runtime_defaults
from trainguard.engine.subjects import Subject
from trainguard.engine.verdicts import Failure, Verdict
from trainguard.findings import Finding, Problem, Severity
from trainguard.resources.operator.jobs import Job
from trainguard.resources.questions import NO_ANSWERS
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.rules import Rule

# A rule stops here, so that an object with very many faults costs little more than a sound one.
MAX_PROBLEMS = 1_000


def judge(subject: Subject, rules: Iterable[Rule], verdict: Verdict) -> None:
    _, model, context = subject
    for rule in rules:
        severity = context.policy.severities.get(rule.id, rule.severity)
        if severity is Severity.IGNORE:
            continue
        try:
            if problems := list(islice(rule.problems(model, context), MAX_PROBLEMS)):
                verdict.is_partial |= len(problems) == MAX_PROBLEMS
                verdict.findings.extend(_findings(rule, severity, problems, subject))
        except Exception as error:
            verdict.failures.append(Failure(rule.id, error))
            if severity is Severity.DENY and _may_deny(rule, subject) and not rule.asks:
                message = "could not be checked, because of a bug in this rule; tell your platform team"
                verdict.findings.append(Finding(rule.id, severity, ("spec",), message))


def _may_deny(rule: Rule, subject: Subject) -> bool:
    """A stored job has passed, so today's runtime or cluster is no ground for denying its update."""
    depends_on_others = rule.asks is not None or subject.target is ResolvedTrainJob
    return subject.context.old is None or rule.judges_updates or not depends_on_others


def _findings(rule: Rule, severity: Severity, problems: list[Problem], subject: Subject) -> Iterator[Finding]:
    if subject.context.old is not None and not (rule.judges_updates or rule.asks):
        problems = _not_stored(rule, problems, subject)
    problems = [problem for problem in problems if rule.judges_updates or not _is_about_a_default(problem, subject)]
    origins = [problem.place.path for problem in problems]
    if isinstance(subject.model, ResolvedTrainJob):
        inherited = _inherited(rule, problems, subject)
        problems = [blame(subject.model, p, (p.place.owners, p.message) in inherited) for p in problems]
    may_deny = severity is Severity.DENY and _may_deny(rule, subject)
    for problem, origin in zip(problems, origins, strict=True):
        level = Severity.DENY if may_deny and not problem.only_warns else Severity.WARN
        yield Finding(rule.id, level, problem.place.path, problem.message, problem.fix, problem.redacted, origin)


def _not_stored(rule: Rule, problems: list[Problem], subject: Subject) -> list[Problem]:
    """Drop each fault that is no worse than one that the stored object has in the same role or container."""
    context = subject.context
    stored = list(
        islice(rule.problems(context.old, context.replace(old=None, referenced=None, answers=NO_ANSWERS)), MAX_PROBLEMS)
    )
    worst = {problem.place.owners: _weight(problem) for problem in sorted(stored, key=_weight)}
    # If the list was cut short, any of the new ones may be among those not seen.
    unseen = max(worst.values()) if len(stored) == MAX_PROBLEMS else ()
    return [problem for problem in problems if _weight(problem) > worst.get(problem.place.owners, unseen)]


def _weight(problem: Problem) -> tuple[int, ...]:
    return not problem.only_warns, problem.harm


def _inherited(rule: Rule, problems: list[Problem], subject: Subject) -> set[tuple[tuple[str, ...], str]]:
    """The problems that a TrainJob would have with none of its own settings."""
    if rule.asks or not any(is_in_runtime(problem.place.path) for problem in problems):
        return set()
    found = rule.problems(with_runtime_defaults(subject.model), subject.context.replace(old=None, answers=NO_ANSWERS))
    return {(problem.place.owners, problem.message) for problem in islice(found, MAX_PROBLEMS)}


def _is_about_a_default(problem: Problem, subject: Subject) -> bool:
    """Users are not told off for a value that the platform's own configuration wrote."""
    job, defaults = subject.model, subject.context.policy.run_policy
    match problem.place.path:
        case ("spec", "runPolicy", str(name)) if name in defaults and isinstance(job, Job):
            return job.run_policy.termination_fields()[name] == defaults[name]
    return False
