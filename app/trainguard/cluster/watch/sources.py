"""The sources of answers about Namespaces, Nodes, quotas, claims and queues."""

import asyncio
from collections.abc import Mapping
from urllib.parse import quote

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api, ClusterError
from trainguard.resources.questions import NamespaceLabels


def server_sources(api: Api) -> Sources:
    """Starts the watches, and returns at once."""
    return command_sources(api)


def command_sources(api: Api) -> Sources:
    """Reads on demand, with the user's own rights."""

    async def labels(question: NamespaceLabels, deadline: float) -> Mapping[str, str] | None:
        path = f"/api/v1/namespaces/{quote(question.name, safe='')}"
        timeout = max(deadline - asyncio.get_running_loop().time(), 0.001)
        try:
            namespace = await asyncio.to_thread(api.json, "GET", path, timeout)
        except ClusterError as error:
            if error.status == 404:
                return None
            raise
        return dict(namespace["metadata"].get("labels", {}))

    return {NamespaceLabels: labels}
