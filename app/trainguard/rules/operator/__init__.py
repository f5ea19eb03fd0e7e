"""Faults of TFJob and its siblings."""

from trainguard.rules.operator import environment, mpi, roles, termination, updates  # noqa: F401
