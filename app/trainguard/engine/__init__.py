"""(object, stored object, policy, answers) -> patch, findings. No I/O and no clock."""

from trainguard.engine.mutating import Mutated, mutate
from trainguard.engine.offline import Admission, admit
from trainguard.engine.policies import policy_in_force, policy_questions
from trainguard.engine.validating import open_questions, validate
from trainguard.engine.verdicts import Failure, Verdict

__all__ = [
    "Admission",
    "Failure",
    "Mutated",
    "Verdict",
    "admit",
    "mutate",
    "open_questions",
    "policy_in_force",
    "policy_questions",
    "validate",
]
