"""The sources of answers about Namespaces, Nodes, quotas, claims and queues."""

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api


def server_sources(api: Api) -> Sources:
    """Starts the watches, and returns at once."""
    return {}


def command_sources(api: Api) -> Sources:
    """Reads on demand, with the user's own rights."""
    return {}
