"""Writing an AdmissionReview's response."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from trainguard.engine import Mutated, Verdict
from trainguard.findings import Finding, merged
from trainguard.text import printable, shorten
from trainguard.webhook.reviews import AdmissionResponse, AdmissionReview, Review, Status, StatusCause, StatusDetails

MAX_DENIALS = 50
# The API server passes 4,096 characters of warnings for a whole request, so both routes share 20 of 200.
MAX_WARNING_LENGTH = 200
MAX_WARNINGS = {"mutate": 6, "validate": 14}

_encode = msgspec.json.Encoder().encode


def mutation_answer(review: Review, mutated: Mutated) -> bytes:
    response = _response(review, mutated.verdict, MAX_WARNINGS["mutate"])
    if mutated.patch:
        response.patch_type, response.patch = "JSONPatch", _encode(mutated.patch)
        response.audit_annotations["mutations"] = ",".join(mutated.edits)
    return _wrap(review, response)


def validation_answer(review: Review, verdict: Verdict) -> bytes:
    return _wrap(review, _response(review, verdict, MAX_WARNINGS["validate"]))


def failure(code: int, cause: str) -> bytes:
    """Instead of an answer. The API server passes its message on."""
    return _encode(Status(code, cause, api_version="v1", kind="Status"))


def rule_ids(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.rule for finding in findings))


def told(route: str, verdict: Verdict) -> list[Finding]:
    """The findings that the answer has room for."""
    return _capped(merged(verdict.denials), MAX_DENIALS) + _capped(merged(verdict.warnings), MAX_WARNINGS[route])


def _wrap(review: Review, response: AdmissionResponse) -> bytes:
    return _encode(AdmissionReview(review.api_version, response=response))


def _response(review: Review, verdict: Verdict, max_warnings: int) -> AdmissionResponse:
    response = AdmissionResponse(review.uid, allowed=True)
    if not verdict.findings:
        return response
    if verdict.would_deny:
        response.audit_annotations["would-deny"] = "true"
    if denials := merged(verdict.denials):
        response.allowed, response.status = False, _status(review, denials, verdict.is_partial)
        response.audit_annotations["denied-rules"] = ",".join(rule_ids(denials))
    if warnings := merged(verdict.warnings):
        shown = _capped(warnings, max_warnings)
        rest = _rest(len(warnings) - len(shown), verdict.is_partial, "warnings")
        response.warnings = [finding.within(MAX_WARNING_LENGTH) for finding in shown] + rest
        response.audit_annotations["warned-rules"] = ",".join(rule_ids(warnings))
    return response


def _status(review: Review, denials: list[Finding], is_partial: bool) -> Status:
    shown = _capped(denials, MAX_DENIALS)
    rest = _rest(len(denials) - len(shown), is_partial, "faults")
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
