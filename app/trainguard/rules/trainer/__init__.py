"""Faults of runtimes and TrainJobs."""

from trainguard.rules.trainer import patches, plugins, runtimes, trainjobs  # noqa: F401
