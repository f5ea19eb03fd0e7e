"""Plain JSON requests. The client's model classes are never loaded, which saves 20 MiB and a second."""

from pathlib import Path
from typing import Any

import msgspec
from kubernetes import client, config
from urllib3.exceptions import NewConnectionError, TimeoutError

from trainguard.text import printable, shorten

CONNECTIONS = 32


class ClusterError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _Status(msgspec.Struct):
    message: str = ""


class Api:
    def __init__(self, configuration: client.Configuration, namespace: str = "default") -> None:
        # Retries would multiply every timeout.
        configuration.retries = False
        configuration.connection_pool_maxsize = CONNECTIONS
        self._client = client.ApiClient(configuration)
        self.namespace = namespace

    @classmethod
    def from_kubeconfig(cls, path: Path | None, context: str | None = None) -> "Api":
        """With no path, the kubeconfig that kubectl would use."""
        configuration, file = client.Configuration(), str(path) if path else None
        try:
            config.load_kube_config(file, context, configuration, persist_config=False)
            contexts, current = config.list_kube_config_contexts(file)
        except Exception as error:  # the loader lets any error of a malformed file through
            cause = "no such file" if path and not path.exists() else shorten(str(error).split("\n")[0], 200)
            raise ClusterError(printable(f"cannot use the kubeconfig {file or 'of kubectl'}: {cause}")) from None
        chosen = next((entry for entry in contexts if entry["name"] == context), current)
        return cls(configuration, chosen["context"].get("namespace") or "default")

    @classmethod
    def in_cluster(cls) -> "Api":
        configuration = client.Configuration()
        try:
            config.load_incluster_config(configuration)
        except config.ConfigException as error:
            raise ClusterError(f"--in-cluster works only in a pod: {error}") from None
        return cls(configuration)

    def request(
        self,
        method: str,
        path: str,
        timeout: float,
        query: dict[str, Any] | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> bytes:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        try:
            request = self._client.param_serialize(
                method, path, None, list((query or {}).items()), headers, body, auth_settings=["BearerToken"]
            )
            response = self._client.call_api(*request, _request_timeout=timeout)
            content: bytes = response.read()
        except Exception as error:  # the network, TLS, or refreshing a token: each raises its own kinds
            is_slow = isinstance(error, TimeoutError) and not isinstance(error, NewConnectionError)
            fault = "did not answer in time" if is_slow else f"could not be reached ({type(error).__name__})"
            raise ClusterError(f"the API server {fault}") from None
        if response.status >= 300:
            raise ClusterError(f"the API server answered {response.status} {_reason(content)}", response.status)
        return content

    def json(self, method: str, path: str, timeout: float, **options: Any) -> Any:
        try:
            return msgspec.json.decode(self.request(method, path, timeout, **options))
        except (msgspec.DecodeError, RecursionError):
            raise ClusterError("the API server's answer could not be read as JSON") from None


def _reason(content: bytes) -> str:
    try:
        return printable(shorten(msgspec.json.decode(content, type=_Status).message, 300))
    except msgspec.DecodeError:
        return ""
