import re

import msgspec
import pytest

from harness.examples import STANDARD_REVIEW, make
from harness.servers import review_of
from trainguard.webhook.reviews import AdmissionReview, Status


def described(model, value):
    """What is left of `value` once it has been through the model."""
    return msgspec.json.decode(msgspec.json.encode(msgspec.json.decode(msgspec.json.encode(value), type=model)))


@pytest.mark.parametrize(("route", "key"), [("/mutate", "patch"), ("/validate", "status")])
def test_the_example_works_and_the_model_describes_its_answer(server, route, key):
    document = server.client.get("/openapi.json").json()
    content = document["paths"][route]["post"]["requestBody"]["content"]["application/json"]
    assert "request" in document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]["properties"]
    assert described(AdmissionReview, content["example"])["request"].items() >= content["example"]["request"].items()

    answer = server.client.post(route, json=content["example"]).raise_for_status().json()
    assert key in answer["response"]
    assert described(AdmissionReview, answer) == answer


def test_the_model_takes_real_reviews_and_refusals(server):
    for review in (STANDARD_REVIEW, review_of(make("tf"), make("tf"))):
        assert described(AdmissionReview, review)["request"]["object"] == review["request"]["object"]
    assert described(Status, server.client.post("/mutate", content="no").json())["code"] == 400


def test_every_reference_leads_to_a_schema(server):
    answer = server.client.get("/openapi.json")
    assert set(re.findall(r'"#/components/schemas/(\w+)"', answer.text)) == set(answer.json()["components"]["schemas"])


def test_other_methods_and_paths_are_refused(server):
    assert (server.status("/validate"), server.status("/docs")) == (405, 404)
