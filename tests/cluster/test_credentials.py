"""The client is who kubectl would be with the same kubeconfig, or it stops."""

import json
import sys

import pytest

from harness.paths import find_tool
from harness.processes import run, trainguard
from trainguard.client.api import Api, ClusterError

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


def identity(api):
    return api.json("POST", WHO_AM_I, 30, body=QUESTION)["status"]["userInfo"]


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
    ],
    ids=["as", "as-everything", "exec", "token-before-exec", "token-file"],
)
def test_the_user_is_the_one_kubectl_would_be(kubeconfig, token, tmp_path, user):
    (tmp_path / "token").write_text(f"{token}\n")
    path = kubeconfig(user(token))
    theirs = run(find_tool("kubectl"), f"--kubeconfig={path}", "create", "--raw", WHO_AM_I, "-f-", stdin="{}")
    assert identity(Api.from_kubeconfig(path)) == json.loads(theirs.stdout)["status"]["userInfo"]


def test_a_watch_impersonates_too(kubeconfig, token):
    api = Api.from_kubeconfig(kubeconfig({"token": token, "as": "nobody", "as-groups": ["a", "b"]}))
    with pytest.raises(ClusterError, match=r'403 .* User "nobody" cannot watch'):
        list(api.watch("/api/v1/nodes", "0", 1))


@pytest.mark.parametrize(
    ("user", "top_level", "cause"),
    [
        ({"exec": plugin("exit('please log in')")}, {}, "exec plugin .* failed.*please log in"),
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
        Api.from_kubeconfig(kubeconfig(user, **top_level))


def test_a_plugin_that_fails_later_stops_the_call(kubeconfig, token, tmp_path):
    expired = printing({"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"})
    expired["args"][1] += "; open('ran', 'x')"
    with pytest.raises(ClusterError, match=r"cannot renew the credentials: the exec plugin .* failed"):
        identity(Api.from_kubeconfig(kubeconfig({"exec": expired})))


def test_a_context_can_be_named_when_none_is_current(kubeconfig, token, namespace):
    path = kubeconfig({"token": token}, **{"current-context": ""})
    result = trainguard("scan", "--kubeconfig", path, "--context", "test", "-n", namespace)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_first_file_names_the_context(kubeconfig, token, monkeypatch):
    other = {"name": "other", "context": {"cluster": "test", "user": "test", "namespace": "other"}}
    files = [
        kubeconfig({"token": token}, "blank", **{"current-context": ""}),
        kubeconfig({}, "first"),
        kubeconfig({}, "last", contexts=[other], **{"current-context": "other"}),
    ]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)))
    assert Api.from_kubeconfig(None).namespace == "default"
