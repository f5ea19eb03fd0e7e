"""Faults of runtimes and TrainJobs."""

from trainguard.rules.trainer import gangs, mpi, patches, runtimes, torchtune, trainjobs  # noqa: F401
