"""The source of rehearsals."""

from collections.abc import Callable

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api


def server_sources(api: Api, namespace: str, is_wanted: Callable[[], bool]) -> Sources:
    """Starts probing the guard from Trainguard's own `namespace`. `is_wanted` is the config's `rehearse`."""
    return {}


def command_sources(api: Api) -> Sources:
    """Rehearses with the user's own rights."""
    return {}
