"""Every case that needs a cluster, through a real API server with the shipped RBAC, beside what `check` says of it."""

import json
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from harness.apiserver import warnings_of
from harness.crds import KUEUE
from harness.examples import make, replaced
from harness.furnishing import (
    QUEUE_KINDS,
    WATCHED,
    add,
    catch_up,
    consulted,
    furnished,
    remove_queues,
    serve_queues,
    wait_for_state,
)
from harness.paths import DATA
from harness.processes import wait_for
from harness.rehearsing import pod_webhook
from harness.servers import review_of
from tests.support.cases import CLUSTER_CASES, Case, count_told
from trainguard.cli.main import main
from trainguard.queries.kinds import READABLE

# By version, so that CRDs that share a name are swapped as seldom as possible.
_CASES = sorted(CLUSTER_CASES, key=lambda case: case.submitted["apiVersion"])
_EVERY_SOURCE = [kind.plural for kind in READABLE if kind.is_watched]
_QUEUE_SOURCES = [kind.plural for kind in QUEUE_KINDS]


def case_named(name):
    return Case.read(DATA / "cases" / f"{name}.yaml")


def checked(site, manifest, namespace, folder, *options):
    """In this process, since starting another takes longer than the case."""
    (folder / "job.json").write_text(json.dumps(manifest))
    options = ["--kubeconfig", site.kubeconfig, "-n", namespace, "--output", "json", *options, folder / "job.json"]
    return CliRunner().invoke(main, ["check", *map(str, options)])


def holds(site, replica, case, namespace, folder, sources=WATCHED):
    check = checked(site, case.submitted, namespace, folder, "--rehearse")
    catch_up(site, replica, sources)
    answer = site.create(case.submitted, namespace)

    denial = "" if answer.is_success else answer.json()["message"]
    assert not denial or "validate.trainguard.internal" in denial
    case.verify(denial, warnings_of(answer), None)

    (result,) = json.loads(check.stdout)["results"]
    said = "\n".join([denial, *warnings_of(answer)]).strip()
    assert check.exit_code == int(bool(denial))
    assert len(result["findings"]) == count_told(said)
    assert all(f"[{finding['rule']}]" in said for finding in result["findings"])
    assert "node-1" not in said
    assert 'trainguard_errors_total{source="rule"} 0.0' in replica.metrics()
    return [finding["rule"] for finding in result["findings"]]


def lower_requests(pod):
    """As OpenShift's ClusterResourceOverride does."""
    return [
        {"op": "add", "path": f"/spec/containers/{i}/resources/requests/cpu", "value": f"{int(cpus) * 250}m"}
        for i, container in enumerate(pod["spec"]["containers"])
        if (cpus := container["resources"].get("limits", {}).get("cpu"))
    ]


@contextmanager
def with_lowered_requests(site, case):
    with furnished(site, case.documents[:2]) as namespace, pod_webhook(site, namespace, lower_requests):
        for pod in case.documents[2:-1]:
            add(site, pod, namespace)
        yield namespace


@pytest.fixture(scope="class")
def replica(site, request):
    """Kueue's CRDs come after it has started, or never."""
    remove_queues(site)
    with site.installation.replica(behind_service=True).ready() as running:
        wait_for_state(running, "absent", _QUEUE_SOURCES)
        if request.cls is TestWithKueue:
            serve_queues(site)
            wait_for_state(running, "current", _EVERY_SOURCE)
        wait_for(lambda: "trainguard_rehearsal_guarded 1.0" in running.metrics())
        yield running


class TestWithoutKueue:
    @pytest.mark.parametrize("case", [case for case in _CASES if case.path.parent.name != "kueue"], ids=repr)
    def test_case(self, site, replica, case, tmp_path):
        with furnished(site, case.documents[:-1]) as namespace:
            holds(site, replica, case, namespace, tmp_path)

    def test_lowered_requests_are_counted_as_the_full_quota_saw_them(self, site, replica, tmp_path):
        case = case_named("doubts/special/quota-lowered-and-full")
        with with_lowered_requests(site, case) as namespace:
            assert "quota-full" in holds(site, replica, case, namespace, tmp_path)

    def test_requests_that_a_webhook_may_lower_deny_nothing_unrehearsed(self, site, replica, tmp_path):
        case = case_named("doubts/special/quota-lowered-by-webhook")
        with with_lowered_requests(site, case) as namespace:
            unrehearsed = checked(site, case.submitted, namespace, tmp_path)
            assert (unrehearsed.exit_code, "quota-exceeded" in unrehearsed.stdout) == (0, True)
            assert "quota-exceeded" not in holds(site, replica, case, namespace, tmp_path)

    def test_no_queue_rule_speaks(self, site, replica):
        for name in ("local-queue-missing", "workload-priority-missing", "label-on-template", "role-in-lower-case"):
            assert warnings_of(site.create(case_named(f"kueue/{name}").submitted, site.new_namespace())) == []


class TestWithKueue:
    @pytest.mark.parametrize("case", [case for case in _CASES if case.path.parent.name == "kueue"], ids=repr)
    def test_case(self, site, replica, case, tmp_path):
        with furnished(site, case.documents[:-1]) as namespace:
            rules = holds(site, replica, case, namespace, tmp_path, _EVERY_SOURCE)
        if case.values("expect") == ["warn"]:
            assert [rule.startswith("queue-") for rule in rules] == [True], rules

    def test_each_command_says_what_the_webhook_does(self, site, replica, tmp_path):
        case = case_named("kueue/above-nominal")
        job = replaced(case.submitted, ("spec", "runPolicy"), {"suspend": True})
        (file := tmp_path / "job.json").write_text(json.dumps(job))
        with furnished(site, case.documents[:-1]) as namespace:
            catch_up(site, replica, _EVERY_SOURCE)
            (warning,) = warnings_of(site.create(job, namespace))
            assert warning.endswith("[queue-too-small]")
            where = [f"--kubeconfig={site.kubeconfig}", "-n", namespace]
            arguments = {"check": file, "plan": file, "scan": "--rule=queue-too-small", "why": job["metadata"]["name"]}
            for command, argument in arguments.items():
                result = CliRunner().invoke(main, [command, str(argument), *where])
                assert warning.partition(": ")[2] in " ".join(result.stdout.split()), result.output

    def test_a_queue_among_the_inputs_is_not_judged_as_the_cluster_has_it(self, site, replica, tmp_path):
        case = case_named("kueue/local-queue-held")
        inputs = {"apiVersion": "v1", "kind": "List", "items": case.documents[-2:]}
        with furnished(site, case.documents[:-1]) as namespace:
            assert "queue-inactive" in checked(site, case.submitted, namespace, tmp_path).stdout
            assert "queue-" not in checked(site, inputs, namespace, tmp_path).stdout.replace("queue-name", "")

    def test_under_the_rights_of_the_last_release_only_a_missing_queue_is_told(self, site, replica):
        role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/trainguard"
        shipped = site.admin.get(role).json()["rules"]
        released = [
            {"apiGroups": ["", KUEUE], "resources": [*WATCHED, "localqueues"], "verbs": ["get", "list", "watch"]}
        ]
        site.installation.patch(role, [{"op": "replace", "path": "/rules", "value": released}])
        try:
            with site.installation.replica().ready() as server:
                wait_for_state(server, "current", [*WATCHED, "localqueues"])
                wait_for_state(server, "forbidden", ["clusterqueues"])
                for name, rules in _UNDER_OLD_RIGHTS.items():
                    case = case_named(f"kueue/{name}")
                    with furnished(site, case.documents[:-1]) as namespace:
                        catch_up(site, server, ["localqueues"])
                        response = server.review("/validate", review_of(case.submitted, namespace=namespace))
                    assert [text.rpartition("[")[2].rstrip("]") for text in response.get("warnings", [])] == rules
                assert not [event for event in server.events() if event["level"] == "error"]
        finally:
            site.installation.patch(role, [{"op": "replace", "path": "/rules", "value": shipped}])


_UNDER_OLD_RIGHTS = {
    "local-queue-missing": ["queue-missing"],
    "too-many-pod-sets": ["kueue-pod-sets"],
    **{name: [] for name in ("local-queue-held", "above-nominal", "label-on-template", "role-in-lower-case")},
}


@pytest.mark.parametrize(("cohort_version", "parent"), [("v1beta1", "parentName"), ("v1alpha1", "parent")])
def test_older_versions_are_read(site, cohort_version, parent):
    def stored(kind, name, **spec):
        version = cohort_version if kind == "Cohort" else "v1beta1"
        return {"apiVersion": f"{KUEUE}/{version}", "kind": kind, "metadata": {"name": name}, "spec": spec}

    def gpus(count):
        quotas = [{"name": "a100", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": count}]}]
        return [{"coveredResources": ["nvidia.com/gpu"], "flavors": quotas}]

    def job(count, field="labels"):
        changes = {"Worker.replicas": count, "Worker.main.resources": {"limits": {"nvidia.com/gpu": 1}}}
        return make(
            "jax", changes | {f"metadata.{field}": {f"{KUEUE}/queue-name": "q"}, "spec.runPolicy.suspend": True}
        )

    documents = [
        {"kind": "Node", "metadata": {"name": "node-1"}},
        stored("ResourceFlavor", "a100"),
        stored("Cohort", "all", resourceGroups=gpus(6)),
        stored("Cohort", "lab", **{parent: "all"}),
        stored("ClusterQueue", "c", cohort="lab", namespaceSelector={}, resourceGroups=gpus(2), admissionChecks=["a"]),
        stored("LocalQueue", "q", clusterQueue="c"),
    ]
    remove_queues(site)
    serve_queues(site, {document["kind"]: document["apiVersion"].split("/")[1] for document in documents[1:]})
    try:
        with furnished(site, documents) as namespace:
            results = consulted(site.kubeconfig, [job(8), job(9), job(8, "annotations")], namespace)
    finally:
        remove_queues(site)
    # The check may make Nodes, and those releases read the annotation.
    assert [[finding.rule for finding in findings if "queue" in finding.rule] for findings in results] == [
        [],
        ["queue-too-small"],
        [],
    ]
    assert "no-node-fits" not in {finding.rule for finding in results[0]}
