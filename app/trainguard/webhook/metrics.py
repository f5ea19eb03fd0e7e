"""Prometheus metrics. Every label's values come from the code, so no request can add a series."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from trainguard import logs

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
reviews = cache(_REVIEWS.labels)
findings = cache(_FINDINGS.labels)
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
