"""(object, old object, referenced object, policy) -> patch, findings. No I/O and no clock."""

from trainguard.engine.mutating import Mutated, mutate
from trainguard.engine.offline import Admission, admit
from trainguard.engine.validating import validate
from trainguard.engine.verdicts import Failure, Verdict

__all__ = ["Admission", "Failure", "Mutated", "Verdict", "admit", "mutate", "validate"]
