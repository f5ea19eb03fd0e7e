"""The client is who kubectl would be with the same kubeconfig, or it stops."""

import json
import ssl
import sys
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from yarl import URL

from harness.examples import make
from harness.paths import find_tool
from harness.processes import run, trainguard
from harness.stand_in import StandIn, with_client
from trainguard.client import api
from trainguard.client.api import Client, ClusterError
from trainguard.client.credentials import Credentials, proxy_from_environment
from trainguard.queries.kinds import NODES
from trainguard.tls.issuing import KeyPair, issue_ca, issue_leaf

WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
QUESTION = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
EXEC_VERSION = "client.authentication.k8s.io/v1"


def plugin(program):
    return {"apiVersion": EXEC_VERSION, "command": sys.executable, "args": ["-c", program], "interactiveMode": "Never"}


def printing(status):
    return plugin(f"print({json.dumps({'apiVersion': EXEC_VERSION, 'kind': 'ExecCredential', 'status': status})!r})")


@pytest.fixture
def token(cluster):
    return cluster.admin.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    def write(user, file="kubeconfig", **top_level):
        config = json.loads(cluster.kubeconfig.read_text()) | {"users": [{"name": "test", "user": user}]}
        (tmp_path / file).write_text(json.dumps(config | top_level))
        return tmp_path / file

    return write


async def who_am_i(client):
    return (await client.send("POST", WHO_AM_I, body=QUESTION)).checked().json()["status"]["userInfo"]


def identity(client):
    return with_client(client, who_am_i)


def watch_nodes(client):
    return anext(client.watch(NODES, "0", 1), None)


@pytest.mark.parametrize(
    "user",
    [
        lambda token: {"token": token, "as": "nobody"},
        lambda token: {
            "token": token,
            "as": "zoë",
            "as-uid": "7",
            "as-groups": ["a", "b, c"],
            "as-user-extra": {"example.com/scope": ["x", "y"], "50%": ["z"]},
        },
        lambda token: {"exec": printing({"token": token}), "as": "nobody"},
        lambda token: {"exec": plugin("exit(1)"), "token": token},
        lambda token: {"tokenFile": "token", "token": "stale"},
        lambda token: {"tokenFile": "absent", "token": token},
    ],
    ids=["as", "as-everything", "exec", "token-before-exec", "token-file", "no-token-file"],
)
def test_the_user_is_the_one_kubectl_would_be(kubeconfig, token, tmp_path, user):
    (tmp_path / "token").write_text(f"{token}\n")
    path = kubeconfig(user(token))
    theirs = run(find_tool("kubectl"), f"--kubeconfig={path}", "create", "--raw", WHO_AM_I, "-f-", stdin="{}")
    assert identity(Client.from_kubeconfig(path)) == json.loads(theirs.stdout)["status"]["userInfo"]


def test_a_watch_impersonates_too(kubeconfig, token):
    client = Client.from_kubeconfig(kubeconfig({"token": token, "as": "nobody", "as-groups": ["a", "b"]}))
    with pytest.raises(ClusterError, match=r'403 .* User "nobody" cannot watch'):
        with_client(client, watch_nodes)


@pytest.mark.parametrize(
    ("user", "top_level", "cause"),
    [
        ({"exec": plugin("exit('please log in')")}, {}, "exec plugin .* failed: it exited with 1"),
        ({"exec": plugin("") | {"interactiveMode": "Always"}}, {}, "needs a terminal"),
        ({"exec": plugin("") | {"command": "./absent"}}, {}, "exec plugin ./absent failed.*No such file"),
        ({"exec": plugin("print('hello')")}, {}, "exec plugin .* failed"),
        ({"exec": printing({})}, {}, "neither a token nor a certificate"),
        ({"auth-provider": {"name": "azure"}}, {}, "auth-provider azure gave no token"),
        ({"tokenFile": "absent"}, {}, "No such file"),
        ({"token": "t", "as-groups": ["a"]}, {}, "set `as`"),
        ({"token": "t", "as": "a", "as-groups": "admins"}, {}, "as-groups takes a list"),
        ({}, {"users": []}, "names the user test, which it does not define"),
        ({"token": "t"}, {"current-context": ""}, "no current-context"),
    ],
)
def test_credentials_that_cannot_be_had_are_an_error(kubeconfig, user, top_level, cause):
    with pytest.raises(ClusterError, match=cause):
        Client.from_kubeconfig(kubeconfig(user, **top_level))


def test_a_plugin_that_fails_later_stops_the_call(kubeconfig, token, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "_CREDENTIALS_SECONDS", 0)
    expired = printing({"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"})
    expired["args"][1] += "; open('ran', 'x')"
    with pytest.raises(ClusterError, match=r"cannot renew the credentials: the exec plugin .* failed"):
        identity(Client.from_kubeconfig(kubeconfig({"exec": expired})))


def test_a_context_can_be_named_when_none_is_current(kubeconfig, token, namespace):
    path = kubeconfig({"token": token}, **{"current-context": ""})
    result = trainguard("scan", "--kubeconfig", path, "--context", "test", "-n", namespace)
    assert result.returncode == 0
    assert [line for line in result.stderr.splitlines() if "the policy installed" not in line] == []


def test_the_first_file_names_the_context_and_an_empty_one_is_skipped(kubeconfig, token, monkeypatch, tmp_path):
    (tmp_path / "empty").touch()
    other = {"name": "other", "context": {"cluster": "test", "user": "test", "namespace": "other"}}
    files = [
        tmp_path / "empty",
        kubeconfig({"token": token}, "blank", **{"current-context": ""}),
        kubeconfig({}, "first"),
        kubeconfig({}, "last", contexts=[other], **{"current-context": "other"}),
    ]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)))
    assert Client.from_kubeconfig(None).namespace == "default"


def test_a_plugin_gets_no_manifest_shows_its_prompt_and_keeps_the_folder(kubeconfig, token, namespace, tmp_path):
    greedy = printing({"token": token}) | {"interactiveMode": "IfAvailable"}
    greedy["args"][1] += "; import os, sys; sys.stdin.read(); print('log in from', os.getcwd(), file=sys.stderr)"
    job, folder = make("tf", {"Chief.replicas": 2}), tmp_path / "work"
    folder.mkdir()
    options = ("--kubeconfig", kubeconfig({"exec": greedy}), "-n", namespace)
    result = trainguard("check", "-", *options, stdin=json.dumps(job), cwd=folder)
    assert (result.returncode, "[two-chiefs]" in result.stdout) == (1, True)
    assert result.stderr.count(f"log in from {folder}") == 1


def test_a_plugin_beside_the_kubeconfig_is_found_and_told_of_the_cluster(kubeconfig, token, tmp_path, cluster):
    script = tmp_path / "login"
    credential = json.dumps({"status": {"token": token}})
    script.write_text(f"#!/bin/sh\nprintf %s \"$KUBERNETES_EXEC_INFO\" >$OUT\necho '{credential}'")
    script.chmod(0o700)
    variables = [{"name": "OUT", "value": str(tmp_path / "info")}]
    login = plugin("") | {"command": "./login", "env": variables, "provideClusterInfo": True}
    assert identity(Client.from_kubeconfig(kubeconfig({"exec": login})))["username"] == "admin"
    told = json.loads((tmp_path / "info").read_text())["spec"]["cluster"]
    assert (told["server"], "certificate-authority-data" in told) == (cluster.url, True)


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
def test_a_token_that_is_refused_is_fetched_anew(kubeconfig, token, tmp_path, source):
    file = tmp_path / "token"
    file.write_text("revoked")
    reading = plugin(f"import json; print(json.dumps({{'status': {{'token': open({str(file)!r}).read()}}}}))")
    client = Client.from_kubeconfig(kubeconfig({source: reading if source == "exec" else "token"}))
    file.write_text(token)
    assert identity(client)["username"] == "admin"


def serving_tls(folder, stand_in, pair, **cluster):
    """The stand-in's TLS context, and its kubeconfig with these fields for the cluster."""
    (folder / "server.pem").write_bytes(pair.certificate_pem + pair.key_pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    stand_in.tls = context
    config = json.loads(stand_in.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": f"https://127.0.0.1:{stand_in.server_port}", **cluster}
    return context, config


def signed_by(issuer, pair, *dropped):
    """The same certificate from another issuer."""
    old = pair.certificate
    dates = old.not_valid_before_utc, old.not_valid_after_utc
    builder = x509.CertificateBuilder(issuer.certificate.subject, old.subject, old.public_key(), 1, *dates)
    for extension in old.extensions:
        if not isinstance(extension.value, (x509.AuthorityKeyIdentifier, *dropped)):
            builder = builder.add_extension(extension.value, extension.critical)
    return KeyPair(builder.sign(issuer.key, hashes.SHA256()), pair.key)


def test_an_intermediate_ca_is_trusted(tmp_path):
    now = datetime.now(UTC)
    intermediate = signed_by(issue_ca(now - timedelta(days=1)), issue_ca(now))
    authority = {"certificate-authority-data": b64encode(intermediate.certificate_pem).decode()}
    with StandIn(tmp_path, lambda request: request.reply(200, b"ok")) as stand_in:
        _, config = serving_tls(tmp_path, stand_in, issue_leaf(intermediate, ["127.0.0.1"], now), **authority)
        stand_in.kubeconfig.write_text(json.dumps(config))
        assert with_client(Client.from_kubeconfig(stand_in.kubeconfig), lambda client: client.get("/")).body == b"ok"


def test_a_plugins_certificate_is_renewed_when_it_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "_CREDENTIALS_SECONDS", 0)
    now, output = datetime.now(UTC), tmp_path / "credential"
    ca = issue_ca(now)

    def issue(name):
        pair = signed_by(ca, issue_leaf(ca, [name], now), x509.ExtendedKeyUsage)
        status = {"clientCertificateData": pair.certificate_pem.decode(), "clientKeyData": pair.key_pem.decode()}
        output.write_text(json.dumps({"status": status | {"expirationTimestamp": "2001-01-01T00:00:00Z"}}))

    async def names(client):
        first = await client.get("/")
        issue("second")
        return first.json(), (await client.get("/")).json()

    with StandIn(tmp_path, lambda r: r.reply(200, r.connection.getpeercert()["subjectAltName"][0][1])) as stand_in:
        unverified = {"insecure-skip-tls-verify": True}
        context, config = serving_tls(tmp_path, stand_in, issue_leaf(ca, ["127.0.0.1"], now), **unverified)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=ca.certificate_pem.decode())
        config["contexts"][0]["context"]["user"] = "test"
        config["users"] = [{"name": "test", "user": {"exec": plugin("") | {"command": "cat", "args": [str(output)]}}}]
        stand_in.kubeconfig.write_text(json.dumps(config))
        issue("first")
        assert with_client(Client.from_kubeconfig(stand_in.kubeconfig), names) == ("first", "second")


@pytest.mark.parametrize(
    ("server", "variables", "is_proxied"),
    [
        ("api.corp.example", {"https_proxy": "http://proxy:3128"}, True),
        ("api.corp.example", {"HTTPS_PROXY": "proxy:3128"}, True),
        ("api.corp.example", {"ALL_PROXY": "socks5://proxy:3128", "HTTP_PROXY": "proxy:3128"}, False),
        *((host, {"HTTPS_PROXY": "proxy:3128"}, False) for host in ("127.0.0.1:6443", "localhost", "[::1]:6443")),
        *(
            (host, {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": f"other.example, {entry},"}, is_proxied)
            for host, entry, is_proxied in [
                ("api.corp.example", "*.corp.example", False),
                ("api.corp.example", "CORP.example:443", False),
                ("api.corp.example", "*", False),
                ("10.1.2.3", "10.0.0.0/8", False),
                ("[fd00::1]:6443", "[fd00::1]:6443", False),
                ("corp.example", ".corp.example", True),
                ("api.megacorp.example", "corp.example", True),
                ("api.corp.example", "corp.example:6443", True),
                ("10.1.2.3", "10.1.2.30", True),
            ]
        ),
    ],
)
def test_the_proxy_is_the_one_kubectl_would_choose(monkeypatch, server, variables, is_proxied):
    monkeypatch.setattr("os.environ", variables)
    assert proxy_from_environment(URL(f"https://{server}")) == ("http://proxy:3128" if is_proxied else None)


def test_the_kubeconfigs_proxy_always_holds_and_a_watch_gives_its_password(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with StandIn(tmp_path, lambda request: request.reply(200, b"")) as proxy:
        config = json.loads(proxy.kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        cluster["proxy-url"] = cluster["server"].replace("//", "//ann:secret@")
        proxy.kubeconfig.write_text(json.dumps(config))
        with_client(Client.from_kubeconfig(proxy.kubeconfig), watch_nodes)
    [request] = proxy.requests
    assert request.path.startswith(f"{cluster['server']}/api/v1/nodes?")
    assert request.headers["Proxy-Authorization"] == f"Basic {b64encode(b'ann:secret').decode()}"


@pytest.mark.parametrize("key", ["BearerToken", "authorization"])
def test_the_token_is_found_where_each_release_of_the_library_puts_it(key):
    credentials = Credentials(lambda configuration, _: configuration.api_key.update({key: "Bearer a"}))
    assert credentials.sign_in.headers == (("Authorization", "Bearer a"),)
