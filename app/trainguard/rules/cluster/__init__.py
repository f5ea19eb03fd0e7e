"""Faults that only the cluster shows."""

from trainguard.rules.cluster import rehearsal  # noqa: F401
