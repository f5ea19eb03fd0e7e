"""(object, stored object, policy, results of queries) -> patch, findings. No I/O and no clock.

`admitting`, `mutating` and `validating` are generators that yield queries. The other three run them to the end.
"""

from trainguard.engine.admission import Admission, admit, admitting
from trainguard.engine.mutation import mutate, mutating
from trainguard.engine.validation import validate, validating
from trainguard.engine.verdicts import Failure, Mutated, Verdict

__all__ = [
    "Admission",
    "Failure",
    "Mutated",
    "Verdict",
    "admit",
    "admitting",
    "mutate",
    "mutating",
    "validate",
    "validating",
]
