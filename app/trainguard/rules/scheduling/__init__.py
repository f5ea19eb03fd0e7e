"""Pods that the cluster can never run."""

from trainguard.rules.scheduling import nodes, quotas  # noqa: F401
