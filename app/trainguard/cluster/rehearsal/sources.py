"""The source of rehearsals."""

from collections.abc import Callable

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api, ClusterError
from trainguard.cluster.rehearsal.dry_runs import Rehearser
from trainguard.resources.cluster.rehearsals import Rehearsal, Rehearse


def server_sources(api: Api, namespace: str, is_wanted: Callable[[], bool]) -> Sources:
    """Starts probing the guard from Trainguard's own `namespace`. `is_wanted` is the config's `rehearse`."""
    # Commands need neither, nor the time that prometheus_client takes to load.
    from trainguard.cluster.rehearsal.guard import Guard
    from trainguard.cluster.rehearsal.metrics import REHEARSALS

    guard, rehearser = Guard(api, namespace), Rehearser(api, field_validation="Warn")
    passed, refused, unanswered = map(REHEARSALS.labels, ("passed", "refused", "unanswered"))

    async def rehearse(question: Rehearse, deadline: float) -> Rehearsal | None:
        if not (is_wanted() and await guard.works()):
            return None
        rehearsal = None
        try:
            rehearsal = await rehearser.rehearse(question, deadline)
        except ClusterError as error:
            if error.status == 403:
                guard.probe_soon()
            raise
        finally:
            (unanswered if rehearsal is None else refused if rehearsal.refusals else passed).inc()
        return rehearsal

    return {Rehearse: rehearse}


def command_sources(api: Api) -> Sources:
    """Rehearses with the user's own rights. A command names a file's unknown fields itself."""
    return {Rehearse: Rehearser(api, field_validation="Ignore").rehearse}
