"""Faults of runtimes and TrainJobs."""

from trainguard.rules.trainer import patches, runtimes, trainjobs  # noqa: F401
