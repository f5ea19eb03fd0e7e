"""Writing an AdmissionReview's response."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from trainguard.engine import Mutated, Verdict
from trainguard.findings import Finding, Severity, merged
from trainguard.text import printable, shorten
from trainguard.webhook.reviews import AdmissionResponse, AdmissionReview, Review, Status, StatusCause, StatusDetails

MAX_DENIALS = 50
# The API server passes 4,096 characters of warnings for a whole request, so both routes share 20 of 200.
MAX_WARNING_LENGTH = 200
MAX_WARNINGS = {"mutate": 6, "validate": 14}

_encode = msgspec.json.Encoder().encode


class Told:
    """A verdict as its answer, log line and Events tell it: each fault once, and as many as there is room for."""

    def __init__(self, route: str, verdict: Verdict) -> None:
        self.route = route
        self.verdict = verdict
        self.denials: list[Finding] = []
        self.warnings: list[Finding] = []
        for finding in merged(verdict.findings):
            (self.denials if finding.severity is Severity.DENY else self.warnings).append(finding)
        self.shown_denials = _capped(self.denials, MAX_DENIALS)
        self.shown_warnings = _capped(self.warnings, MAX_WARNINGS[route])


def answer(review: Review, told: Told, mutated: Mutated | None = None) -> bytes:
    response = AdmissionResponse(review.uid, allowed=not told.denials)
    if told.verdict.would_deny:
        response.audit_annotations["would-deny"] = "true"
    if told.denials:
        response.status = _status(review, told)
        response.audit_annotations["denied-rules"] = ",".join(rule_ids(told.denials))
    if told.warnings:
        response.warnings = [finding.within(MAX_WARNING_LENGTH) for finding in told.shown_warnings]
        response.warnings += _rest(len(told.warnings) - len(told.shown_warnings), told.verdict.is_partial, "warnings")
        response.audit_annotations["warned-rules"] = ",".join(rule_ids(told.warnings))
    if mutated and mutated.patch:
        response.patch_type, response.patch = "JSONPatch", _encode(mutated.patch)
        response.audit_annotations["mutations"] = ",".join(mutated.edits)
    return _encode(AdmissionReview(review.api_version, response=response))


def failure(code: int, cause: str) -> bytes:
    """Instead of an answer. The API server passes its message on."""
    return _encode(Status(code, cause, api_version="v1", kind="Status"))


def rule_ids(findings: Iterable[Finding]) -> list[str]:
    return list({finding.rule: None for finding in findings})


def _status(review: Review, told: Told) -> Status:
    shown = told.shown_denials
    rest = _rest(len(told.denials) - len(shown), told.verdict.is_partial, "faults")
    message = "\n".join([*map(str, shown), *rest])
    if review.is_update or review.submission is None:
        # After a 422, `kubectl apply --force` would delete the object and try to create it again.
        return Status(403, message, "Forbidden")
    # kubectl prints the causes of a 422 and drops its message. Other clients do the opposite.
    lines = [(f.field, f"{f.message} [{f.rule}]") for f in shown] + [("spec", line) for line in rest]
    causes = [StatusCause("FieldValueInvalid", field, text) for field, text in lines]
    kind, metadata = review.submission.kind, review.submission.new.metadata
    name = printable(shorten(metadata.name or metadata.generate_name, 253))
    details = StatusDetails(kind.group if kind else "", review.submission.kind_name, name, causes)
    return Status(422, message, "Invalid", details)


def _capped(findings: list[Finding], limit: int) -> list[Finding]:
    """Leaves a line for `_rest`. Rules take turns, so that one fault repeated does not hide the others."""
    if len(findings) <= limit:
        return findings
    seen: Counter[str] = Counter()
    turns = []
    for finding in findings:
        seen[finding.rule] += 1
        turns.append(seen[finding.rule])
    chosen = sorted(sorted(range(len(findings)), key=turns.__getitem__)[: limit - 1])
    return [findings[position] for position in chosen]


def _rest(count: int, is_partial: bool, noun: str) -> list[str]:
    return [f"{'at least ' if is_partial else ''}{count} more {noun} were left out"] if count else []
