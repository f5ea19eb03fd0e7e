"""`show_warnings`, in a script that uses the `kubernetes` client with Python's default filters."""

import json
import sys

from harness.apiserver import warnings_of
from harness.examples import make
from harness.processes import run

SCRIPT = """
import json, sys
from kubernetes import client, config
from trainguard.sdk import show_warnings

kubeconfig, namespace, warned, denied = *sys.argv[1:3], *map(json.loads, sys.argv[3:])
api = client.CustomObjectsApi(config.new_client_from_config(kubeconfig))

def submit(step, job, **options):
    print("#", step, file=sys.stderr)
    return api.create_namespaced_custom_object("kubeflow.org", "v1", namespace, "tfjobs", job, dry_run="All", **options)

submit("before", warned)
show_warnings()
show_warnings()
submit("first", warned)
submit("again", warned)
submit("in a thread", warned, async_req=True).get()
try:
    submit("denied", denied)
except client.ApiException as error:
    print(error.status)
"""


def test_each_warning_is_shown_for_each_submission(cluster, namespace):
    changes = {"Chief.replicas": 0, "spec.naïve": 1, "metadata.annotations": {"trainguard/ignore": "nö-such"}}
    jobs = [make("tf", changes), make("tf", changes | {"Worker.main.name": "main"})]
    warned, denied = (warnings_of(cluster.create(job, namespace, dryRun="All")) for job in jobs)
    assert (len(warned) > 1, bool(denied), '"spec.naïve"' in "".join(warned)) == (True, True, True)

    result = run(sys.executable, "-c", SCRIPT, cluster.kubeconfig, namespace, *map(json.dumps, jobs))
    steps = {"before": [], "first": warned, "again": warned, "in a thread": warned, "denied": denied}
    assert result.stdout == "422\n", result.stderr
    assert result.stderr.splitlines() == [
        line
        for step, texts in steps.items()
        for line in (f"# {step}", *(f"<kubernetes>:0: KubernetesWarning: {text}" for text in texts))
    ]
