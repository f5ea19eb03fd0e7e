"""Which cluster to talk to, and as whom.

The `kubernetes` package loads both. Where it would differ from kubectl, this corrects it or stops with an error.
"""

# The loader has no annotations.
# mypy: allow-untyped-calls

import os
import ssl
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from kubernetes import client, config
from kubernetes.config import kube_config
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.exec_provider import ExecProvider

from trainguard.text import printable, shorten

_STATIC_CREDENTIALS = ("client-certificate", "client-certificate-data", "username")


class CredentialsError(Exception):
    pass


class Credentials(NamedTuple):
    configuration: client.Configuration
    namespace: str = "default"
    impersonation: tuple[tuple[str, str], ...] = ()

    def headers(self) -> list[tuple[str, str]]:
        """Renews a token that has expired, so it may block."""
        try:
            token = self.configuration.get_api_key_with_prefix("BearerToken")
        except Exception as error:  # a plugin, a file or an identity provider: each raises its own kinds
            raise CredentialsError(f"cannot renew the credentials: {_cause(error)}") from None
        return [*([("Authorization", token.strip())] if token else []), *self.impersonation]

    def proxy(self) -> str | None:
        configuration = self.configuration
        is_direct = client.rest.should_bypass_proxies(configuration.host, configuration.no_proxy or "")
        return None if is_direct else configuration.proxy

    def tls_context(self) -> ssl.SSLContext:
        configuration, context = self.configuration, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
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
            raise CredentialsError(f"cannot use the kubeconfig's certificates: {error}") from None
        return context


def in_cluster() -> Credentials:
    configuration = client.Configuration()
    try:
        config.load_incluster_config(configuration)
    except config.ConfigException as error:
        raise CredentialsError(f"--in-cluster works only in a pod: {error}") from None
    return Credentials(configuration)


def from_kubeconfig(path: Path | None, context: str | None) -> Credentials:
    """With no path, the files that kubectl would use."""
    files = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
    try:
        return _load(files, context)
    except Exception as error:  # the loader lets any error of a malformed file through
        raise CredentialsError(printable(f"cannot use the kubeconfig {files}: {_cause(error)}")) from None


def _load(files: str, context: str | None) -> Credentials:
    merger = kube_config.KubeConfigMerger(files)
    if merger.config is None:
        raise CredentialsError("no such file")
    # For kubectl the first file that names a context wins. For the library, the last.
    named = (file.get("current-context") for file in merger.config_files.values())
    if not (context := context or next(filter(None, named), None)):
        raise CredentialsError("it has no current-context; set one with `kubectl config use-context`")
    loader, configuration = _Loader(merger.config, context, config_base_path=None), client.Configuration()
    chosen = loader.current_context["context"]
    if chosen.get("user") and loader.user is None:
        raise CredentialsError(f"context {context} names the user {chosen['user']}, which it does not define")
    impersonation = _impersonation(loader.user or {})
    loader.load_and_set(configuration)
    return Credentials(configuration, chosen.get("namespace") or "default", impersonation)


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


class _Loader(kube_config.KubeConfigLoader):
    """When a way of signing in fails, the library's own loader goes on to the next, and at last as anonymous."""

    _user: Any

    @property
    def user(self) -> dict[str, Any] | None:
        return None if self._user is None else {key: value for key, value in self._user.value.items() if value}

    def _load_auth_provider_token(self) -> bool:
        provider = (self.user or {}).get("auth-provider")
        if provider and not super()._load_auth_provider_token():
            raise CredentialsError(f"the auth-provider {provider.get('name')} gave no token; use an exec plugin")
        return bool(provider)

    def _load_user_token(self) -> bool:
        if not (file := (self.user or {}).get("tokenFile")):
            return bool(super()._load_user_token())
        if not (token := Path(self._get_base_path(self._user.path), file).read_text().strip()):
            raise CredentialsError(f"the tokenFile {file} is empty")
        self.token = f"Bearer {token}"
        return True

    def _load_from_exec_plugin(self) -> bool:
        user = self.user or {}
        if "exec" not in user or any(key in user for key in _STATIC_CREDENTIALS):
            return False
        status = self._run_plugin()
        if status.get("token"):
            self.token = f"Bearer {status['token']}"
        elif status.get("clientCertificateData") and status.get("clientKeyData"):
            self.cert_file, self.key_file = (
                kube_config.FileOrData(status, None, key, base64_file_content=False).as_file()
                for key in ("clientCertificateData", "clientKeyData")
            )
        else:
            raise CredentialsError(f"the exec plugin {user['exec']['command']} gave neither a token nor a certificate")
        if status.get("expirationTimestamp"):
            self.expiry = parse_rfc3339(status["expirationTimestamp"])
        return True

    def _run_plugin(self) -> Any:
        plugin = self._user["exec"]
        try:
            return ExecProvider(plugin, self._get_base_path(self._user.path), self._cluster).run()
        except Exception as error:  # on a terminal, the library fails while it words its own error
            cause = f": {_cause(error)}" if isinstance(error, config.ConfigException | OSError) else ""
            raise CredentialsError(f"the exec plugin {plugin.safe_get('command')} failed{cause}") from None


def _cause(error: Exception) -> str:
    return printable(shorten(str(error).split("\n")[0], 300))
