"""The log line and metrics of a review."""

from collections.abc import Collection

from trainguard.engine import Verdict
from trainguard.logs import describe, log
from trainguard.text import shorten
from trainguard.webhook import metrics
from trainguard.webhook.answers import rule_ids, told
from trainguard.webhook.reviews import Review


def report(route: str, review: Review, verdict: Verdict, mutations: Collection[str] = ()) -> None:
    submission, outcome = review.submission, _outcome(verdict, bool(mutations))
    metrics.reviews(route, submission.kind_name if submission else "other", outcome).inc()
    for finding in verdict.findings:
        metrics.findings(finding.rule, finding.severity).inc()
    for rule, error in verdict.failures:
        report_error("rule", uid=review.uid, rules=[rule], error=describe(error))
    if submission and outcome != "allowed":
        metadata = submission.new.metadata
        log(
            "info",
            outcome,
            uid=review.uid,
            operation="UPDATE" if review.is_update else "CREATE",
            kind=submission.kind_name,
            namespace=shorten(submission.namespace, 63),
            name=shorten(metadata.name or metadata.generate_name, 253),
            user=shorten(review.user, 253),
            dryRun=review.is_dry_run,
            rules=list(mutations) or rule_ids(verdict.denials or verdict.findings),
            messages=[str(finding.for_the_record()) for finding in told(route, verdict)] if verdict.findings else [],
        )


def report_error(source: str, **fields: object) -> None:
    metrics.errors(source).inc()
    log("error", f"{source}-failed", **fields)


def _outcome(verdict: Verdict, is_patched: bool) -> str:
    if is_patched:
        return "patched"
    if not verdict.findings:
        return "allowed"
    return "denied" if verdict.denials else "would_deny" if verdict.would_deny else "warned"
