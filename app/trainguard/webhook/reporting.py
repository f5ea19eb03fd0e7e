"""Log lines and Prometheus metrics. Every label's values come from the code, so no request can add a series."""

from collections.abc import Collection, Iterator
from functools import cache

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from trainguard import logs
from trainguard.logs import describe, log
from trainguard.text import shorten
from trainguard.webhook.answers import Told, rule_ids
from trainguard.webhook.reviews import Review

disable_created_metrics()  # type: ignore[no-untyped-call]

_REVIEWS = Counter("trainguard_reviews", "Reviews answered.", ["route", "kind", "outcome"])
_FINDINGS = Counter("trainguard_findings", "Findings reported.", ["rule", "severity"])
_ERRORS = Counter("trainguard_errors", "Failures of Trainguard's own work.", ["source"])
_EVENTS = Counter("trainguard_events", "Warning Events, by what became of them.", ["outcome"])
_DURATION = Histogram(
    "trainguard_review_duration_seconds",
    "Time from a review's headers to its answer.",
    ["route"],
    buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5),
)
CERTIFICATE_EXPIRY = Gauge(
    "trainguard_certificate_expiry_timestamp_seconds", "When the certificate being served expires."
)

# Looking a series up by its labels costs more than updating it.
_reviews = cache(_REVIEWS.labels)
_findings = cache(_FINDINGS.labels)
errors = cache(_ERRORS.labels)
events = cache(_EVENTS.labels)
duration = cache(_DURATION.labels)

# Present from the start, so that an alert on their rate sees the first failure.
for _source in ("rule", "read", "request", "certificates", "config", "namespaces", "events"):
    errors(_source)


class _DroppedLogLines(Collector):
    def collect(self) -> Iterator[CounterMetricFamily]:
        summary = "Log lines that standard output did not take."
        yield CounterMetricFamily("trainguard_log_lines_dropped", summary, logs.stdout.dropped)


REGISTRY.register(_DroppedLogLines())


def report(review: Review, told: Told, mutations: Collection[str] = ()) -> None:
    submission, verdict, outcome = review.submission, told.verdict, "patched" if mutations else _outcome(told)
    _reviews(told.route, submission.kind_name if submission else "other", outcome).inc()
    for finding in verdict.findings:
        _findings(finding.rule, finding.severity).inc()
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
            rules=list(mutations) or rule_ids(told.denials or verdict.findings),
            messages=[str(finding.for_the_record()) for finding in told.shown_denials + told.shown_warnings],
        )


def report_bad_request(route: str, status: int) -> None:
    _reviews(route, "other", "bad_request").inc()
    log("warning", "bad-request", route=route, status=status)


def report_undecided(review: Review, namespace: str) -> None:
    _reviews("validate", review.submission.kind_name if review.submission else "other", "undecided").inc()
    log("error", "undecided", uid=review.uid, namespace=shorten(namespace, 63))


def report_error(source: str, **fields: object) -> None:
    errors(source).inc()
    log("error", f"{source}-failed", **fields)


def _outcome(told: Told) -> str:
    if told.denials:
        return "denied"
    return "would_deny" if told.verdict.would_deny else "warned" if told.warnings else "allowed"
