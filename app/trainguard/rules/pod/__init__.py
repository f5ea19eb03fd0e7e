"""Faults in a pod or in the names of pods, on every kind."""

from trainguard.rules.pod import affinity, containers, network, resources, secrets, settings, volumes  # noqa: F401
