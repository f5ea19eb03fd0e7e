"""What the API server would refuse before it calls a webhook: unknown keys, and values that do not fit the CRD."""

from trainguard.rules.fields import keys, values  # noqa: F401
