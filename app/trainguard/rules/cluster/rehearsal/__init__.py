"""What the API server says of a job's pods in a dry run. Each source of refusal has a rule of its own."""

from trainguard.rules.cluster.rehearsal import amounts, policies, references, security, validation

__all__ = ["amounts", "policies", "references", "security", "validation"]
