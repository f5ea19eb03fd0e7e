"""A team's own rules about pods. They may treat the controller differently from whoever rehearses, so these warn."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.cluster.rehearsals import Refuser
from trainguard.resources.workloads import Workload
from trainguard.rules.cluster.rehearsal.telling import problem_of, refusals_by, rehearsal_rule, relayed
from trainguard.rules.registry import WARN
from trainguard.text import quote

_URL = re.compile(r"\bhttps?://[^\s\"']+")


@rehearsal_rule("pod-policy", WARN)
def pod_policy(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a ValidatingAdmissionPolicy refuses a pod.

    The job sits with no pods, unless the policy goes by who creates them. If none of yours does, raise this rule to
    `deny`.

    Fix: Do as the policy's message says.
    """
    return _refused_by(Refuser.POLICY, "policy", workload, context)


@rehearsal_rule("pod-webhook", WARN)
def pod_webhook(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, another admission webhook refuses a pod: Kyverno or Gatekeeper, say.

    The job sits with no pods, unless the webhook goes by who creates them. If none of yours does, raise this rule to
    `deny`.

    Fix: Do as the webhook's message says.
    """
    return _refused_by(Refuser.WEBHOOK, "webhook", workload, context)


def _refused_by(refuser: Refuser, noun: str, workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    for pods, refusal in refusals_by(refuser, workload, context):
        who = f"{noun} {quote(relayed(refusal.name))} refuses the pod"
        yield problem_of(pods, refusal, pods.template_at(), f"{who}: {relayed(refusal.text)}", "change the pod", who)


@rehearsal_rule("pod-refused", WARN)
def pod_refused(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod is refused by something that Trainguard does not know.

    The controller may be allowed what the rehearsal is not, as under OpenShift's security context constraints, so
    this never denies.

    Fix: Do as the message says, or ask your platform team.
    """
    for pods, refusal in refusals_by(Refuser.UNKNOWN, workload, context):
        fault = "a dry run of the pod was refused"
        message = f"{fault}: {relayed(_URL.sub('<address>', refusal.text))}; ask your platform team"
        yield Problem(pods.template_at(), message, only_warns=True, redacted=fault)
