"""The second step of the install: the right never exists without its guard."""

import contextlib
import json

import pytest

from harness.deploying import CHART, MANIFESTS, documented, kustomized
from harness.installation import NAMESPACE
from harness.processes import run, wait_for
from harness.rehearsing import ADMISSION, POD, post

_RBAC = "/apis/rbac.authorization.k8s.io/v1"
ROLE, BINDING = f"{_RBAC}/clusterroles", f"{_RBAC}/clusterrolebindings"
GUARD = [f"{ADMISSION}/validatingadmissionpolicies", f"{ADMISSION}/validatingadmissionpolicybindings"]
NOTHING, GUARDED = (False, False), (True, True)
ON, OFF = "--set rehearsal.enabled=true", "--set rehearsal.enabled=false"


def state_of(objects):
    """Whether the right exists, and whether its guard does."""
    has_right = objects[ROLE] and objects[BINDING] and objects[BINDING].get("subjects")
    return bool(has_right), all(objects[path] for path in GUARD)


def state(cluster):
    answers = {path: cluster.admin.get(f"{path}/trainguard-rehearsal") for path in (ROLE, BINDING, *GUARD)}
    return state_of({path: answer.is_success and answer.json() for path, answer in answers.items()})


@contextlib.contextmanager
def never_unguarded(cluster):
    """Replays each write to the right and its guard, in the store's order. Yields the states that were passed."""
    ours = {"fieldSelector": "metadata.name=trainguard-rehearsal"}
    before = {path: cluster.admin.get(path, params=ours).json() for path in (ROLE, BINDING, *GUARD)}
    objects = {path: next(iter(listed["items"]), None) for path, listed in before.items()}
    states, events = [state_of(objects)], []
    yield states

    for path, listed in before.items():
        query = ours | {"watch": "true", "resourceVersion": listed["metadata"]["resourceVersion"], "timeoutSeconds": 1}
        events.append((path, cluster.admin.send(cluster.admin.build_request("GET", path, params=query), stream=True)))
    events = [(path, json.loads(line)) for path, stream in events for line in stream.iter_lines()]
    for path, event in sorted(events, key=lambda pair: int(pair[1]["object"]["metadata"]["resourceVersion"])):
        objects[path] = event["type"] != "DELETED" and event["object"]
        states.append(state_of(objects))
    assert states[-1] == state(cluster)
    assert (True, False) not in states


def assert_kept_to_dry_runs(cluster, home):
    headers = {"Authorization": f"Bearer {cluster.token_of(home, 'trainguard')}"}

    def create(namespace, pod=POD, **query):
        return cluster.admin.post(f"/api/v1/namespaces/{namespace}/pods", json=pod, params=query, headers=headers)

    namespace = cluster.new_namespace()
    probe = POD | {"metadata": {"name": "probe", "annotations": {"trainguard/probe": ""}}}
    wait_for(lambda: "may only rehearse" in create(namespace, probe, dryRun="All").text)
    rehearsed = create(namespace, dryRun="All")
    assert rehearsed.status_code == 201
    level = cluster.admin.get("/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/trainguard-rehearsal")
    uid = level.json()["metadata"]["uid"]
    wait_for(lambda: create(namespace, dryRun="All").headers["X-Kubernetes-PF-PriorityLevel-UID"] == uid)

    cluster.admin.post("/api/v1/namespaces/kube-system/serviceaccounts", json={"metadata": {"name": "default"}})
    for target in (namespace, "kube-system"):
        refused = create(target)
        assert (refused.status_code, "may only rehearse" in refused.text) == (403, True)
        assert cluster.admin.get(f"/api/v1/namespaces/{target}/pods").json()["items"] == []
    applying = headers | {"Content-Type": "application/apply-patch+yaml"}
    path = f"/api/v1/namespaces/{namespace}/pods"
    assert cluster.admin.patch(f"{path}/a?fieldManager=a", json=POD, headers=applying).status_code == 403
    assert cluster.admin.post(path, json=POD).status_code == 201


@pytest.fixture(scope="module")
def limited(prepared):
    """A user with every right of an installer but that to write admission policies."""
    groups = ["", "apps", "policy", "rbac.authorization.k8s.io", "flowcontrol.apiserver.k8s.io"]
    rules = [
        {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {
            "apiGroups": ["admissionregistration.k8s.io"],
            "resources": ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
            "verbs": ["*"],
        },
    ]
    post(prepared.cluster, ROLE, "limited", rules=rules)
    prepared.cluster.kubectl("create", "clusterrolebinding", "limited", "--clusterrole=limited", "--user=limited")
    return "limited"


@pytest.mark.parametrize("home", [NAMESPACE, "elsewhere"])
def test_with_kubectl(site, home):
    if home != NAMESPACE:
        site.cluster.new_namespace(name=home)
    with never_unguarded(site.cluster):
        site.run(f"kubectl kustomize manifests | sed s/{NAMESPACE}/{home}/ | kubectl apply -f -")
        assert site.run(documented("install.md", "make rehearsal")).stderr == ""
        assert_kept_to_dry_runs(site.cluster, home)
        site.run(documented("install.md", "kubectl delete").splitlines()[1])
    assert not [path for path in site.installed() if "rehearsal" in path]


def test_neither_folder_grants_anything_alone(site):
    site.run("kubectl apply -k manifests/rehearsal --warnings-as-errors")
    assert state(site.cluster) == (False, True)
    site.run("kubectl delete -k manifests/rehearsal; kubectl apply -k manifests/rehearsal/grant")
    assert state(site.cluster) == NOTHING


def test_with_helm_in_another_namespace(site):
    """The binding begins as a hook, and joins the release at the next upgrade. Both forms must go when told to."""
    upgrade = f"helm upgrade --install trainguard {CHART} -n platform --create-namespace"
    with never_unguarded(site.cluster):
        site.run(f"{upgrade} {ON}")
        assert_kept_to_dry_runs(site.cluster, "platform")
        for command, expected in [
            (f"{upgrade} {OFF}", NOTHING),
            (f"{upgrade} {ON}", GUARDED),
            (f"{upgrade} {ON}", GUARDED),
            (f"{upgrade} {OFF}", NOTHING),
            ("helm rollback trainguard 4 -n platform", GUARDED),
            ("helm rollback trainguard 1 -n platform", GUARDED),
            ("helm uninstall trainguard -n platform", NOTHING),
        ]:
            site.run(command)
            assert state(site.cluster) == expected, command
            assert expected == GUARDED or not [path for path in site.installed() if "rehearsal" in path]
    assert site.installed() == []


@pytest.mark.parametrize("left_behind", [False, True])
def test_an_installer_who_may_not_write_the_guard_grants_nothing(site, limited, left_behind):
    if left_behind:
        site.run("kubectl apply -k manifests/rehearsal/grant")
    with never_unguarded(site.cluster):
        made = site.run(f"make rehearsal KUBECTL='kubectl --as={limited}'", check=False)
        assert "Nothing was granted, since the guard could not be applied" in made.stderr
        for _ in ("install", "upgrade"):
            assert "validatingadmissionpolic" in site.helm_upgrade(f"{ON} --kube-as-user={limited}", check=False).stderr
    assert state(site.cluster) == NOTHING

    site.helm_upgrade(ON)
    assert state(site.cluster) == GUARDED


def test_nothing_is_granted_if_something_else_refuses_the_probe(site):
    result = site.run("make rehearsal", check=False)
    assert (result.returncode, state(site.cluster)) == (2, (False, True))
    assert "the guard could not be tested" in result.stderr
    assert 'serviceaccount "trainguard" not found' in result.stderr


def test_an_upgrade_with_kubectl_never_interrupts_the_right(site):
    site.apply_released("rehearsal.enabled=true")
    with never_unguarded(site.cluster) as states:
        site.run("make deploy IMAGE=b; kubectl apply -k manifests/rehearsal; make rehearsal")
    assert set(states) == {GUARDED}


def test_an_upgrade_with_helm_never_interrupts_the_right(site):
    site.install_released_chart("rehearsal.enabled=true")
    with never_unguarded(site.cluster) as states:
        site.helm_upgrade("--reuse-values")
        site.helm_upgrade("--reuse-values")
    assert set(states) == {GUARDED}
    with never_unguarded(site.cluster):
        site.run(f"helm rollback trainguard 1 -n {NAMESPACE}")
    assert state(site.cluster) == GUARDED


def test_helm_leaves_a_right_that_make_granted(site):
    site.helm_upgrade("")
    site.run("make rehearsal")
    site.helm_upgrade("")
    assert state(site.cluster) == GUARDED


def test_the_guard_can_be_applied_alone(prepared):
    options = ["-k", MANIFESTS / "rehearsal", "-l", "app.kubernetes.io/component=guard", "--dry-run=server", "-oname"]
    kinds = [line.partition(".")[0] for line in prepared.cluster.kubectl("apply", *options).stdout.split()]
    assert kinds == ["validatingadmissionpolicy", "validatingadmissionpolicybinding"]


@pytest.mark.parametrize("options", [[], ["--set", "rehearsal=null"]])
def test_no_upgrade_grants_it_unasked(helm, options):
    result = run(helm, "template", CHART, "--is-upgrade", *options)
    assert (result.returncode, "trainguard-rehearsal" in result.stdout) == (0, False)
    assert "trainguard-rehearsal" not in json.dumps(list(kustomized(".").values()))
