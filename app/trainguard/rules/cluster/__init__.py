"""Faults that only the cluster shows."""

# The rehearsal's come last, since they keep quiet about a quota that has been reported.
from trainguard.rules.cluster import capacity, claims, mesh, named_objects, nodes, quotas  # noqa: F401

# isort: split
from trainguard.rules.cluster import rehearsal  # noqa: F401
