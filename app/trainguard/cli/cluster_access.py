"""A command's way to the cluster and to the policy that is installed there, with the user's own rights."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import click

from trainguard.client.api import Client, ClusterError, entries, mapping
from trainguard.client.dry_run import Rehearser
from trainguard.client.readers import DirectReader, answer
from trainguard.files.sources import Source
from trainguard.kube.pods import Raw
from trainguard.policy import Policy
from trainguard.queries.base import Get, List, Query, Readable
from trainguard.queries.dry_run import DryRun
from trainguard.queries.kinds import CLAIMS, CONFIG_MAPS, LOCAL_QUEUES, NAMESPACES, SECRETS, Namespace
from trainguard.resources.references import Unread
from trainguard.text import printable

T = TypeVar("T")

_TIMEOUT_SECONDS = 60
_COMPANIONS: dict[str, Readable[Any]] = {kind.name: kind for kind in (CLAIMS, LOCAL_QUEUES, CONFIG_MAPS, SECRETS)}
# These become a Secret of their own name.
_COMPANIONS |= dict.fromkeys(("SealedSecret", "ExternalSecret"), SECRETS)
_NAME = "trainguard"
_USUAL_NAMESPACE = "trainguard-system"
_USUAL_KEY = "config.yaml"
_WEBHOOKS = f"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{_NAME}"


class ClusterAccess:
    """It is closed with the command."""

    def __init__(self, api: Client, rehearse: bool) -> None:
        self.api = api
        # The context's.
        self.namespace = api.namespace
        self._reader = DirectReader(api)
        # A command names a file's unknown fields itself.
        self._rehearser = Rehearser(api, field_validation="Ignore") if rehearse else None
        self._runner = asyncio.Runner()
        click.get_current_context().call_on_close(self._close)
        # By source, the first reason why it could not be used.
        self._failures: dict[str, str] = {}
        self._expected: set[Query[Any]] = set()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Such as `cluster.run(cluster.api.get(path))`."""
        return self._runner.run(coroutine)

    def iterate(self, pages: AsyncIterator[T]) -> Iterator[T]:
        """Such as those of `cluster.api.list(...)`. The caller may `ask` and `run` between two of them."""

        async def next_page() -> T | None:
            return await anext(pages, None)

        while (page := self.run(next_page())) is not None:
            yield page

    def expect(self, kind: str, namespace: str, name: str) -> None:
        """An object that will be applied with the jobs, so the cluster need not have it yet."""
        if readable := _COMPANIONS.get(kind):
            self._expected.add(Get(readable, namespace, name))

    def ask(self, queries: Sequence[Query[Any]]) -> dict[Query[Any], object]:
        queries = [query for query in queries if query not in self._expected]
        deadline = self._runner.get_loop().time() + _TIMEOUT_SECONDS
        answers = self.run(answer(queries, self._ask, deadline))
        for query, found in answers.items():
            # A runtime that cannot be read is told on its job.
            if isinstance(found, Unread) and query.source != "read":
                self._failures.setdefault(query.source, found.reason)
        return answers

    def labels_of(self, namespace: str) -> Mapping[str, str] | None:
        found = next(iter(self.ask([Get(NAMESPACES, "", namespace)]).values()), None)
        return found.labels if isinstance(found, Namespace) else None

    def _ask(self, query: Get[Any] | List[Any] | DryRun, deadline: float) -> object:
        if isinstance(query, DryRun):
            return self._rehearser.rehearse(query, deadline) if self._rehearser else None
        return self._reader.read(query, deadline)

    def _close(self) -> None:
        self.run(self.api.close())
        self._runner.close()
        for source, reason in self._failures.items():
            click.echo(printable(f"note: {source} could not be used, so some rules were silent: {reason}"), err=True)


class _Server(NamedTuple):
    """What a Deployment tells its server."""

    config_map: str = _NAME
    key: str = _USUAL_KEY
    mode: str | None = None
    # Why the mode is not known.
    doubt: str = ""


class _NoPolicyError(Exception):
    pass


async def installed_policy(api: Client) -> tuple[Policy, str]:
    """With a sentence that says what was used."""
    server, fix = _Server(), "give --config for another policy"
    try:
        namespace = await _namespace(api)
        server = await _server(api, namespace)
        if not server.config_map:
            raise _NoPolicyError("the installed webhook reads no config from a ConfigMap")
        path = f"/api/v1/namespaces/{quote(namespace, safe='')}/configmaps/{quote(server.config_map, safe='')}"
        text = mapping(mapping((await api.get(path)).json()).get("data")).get(server.key)
        policy = _parsed(text, f"{namespace}/{server.config_map}/{server.key}", server.mode)
    except _NoPolicyError as error:
        reason = str(error)
    except ClusterError as error:
        reason = f"the installed policy could not be read ({error})"
        if error.status == 403:
            fix = "give --config, or ask for the roles trainguard-policy-reader"
    else:
        what = f"ConfigMap {server.config_map}" if text is not None else f"the defaults, as it has no {server.key}"
        return policy, f"using the policy installed in {namespace} ({what}){_mode_of(server)}{server.doubt}"
    return Policy(audit=server.mode == "audit"), f"{reason}, so the defaults are used{_mode_of(server)}; {fix}"


def _mode_of(server: _Server) -> str:
    return f", in the {server.mode} mode that its Deployment sets" if server.mode else ""


def _parsed(text: object, name: str, mode: str | None) -> Policy:
    if not isinstance(text, str):
        return Policy(audit=mode == "audit")
    # Only now, since pydantic is slow to import.
    from trainguard.config import ConfigError, parse_policy

    try:
        return parse_policy(Source(name, text), mode)
    except ConfigError as error:
        raise _NoPolicyError(f"the installed config has a fault ({str(error).splitlines()[0]})") from None


async def _namespace(api: Client) -> str:
    try:
        webhooks = entries(mapping((await api.get(_WEBHOOKS)).json()).get("webhooks"))
    except ClusterError as error:
        if error.is_not_found:
            raise _NoPolicyError("Trainguard is not installed in this cluster") from None
        if error.status != 403:
            raise
        webhooks = []
    services = (mapping(mapping(webhook.get("clientConfig")).get("service")) for webhook in webhooks)
    return next((str(service["namespace"]) for service in services if "namespace" in service), _USUAL_NAMESPACE)


async def _server(api: Client, namespace: str) -> _Server:
    try:
        deployment = (await api.get(f"/apis/apps/v1/namespaces/{quote(namespace, safe='')}/deployments/{_NAME}")).json()
    except ClusterError as error:
        return _Server(doubt=f"; its Deployment could not be read ({error.summary}), and may set another mode")
    pod = mapping(mapping(mapping(mapping(deployment).get("spec")).get("template")).get("spec"))
    containers = entries(pod.get("containers"))
    container = next((each for each in containers if each.get("name") == _NAME), containers[0] if containers else {})
    server, mode = _Server(*_mounted(pod, container)), _option(container, "mode")
    if mode in ("audit", "enforce"):
        return server._replace(mode=mode)
    if mode or container.get("envFrom"):
        return server._replace(doubt="; its Deployment takes variables from other objects, which may set another mode")
    return server


def _option(container: Raw, name: str) -> str:
    """As `serve` reads it: the last flag, or else the variable. One that comes from another object is "?"."""
    words = [*container.get("command", ()), *container.get("args", ())]
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    variables = [each for each in entries(container.get("env")) if each.get("name") == f"TRAINGUARD_{name.upper()}"]
    values = ["?" if "valueFrom" in variable else variable.get("value", "") for variable in variables]
    values += [value for flag, value in pairwise(parts) if flag == f"--{name}"]
    return str(values[-1]) if values else ""


def _mounted(pod: Raw, container: Raw) -> tuple[str, str]:
    """The ConfigMap and key behind --config, which a kustomization may have renamed. Empty if there is none."""
    path = PurePosixPath(_option(container, "config"))
    config_maps = {volume.get("name"): mapping(volume.get("configMap")) for volume in entries(pod.get("volumes"))}
    for mount in entries(container.get("volumeMounts")):
        file, folder = (mount["subPath"], path) if "subPath" in mount else (path.name, path.parent)
        if PurePosixPath(mount["mountPath"]) == folder and (source := config_maps.get(mount["name"])):
            keys = {item["path"]: item["key"] for item in entries(source.get("items"))}
            return source.get("name", _NAME), str(keys.get(file, file))
    return "", ""
