"""Faults in what a container runs, beside the job that it runs in."""

from trainguard.rules.launch import (  # noqa: F401
    addresses,
    arguments,
    commands,
    gpus,
    initializers,
    mpi,
    nodes,
    ranks,
    rendezvous,
    ssh,
    variables,
)
