"""The sources of answers about Namespaces, Nodes, quotas, claims and queues."""

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api
from trainguard.cluster.watch.on_demand import OnDemand


def server_sources(api: Api) -> Sources:
    """Starts the watches, and returns at once. The server never reads Secrets, ConfigMaps or pods."""
    from trainguard.cluster.watch.watched import Watched  # commands need none of its metrics

    return Watched(api).start()


def command_sources(api: Api) -> Sources:
    """Reads on demand, with the user's own rights."""
    return OnDemand(api).sources()
