"""The rules that only a file needs, since the API server refuses or drops such fields before it calls a webhook."""

from collections.abc import Callable
from typing import Any

from trainguard.context import Context
from trainguard.edits import apply_edits
from trainguard.engine.judging import judge
from trainguard.engine.subjects import Subject
from trainguard.engine.verdicts import Verdict, softened, without_silenced
from trainguard.policy import Policy
from trainguard.resources.submissions import Submission, WrittenObject
from trainguard.rules import rules_for
from trainguard.rules.fields.keys import STRAY_KEY_RULES


def judge_fields(
    written: WrittenObject,
    submission: Submission,
    policy: Policy,
    verdict: Verdict,
    readmit: Callable[[dict[str, Any]], Verdict],
) -> None:
    """Adds to `verdict`. `readmit` gives the verdict on a corrected manifest."""
    context: Context[Any] = Context(policy, submission.namespace, submission.source, findings=tuple(verdict.findings))
    own = Verdict()
    judge(Subject(WrittenObject, written, context), rules_for(WrittenObject), own)
    own.findings = without_silenced(own.findings, submission.new.metadata)
    if typos := [finding for finding in own.denials if finding.rule in STRAY_KEY_RULES]:
        # What goes away with a typo is only its consequence, such as a missing image beside `imgae`.
        corrected = readmit(apply_edits(written.value, [edit for typo in typos for edit in typo.fix]))
        places = {typo.path for typo in typos}
        lasting = {(finding.rule, finding.path) for finding in corrected.findings if finding.path not in places}
        verdict.findings = [finding for finding in verdict.findings if (finding.rule, finding.path) in lasting]
    own = softened(own) if policy.audit else own
    verdict.findings += own.findings
    verdict.failures += own.failures
    verdict.would_deny |= own.would_deny
    verdict.is_partial |= own.is_partial
