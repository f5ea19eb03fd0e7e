"""Pods that the cluster can never run."""

from trainguard.rules.scheduling import kueue, nodes, quotas  # noqa: F401
