"""Faults of a JobSet, alone or inside a runtime."""

from trainguard.rules.jobset import jobs, references  # noqa: F401
