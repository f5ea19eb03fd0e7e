"""The rule examples that have a `cluster`, against a real API server."""

from contextlib import nullcontext

import pytest

from harness.examples import EXAMPLES, SHOWN_EXAMPLES, corrected, make
from harness.furnishing import consulted, furnished, serve_queues
from harness.rehearsing import pod_webhook
from trainguard.findings import Severity
from trainguard.rules import RULES
from trainguard.webhook.answers import MAX_WARNING_LENGTH

_EXAMPLES = [(rule, example) for rule, example in EXAMPLES if "cluster" in example]


@pytest.fixture(scope="module")
def cluster(site):
    serve_queues(site)
    return site


def findings_of(cluster, namespace, example, rehearse):
    runtime = make(example.get("runtime", "torch-runtime"), example.get("runtimeSet"))
    old = make(example["base"], example["old"]) if "old" in example else None
    manifest = make(example["base"], example.get("set"))
    return consulted(cluster.kubeconfig, [manifest], namespace, rehearse, runtime, old)[0]


def webhook_of(cluster, namespace, example):
    if "webhookDenies" in example:
        answer = {"allowed": False, "status": {"message": example["webhookDenies"]}}
    elif "injected" in example:
        answer = [{"op": "add", "path": "/spec/containers/-", "value": {"name": example["injected"], "image": "a:1"}}]
    else:
        return nullcontext()
    return pod_webhook(cluster, namespace, lambda _: answer)


@pytest.mark.parametrize(("rule", "example"), _EXAMPLES, ids=[rule for rule, _ in _EXAMPLES])
def test_example(cluster, rule, example, capsys):
    works_from_templates = ".dry_run." not in RULES[rule].check.__module__
    ways = [example["rehearsed"]] if "rehearsed" in example else [True, False] if works_from_templates else [True]
    with furnished(cluster, example["cluster"]) as namespace:
        with webhook_of(cluster, namespace, example):
            results = [findings_of(cluster, namespace, example, rehearse) for rehearse in ways]
        if example is SHOWN_EXAMPLES[rule] and "webhookDenies" not in example:
            after_fix = findings_of(cluster, namespace, corrected(example), rehearse=True)
            assert not [finding for finding in after_fix if finding.rule == rule or finding.severity is Severity.DENY]

    assert "could not be used" not in capsys.readouterr().err
    for findings in results:
        own = [finding for finding in findings if finding.rule == rule]
        severities = {finding.severity for finding in own}
        assert ("deny" if Severity.DENY in severities else "warn" if own else "quiet") == example["expect"], findings
        assert all(finding.rule != "wrong-type" for finding in findings)
        assert example.get("says", "") in "\n".join(map(str, own))
        for finding in own:
            assert "node-1" not in finding.message
            # That rule quotes the API server, at any length.
            if finding.severity is Severity.WARN and rule != "pod-refused":
                assert finding.message in finding.within(MAX_WARNING_LENGTH)
