import base64
import json
import re

import jsonpatch
import pytest

from harness.examples import STANDARD_REVIEW, make
from harness.servers import Server, review_of

DENIED = make("tf", {"Chief.replicas": 2, "PS.main.name": "ps"})


@pytest.mark.parametrize("version", ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"])
def test_the_answer_has_the_version_asked(server, version):
    answer = server.client.post("/validate", json=STANDARD_REVIEW | {"apiVersion": version}).json()
    response = {"uid": STANDARD_REVIEW["request"]["uid"], "allowed": True}
    assert answer == {"apiVersion": version, "kind": "AdmissionReview", "response": response}


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", ""])
def test_a_hand_typed_review(server, content_type):
    job = make("tf", {"PS.replicas": 0, "metadata": None})
    body = json.dumps(review_of(job), indent=2).encode("utf-8-sig")
    response = server.client.post("/mutate", content=body, headers={"Content-Type": content_type}).json()["response"]
    patched = jsonpatch.apply_patch(job, json.loads(base64.b64decode(response["patch"])))
    assert (response["patchType"], list(patched["spec"]["tfReplicaSpecs"])) == ("JSONPatch", ["Chief", "Worker"])
    assert response["auditAnnotations"]["mutations"] == "strip-zero-replicas,default-termination-policy"
    assert server.review("/mutate", review_of(patched)) == {"uid": "1", "allowed": True}


def test_a_create_is_denied_with_422_and_causes(server):
    response = server.review("/validate", review_of(DENIED))
    status = response["status"]
    assert (response["allowed"], status["code"], status["reason"]) == (False, 422, "Invalid")
    assert [f"{c['field']}: {c['message']}" for c in status["details"]["causes"]] == status["message"].split("\n")
    assert set(response["auditAnnotations"]["denied-rules"].split(",")) == {"two-chiefs", "required-container"}


def test_an_update_is_denied_with_403(server):
    status = server.review("/validate", review_of(DENIED, make("tf")))["status"]
    assert (status["code"], status["reason"], len(status["message"].split("\n"))) == (403, "Forbidden", 2)


@pytest.mark.parametrize("route", ["/mutate", "/validate"])
@pytest.mark.parametrize(
    "review",
    [
        review_of({"apiVersion": "v1", "kind": "Pod", "spec": 1}),
        review_of(DENIED | {"apiVersion": "kubeflow.org/v9"}),
        review_of(None, operation="DELETE", oldObject=DENIED),
        review_of(DENIED, operation="CONNECT"),
        review_of(DENIED, subResource="status"),
    ],
)
def test_anything_else_is_allowed_untouched(server, route, review):
    assert server.review(route, review) == {"uid": "1", "allowed": True}


def test_warnings_stay_within_the_api_servers_limits(server):
    volumes = [{"name": f"{i}\n\t\x1b{'é' * 300}", "persistentVolumeClaim": {"claimName": "a"}} for i in range(40)]
    job = make("tf", {"Worker.pod.volumes": volumes})
    warnings = server.review("/validate", review_of(job))["warnings"]
    assert len(warnings) <= 20
    assert all(len(warning) <= 200 and warning.isprintable() for warning in warnings)
    assert all(re.search(r" \[[a-z-]+\]$", warning) for warning in warnings[:-1])
    assert re.fullmatch(r"\d+ more warnings were left out", warnings[-1])


def test_with_no_cluster_a_trainjob_and_a_scale_are_admitted_with_a_warning(server):
    resource = {"group": "kubeflow.org", "version": "v1", "resource": "pytorchjobs"}
    scale = review_of({"spec": {"replicas": 2}}, {"spec": {}}, resource=resource, subResource="scale")
    for review in (review_of(make("trainjob")), scale):
        response = server.review("/validate", review)
        assert response["allowed"]
        assert "no cluster is configured" in response["warnings"][0]


def test_logs_and_metrics_say_what_happened_and_hold_no_users_data(tmp_path):
    secret = {"Worker.main.env": [{"name": "TOKEN", "value": "hunter2"}], "metadata.name": "a\nb"}
    with Server.standalone(tmp_path) as server:
        server.review("/validate", review_of(make("tf")))
        server.review("/validate", review_of(make("tf", secret), uid="2"))
        server.review("/mutate", review_of(make("tf", secret), uid="3"))
        server.review("/validate", review_of({"apiVersion": "a/b", "kind": "hunter2"}))
        server.client.post("/validate", content="hunter2")
        metrics, events = server.metrics(), server.events()[-3:]

    assert [(event["event"], event.get("uid"), event.get("rules")) for event in events] == [
        ("denied", "2", ["name-invalid"]),
        ("patched", "3", ["default-termination-policy"]),
        ("bad-request", None, None),
    ]
    assert "hunter2" not in server.log.read_text() + metrics
    assert 'trainguard_reviews_total{kind="TFJob",outcome="denied",route="validate"} 1.0' in metrics
    assert 'trainguard_findings_total{rule="name-invalid",severity="deny"} 1.0' in metrics
    assert 'trainguard_review_duration_seconds_count{route="validate"} 4.0' in metrics
