"""Which Events an admitted object gets.

All come from /validate. On a create /mutate sees no uid, without which `kubectl describe` would not show them, and
it cannot know whether the object will be denied.
"""

import asyncio

from trainguard.client.api import Client
from trainguard.client.events import OUTCOMES, Admitted, EventQueue, revision_of
from trainguard.engine import Verdict, mutate
from trainguard.engine.pipeline import silenced_by
from trainguard.findings import Finding, Severity
from trainguard.logs import describe
from trainguard.mutations import STRIP_ZERO_REPLICAS
from trainguard.policy import Policy
from trainguard.resources.jobs import Job, removed_keys
from trainguard.resources.submissions import Submission
from trainguard.text import quote
from trainguard.webhook import metrics
from trainguard.webhook.answers import told
from trainguard.webhook.reporting import report_error


class Events:
    def __init__(self, client: Client) -> None:
        self.queue = EventQueue(client, lambda outcome, count: metrics.events(outcome).inc(count))
        for outcome in OUTCOMES:
            metrics.events(outcome)

    def record(self, submission: Submission, verdict: Verdict) -> None:
        """All the work is done after the answer has been sent."""
        asyncio.get_running_loop().call_soon(self._record, submission, verdict)

    def _record(self, submission: Submission, verdict: Verdict) -> None:
        try:
            warnings = told("mutate", _mutations_warnings(submission, verdict.policy)) + told("validate", verdict)
            kind, name = submission.kind, submission.new.metadata.name
            # A review that was typed by hand has no uid.
            if warnings and kind and name and (revision := revision_of(submission.source)).uid:
                self.queue.add(
                    Admitted(kind, submission.namespace if kind.namespaced else "", name, revision), warnings
                )
        except Exception as error:
            report_error("events", error=describe(error))


def _mutations_warnings(submission: Submission, policy: Policy | None) -> Verdict:
    """Another replica may have given them. Audit mode changed nothing, and otherwise an annotation lists the roles."""
    job, old = submission.new, submission.old
    if policy and policy.audit:
        return mutate(submission, policy).verdict
    if not isinstance(job, Job) or STRIP_ZERO_REPLICAS.id in silenced_by(job.metadata):
        return Verdict()
    earlier = removed_keys(old) if isinstance(old, Job) else []
    removed = [
        f"removed the role {quote(key)}, which has 0 replicas; leave it out"
        for key in removed_keys(job)
        if key not in earlier
    ]
    return Verdict([Finding(STRIP_ZERO_REPLICAS.id, Severity.WARN, job.roles_at().path, text) for text in removed])
