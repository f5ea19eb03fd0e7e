"""The public name of the job model."""

from trainguard.resources.operator.jobs import Job, Role

__all__ = ["Job", "Role"]
