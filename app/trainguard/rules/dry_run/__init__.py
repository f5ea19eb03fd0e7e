"""What the API server says of a job's pods in a dry run. Each source of refusal has a rule of its own."""

from trainguard.rules.dry_run import admission, amounts, validation  # noqa: F401
