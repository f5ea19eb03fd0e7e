"""Writing an AdmissionReview's response."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from trainguard.engine import Mutated, Verdict
from trainguard.findings import Finding, merged
from trainguard.text import printable, shorten
from trainguard.webhook.reviews import Review

MAX_DENIALS = 50
# The API server passes 4,096 characters of warnings for a whole request, so both routes share 20 of 200.
MAX_WARNING_LENGTH = 200
MAX_WARNINGS = {"mutate": 6, "validate": 14}

_encode = msgspec.json.Encoder().encode


def mutation_answer(review: Review, mutated: Mutated) -> bytes:
    response = _response(review, mutated.verdict, MAX_WARNINGS["mutate"])
    if mutated.patch:
        # Bytes are written as base64.
        response |= {"patchType": "JSONPatch", "patch": _encode(mutated.patch)}
        response.setdefault("auditAnnotations", {})["mutations"] = ",".join(mutated.edits)
    return _wrap(review, response)


def validation_answer(review: Review, verdict: Verdict) -> bytes:
    return _wrap(review, _response(review, verdict, MAX_WARNINGS["validate"]))


def rule_ids(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.rule for finding in findings))


def told(route: str, verdict: Verdict) -> list[Finding]:
    """The findings that the answer has room for."""
    return _capped(merged(verdict.denials), MAX_DENIALS) + _capped(merged(verdict.warnings), MAX_WARNINGS[route])


def _wrap(review: Review, response: dict[str, Any]) -> bytes:
    return _encode({"apiVersion": review.api_version, "kind": "AdmissionReview", "response": response})


def _response(review: Review, verdict: Verdict, max_warnings: int) -> dict[str, Any]:
    response: dict[str, Any] = {"uid": review.uid, "allowed": True}
    if not verdict.findings:
        return response
    annotations = {"would-deny": "true"} if verdict.would_deny else {}
    if denials := merged(verdict.denials):
        response |= {"allowed": False, "status": _status(review, denials, verdict.is_partial)}
        annotations["denied-rules"] = ",".join(rule_ids(denials))
    if warnings := merged(verdict.warnings):
        shown = _capped(warnings, max_warnings)
        rest = _rest(len(warnings) - len(shown), verdict.is_partial, "warnings")
        response["warnings"] = [finding.within(MAX_WARNING_LENGTH) for finding in shown] + rest
        annotations["warned-rules"] = ",".join(rule_ids(warnings))
    return response | {"auditAnnotations": annotations}


def _status(review: Review, denials: list[Finding], is_partial: bool) -> dict[str, Any]:
    shown = _capped(denials, MAX_DENIALS)
    rest = _rest(len(denials) - len(shown), is_partial, "faults")
    message = "\n".join([*map(str, shown), *rest])
    if review.is_update or review.submission is None:
        # After a 422, `kubectl apply --force` would delete the object and try to create it again.
        return {"status": "Failure", "code": 403, "reason": "Forbidden", "message": message}
    # kubectl prints the causes of a 422 and drops its message. Other clients do the opposite.
    causes = [(f.field, f"{f.message} [{f.rule}]") for f in shown] + [("spec", line) for line in rest]
    kind, metadata = review.submission.kind, review.submission.new.metadata
    details = {
        "group": kind.group if kind else "",
        "kind": review.submission.kind_name,
        "name": printable(shorten(metadata.name or metadata.generate_name, 253)),
        "causes": [{"reason": "FieldValueInvalid", "field": field, "message": text} for field, text in causes],
    }
    return {"status": "Failure", "code": 422, "reason": "Invalid", "message": message, "details": details}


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
