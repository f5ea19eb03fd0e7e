"""Faults in what a container runs, beside the job that it runs in."""

from trainguard.rules.launch import gpus, mpi, rendezvous  # noqa: F401
