"""Which Events an admitted object gets.

All come from /validate. On a create /mutate sees no uid, without which `kubectl describe` would not show them, and
it cannot know whether the object will be denied.
"""

import asyncio

from trainguard.cluster.api import Api
from trainguard.cluster.events import OUTCOMES, Admitted, EventQueue, revision_of
from trainguard.engine import Verdict
from trainguard.logs import describe
from trainguard.policy import Policy
from trainguard.resources.questions import Answers
from trainguard.resources.submissions import Submission
from trainguard.webhook import metrics
from trainguard.webhook.answers import told
from trainguard.webhook.mutation_warnings import mutation_verdict
from trainguard.webhook.reporting import report_error


class Events:
    def __init__(self, api: Api) -> None:
        self.queue = EventQueue(api, lambda outcome, count: metrics.events(outcome).inc(count))
        for outcome in OUTCOMES:
            metrics.events(outcome)

    def record(self, submission: Submission, policy: Policy, answers: Answers, verdict: Verdict) -> None:
        """All the work is done after the answer has been sent."""
        asyncio.get_running_loop().call_soon(self._record, submission, policy, answers, verdict)

    def _record(self, submission: Submission, policy: Policy, answers: Answers, verdict: Verdict) -> None:
        try:
            warnings = told("mutate", mutation_verdict(submission, policy, answers)) + told("validate", verdict)
            kind, name = submission.kind, submission.new.metadata.name
            # A review that was typed by hand has no uid.
            if warnings and kind and name and (revision := revision_of(submission.source)).uid:
                self.queue.add(
                    Admitted(kind, submission.namespace if kind.namespaced else "", name, revision), warnings
                )
        except Exception as error:
            report_error("events", error=describe(error))
