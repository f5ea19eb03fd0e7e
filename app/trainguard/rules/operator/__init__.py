"""Faults of TFJob and its siblings."""

from trainguard.rules.operator import environment, gangs, mpi, restarts, roles, scales, termination, updates  # noqa: F401
