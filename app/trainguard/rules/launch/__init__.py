"""Faults in what a container runs, beside the job that it runs in."""

from trainguard.rules.launch import arguments, commands, gpus, mpi, nodes, ranks, rendezvous, variables  # noqa: F401
