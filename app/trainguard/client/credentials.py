"""Which cluster to talk to, and as whom.

The `kubernetes` package loads both. Where it would differ from kubectl, this corrects it or stops with an error.
"""

# The loader has no annotations.
# mypy: allow-untyped-calls

import json
import os
import ssl
import subprocess
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from kubernetes import client, config
from kubernetes.config import kube_config
from yarl import URL

from trainguard.text import masked, printable, shorten

_STATIC_CREDENTIALS = ("client-certificate", "client-certificate-data", "username")
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class CredentialsError(Exception):
    pass


class SignIn(NamedTuple):
    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext


class Credentials:
    """`load` fills in a configuration, and is told whether the API server has refused what it gave last."""

    def __init__(
        self,
        load: Callable[[client.Configuration, bool], None],
        namespace: str = "default",
        impersonation: tuple[tuple[str, str], ...] = (),
        proxy_url: str | None = None,
    ) -> None:
        self._load, self.namespace, self._impersonation = load, namespace, impersonation
        self._configuration = client.Configuration()
        self._certificate: bytes | None = None
        self.sign_in = self._sign_in(was_refused=False)
        self.server = self._configuration.host
        self.server_name = self._configuration.tls_server_name if self.server.startswith("https:") else None
        self.proxy = proxy_url or proxy_from_environment(URL(self.server))
        if self.proxy and not self.proxy.startswith(("http://", "https://")):
            raise CredentialsError("only an http:// or https:// proxy can be used to reach the API server")

    def renew(self, was_refused: bool) -> None:
        """Reads files again, and runs a plugin whose credential has expired or was refused, so it may block."""
        try:
            self.sign_in = self._sign_in(was_refused)
        except Exception as error:  # a plugin, a file or an identity provider: each raises its own kinds
            raise CredentialsError(f"cannot renew the credentials: {_cause(error)}") from None

    def _sign_in(self, was_refused: bool) -> SignIn:
        configuration = self._configuration
        self._load(configuration, was_refused)
        certificate = Path(configuration.cert_file).read_bytes() if configuration.cert_file else b""
        # Connections are pooled by their context, so a new certificate gets new ones.
        tls = self.sign_in.tls if certificate == self._certificate else _tls_context(configuration)
        self._certificate = certificate
        # The Kubeflow SDKs hold the library below 36, where the key is "authorization".
        token = configuration.api_key.get("BearerToken") or configuration.api_key.get("authorization")
        return SignIn((*([("Authorization", token.strip())] if token else []), *self._impersonation), tls)


def _tls_context(configuration: client.Configuration) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Go trusts any certificate in the CA file, be it an intermediate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if not configuration.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif configuration.ssl_ca_cert:
            context.load_verify_locations(configuration.ssl_ca_cert)
        else:
            context.load_default_certs()
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file)
    except OSError as error:
        raise CredentialsError(f"its certificates cannot be used: {error}") from None
    return context


def proxy_from_environment(server: URL) -> str | None:
    """By Go's rules, which are not Python's."""
    proxy, exempt = (
        os.environ.get(name.upper()) or os.environ.get(name, "") for name in (f"{server.scheme}_proxy", "no_proxy")
    )
    entries = ["127.0.0.0/8", "::1", *exempt.lower().split(",")]
    if not proxy or server.host == "localhost" or any(_is_exempt(server, entry.strip()) for entry in entries):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_exempt(server: URL, entry: str) -> bool:
    host, entry = server.host or "", entry.removesuffix(f":{server.port}").strip("[]")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    # With a dot in front, only the names below it.
    return entry in ("*", host) or (bool(entry) and host.endswith("." + entry.removeprefix("*").removeprefix(".")))


def in_cluster() -> Credentials:
    try:
        return Credentials(lambda configuration, _: config.load_incluster_config(configuration))
    except config.ConfigException as error:
        raise CredentialsError(f"--in-cluster works only in a pod: {error}") from None


def from_kubeconfig(path: Path | None, context: str | None) -> Credentials:
    """With no path, the files that kubectl would use."""
    files = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
    try:
        return _load(files, context)
    except Exception as error:  # the loader lets any error of a malformed file through
        raise CredentialsError(printable(f"cannot use the kubeconfig {files}: {_cause(error)}")) from None


def _load(files: str, context: str | None) -> Credentials:
    merger = _Merger(files)
    if merger.config is None:
        raise CredentialsError("it is empty" if merger.paths else "no such file")
    # For kubectl the first file that names a context wins. For the library, the last.
    named = (file.get("current-context") for file in merger.config_files.values())
    if not (context := context or next(filter(None, named), None)):
        raise CredentialsError("it has no current-context; set one with `kubectl config use-context`")
    loader = _Loader(merger.config, context, config_base_path=None)
    chosen = loader.current_context["context"]
    if chosen.get("user") and loader.user is None:
        raise CredentialsError(f"context {context} names the user {chosen['user']}, which it does not define")
    namespace = chosen.get("namespace") or "default"
    return Credentials(loader.load, namespace, _impersonation(loader.user or {}), loader.cluster.get("proxy-url"))


def _impersonation(user: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
    headers += [("Impersonate-Group", group) for group in _texts(user.get("as-groups"), "as-groups")]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in _texts(values, "as-user-extra")]
    if user.get("as"):
        headers.append(("Impersonate-User", user["as"]))
    elif headers:
        raise CredentialsError("as-uid, as-groups and as-user-extra need a user to act as; set `as`")
    if not all(isinstance(value, str) for _, value in headers):
        raise CredentialsError("as, as-uid, as-groups and as-user-extra take strings; quote the value")
    return tuple(headers)


def _texts(values: object, key: str) -> list[str]:
    if not isinstance(values, list | None):
        raise CredentialsError(f"{key} takes a list of strings")
    return values or []


class _Merger(kube_config.KubeConfigMerger):
    def load_config(self, path: str) -> None:
        # It is raised for an empty file, which for kubectl is an empty config.
        with suppress(config.ConfigException):
            super().load_config(path)


class _ExecStatus(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: _ExecStatus


class _Loader(kube_config.KubeConfigLoader):
    """When a way of signing in fails, the library's own loader goes on to the next, and at last as anonymous."""

    _user: Any
    _cluster: Any
    token: Any
    _from_plugin: _ExecStatus | None = None
    _from_file = ""

    def load(self, configuration: client.Configuration, was_refused: bool) -> None:
        expires = self._from_plugin and self._from_plugin.expiration_timestamp
        if was_refused or (expires and expires <= datetime.now(UTC)):
            self._from_plugin = None
        self.load_and_set(configuration)

    @property
    def cluster(self) -> dict[str, Any]:
        return dict(self._cluster.value)

    @property
    def user(self) -> dict[str, Any] | None:
        return None if self._user is None else {key: value for key, value in self._user.value.items() if value}

    def _load_auth_provider_token(self) -> bool:
        provider = (self.user or {}).get("auth-provider")
        if provider and not super()._load_auth_provider_token():
            raise CredentialsError(f"the auth-provider {provider.get('name')} gave no token; use an exec plugin")
        return bool(provider)

    def _load_user_token(self) -> bool:
        user = self.user or {}
        if not (file := user.get("tokenFile")):
            return bool(super()._load_user_token())
        # A file that is being replaced may be missing or empty for a moment.
        token = self._from_file or user.get("token")
        try:
            token = Path(self._get_base_path(self._user.path), file).read_text().strip() or token
        except OSError:
            if not token:
                raise
        if not token:
            raise CredentialsError(f"the tokenFile {file} is empty")
        self._from_file, self.token = token, f"Bearer {token}"
        return True

    def _load_from_exec_plugin(self) -> bool:
        user = self.user or {}
        if "exec" not in user or any(key in user for key in _STATIC_CREDENTIALS):
            return False
        status = self._from_plugin or self._run_plugin(user["exec"])
        has_certificate = status.client_certificate_data and status.client_key_data
        if not (status.token or has_certificate):
            raise CredentialsError(f"the exec plugin {user['exec']['command']} gave neither a token nor a certificate")
        self._from_plugin, self.token = status, status.token and f"Bearer {status.token}"
        if has_certificate:
            self.cert_file, self.key_file = (
                kube_config.FileOrData({"pem": pem}, None, "pem", base64_file_content=False).as_file()
                for pem in (status.client_certificate_data, status.client_key_data)
            )
        return True

    def _run_plugin(self, plugin: dict[str, Any]) -> _ExecStatus:
        """The library would give it standard input, which may hold the manifests, and hide its prompt."""
        name, mode = plugin["command"], plugin.get("interactiveMode")
        is_interactive = mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
        if mode == "Always" and not is_interactive:
            raise CredentialsError(f"the exec plugin {name} needs a terminal as standard input")
        spec = {"interactive": is_interactive} | ({"cluster": self._info()} if plugin.get("provideClusterInfo") else {})
        request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
        variables = {variable["name"]: variable["value"] for variable in plugin.get("env") or ()}
        command = os.path.join(self._get_base_path(self._user.path), name) if os.sep in name else name
        try:
            output = subprocess.check_output(
                [command, *(plugin.get("args") or ())],
                stdin=None if is_interactive else subprocess.DEVNULL,
                env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            )
            return msgspec.json.decode(output, type=_ExecCredential).status
        except OSError as error:
            cause = " ".join(f"{error.strerror}. {plugin.get('installHint') or ''}".split())
        except subprocess.CalledProcessError as error:  # its text holds the arguments, which may be secret
            cause = f"it exited with {error.returncode}"
        except msgspec.DecodeError:
            cause = "it printed no ExecCredential"
        raise CredentialsError(f"the exec plugin {name} failed: {cause}")

    def _info(self) -> dict[str, Any]:
        cluster, folder = self.cluster, self._get_base_path(self._cluster.path)
        if file := cluster.pop("certificate-authority", None):
            cluster.setdefault("certificate-authority-data", b64encode(Path(folder, file).read_bytes()).decode())
        extensions = {entry["name"]: entry["extension"] for entry in cluster.pop("extensions", None) or ()}
        return cluster | {"config": extensions.get(_EXEC_EXTENSION)}


def _cause(error: Exception) -> str:
    return printable(shorten(masked(str(error).split("\n")[0]), 300))
