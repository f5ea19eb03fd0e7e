"""Faults in a pod template or in the names of pods, on every kind."""

from trainguard.rules.pod import affinity, compute_resources, containers, names, network, settings, volumes  # noqa: F401
