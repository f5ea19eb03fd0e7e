"""Faults in what a container runs, beside the job that it runs in."""

from trainguard.rules.launch import (  # noqa: F401
    addresses,
    arguments,
    commands,
    endless,
    gpus,
    mpi,
    nodes,
    ranks,
    rendezvous,
    roles,
    scripts,
    variables,
)
