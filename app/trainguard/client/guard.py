"""The server may create pods only so that it can rehearse. This tests the policy that keeps it to dry runs."""

import asyncio
from contextlib import suppress
from enum import StrEnum

from trainguard.client.api import Client, ClusterError, mapping
from trainguard.client.dry_run import PROBE_ANNOTATION, dry_run
from trainguard.client.refusals import lacks_right, refusal_in
from trainguard.logs import describe, log
from trainguard.queries.dry_run import RejectedBy
from trainguard.text import masked, printable, shorten

GUARD_MESSAGE = "Trainguard may only rehearse pods"
_PROBE_SECONDS = 10
_MIN_PAUSE_SECONDS = 1
_TIMEOUT_SECONDS = 10
_AMOUNTS = {"cpu": "100m", "memory": "128Mi"}
# Any earlier refusal would hide the guard's, so this passes wherever the server's own pod does.
_PROBE_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "generateName": "trainguard-probe-",
        "labels": {"app.kubernetes.io/name": "trainguard", "sidecar.istio.io/inject": "false"},
        "annotations": {PROBE_ANNOTATION: "true", "linkerd.io/inject": "disabled"},
    },
    "spec": {
        "serviceAccountName": "trainguard",
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [
            {
                "name": "probe",
                "image": "trainguard:probe",
                "resources": {"requests": _AMOUNTS, "limits": _AMOUNTS},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    },
}


class State(StrEnum):
    """The values are the log's events."""

    NO_RIGHT = "rehearsal-not-granted"
    GUARDED = "rehearsal-ready"
    UNGUARDED = "rehearsal-unguarded"
    UNKNOWN = "rehearsal-paused"


async def probe(client: Client, namespace: str) -> tuple[State, str]:
    """The state, and the reason for it."""
    deadline = asyncio.get_running_loop().time() + _TIMEOUT_SECONDS
    no_right = State.NO_RIGHT, "this account may not create pods; `make rehearsal` grants that"
    try:
        # Asked first, so that an install without the right leaves no refused creates in the audit log.
        if not await _may_create_pods(client, namespace, deadline):
            return no_right
        response = await dry_run(client, namespace, _PROBE_POD, deadline)
    except ClusterError as error:
        return State.UNKNOWN, str(error)
    if lacks_right(response):
        return no_right
    if response.ok:
        return State.UNGUARDED, "this account may create pods, and no policy keeps it to dry runs"
    try:
        refusal = refusal_in(response)
    except ClusterError as error:
        # A Pod webhook that is down may stay so, and must not keep the alert quiet.
        return State.UNGUARDED if error.status == 500 else State.UNKNOWN, f"the guard could not be tested: {error}"
    if refusal is None:
        return State.UNKNOWN, str(response.error())
    if refusal.by is RejectedBy.POLICY and refusal.text == GUARD_MESSAGE:
        return State.GUARDED, "the guard works"
    cause = printable(shorten(masked(f"{refusal.name} {refusal.text}".strip()), 300))
    return State.UNGUARDED, f"the guard could not be tested, since something else refused the probe first: {cause}"


async def _may_create_pods(client: Client, namespace: str, deadline: float) -> bool:
    review = {"spec": {"resourceAttributes": {"namespace": namespace, "verb": "create", "resource": "pods"}}}
    response = await client.send(
        "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", deadline, body=review
    )
    return mapping(mapping(response.checked().json()).get("status")).get("allowed") is True


class Guard:
    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._namespace = namespace
        self._state: State | None = None
        # The last one that a probe could tell.
        self.known_state = State.NO_RIGHT
        self._has_probed = asyncio.Event()
        self._is_due = asyncio.Event()

    async def works(self) -> bool:
        """Raises ClusterError if it did, and can no longer be tested."""
        await self._has_probed.wait()
        if self._state is State.UNKNOWN and self.known_state is State.GUARDED:
            raise ClusterError("the guard cannot be tested at the moment")
        return self._state is State.GUARDED

    def probe_soon(self) -> None:
        self._is_due.set()

    async def run(self) -> None:
        while True:
            await self._probe()
            await asyncio.sleep(_MIN_PAUSE_SECONDS)
            if self._state is not State.UNKNOWN:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._is_due.wait(), _PROBE_SECONDS - _MIN_PAUSE_SECONDS)
            self._is_due.clear()

    async def _probe(self) -> None:
        try:
            state, reason = await probe(self._client, self._namespace)
        except Exception as error:  # were this task to end, its last state would stand for ever
            state, reason = State.UNKNOWN, describe(error)
        before, self._state = self._state, state
        self._has_probed.set()
        if state is not State.UNKNOWN:
            self.known_state = state
        if state is not before:
            log({State.UNGUARDED: "error", State.UNKNOWN: "warning"}.get(state, "info"), state, reason=reason)
