"""The source of rehearsals."""

from collections.abc import Callable

from trainguard.client.answering import Source
from trainguard.client.api import Api, ClusterError
from trainguard.client.rehearsal.dry_runs import Rehearser
from trainguard.queries.dry_run import DryRun, Rehearsal


def server_source(api: Api, namespace: str, is_wanted: Callable[[], bool]) -> Source:
    """Starts probing the guard from Trainguard's own `namespace`. `is_wanted` is the config's `rehearse`."""
    # Commands need neither, nor the time that prometheus_client takes to load.
    from trainguard.client.rehearsal.guard import Guard
    from trainguard.client.rehearsal.metrics import REHEARSALS

    guard, rehearser = Guard(api, namespace), Rehearser(api, field_validation="Warn")
    passed, refused, unanswered = map(REHEARSALS.labels, ("passed", "refused", "unanswered"))

    async def rehearse(question: DryRun, deadline: float) -> Rehearsal | None:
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

    return rehearse


def command_source(api: Api) -> Source:
    """Rehearses with the user's own rights. A command names a file's unknown fields itself."""
    return Rehearser(api, field_validation="Ignore").rehearse
