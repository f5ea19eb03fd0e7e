"""Running `check` on texts, in this process where that shows the same."""

import json
from contextlib import chdir

from click.testing import CliRunner

from trainguard.cli.check import check

JOB = """\
# The job.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: demo
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch  # the only one
              image: registry.example/train:1
"""
MISNAMED = JOB.replace("name: pytorch", "name: main")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def run_check(folder, *arguments, stdin=None):
    return run_command(check, folder, *arguments, stdin=stdin)


def run_command(command, folder, *arguments, stdin=None):
    with chdir(folder):
        return CliRunner().invoke(command, [str(word) for word in arguments], input=stdin, catch_exceptions=False)


def report(folder, *arguments):
    return json.loads(run_check(folder, *arguments, "--output", "json").stdout)


def findings(folder, text):
    write(folder, {"job.yaml": text})
    found = report(folder, "job.yaml")
    assert found["results"], found
    assert not found["errors"]
    return [finding for result in found["results"] for finding in result["findings"]]


def rules(folder, text):
    return [finding["rule"] for finding in findings(folder, text)]


def in_workflow(text, action="create"):
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nspec:\n  templates:\n  - resource:\n"
    lines = "".join(f"        {line}\n" for line in text.splitlines())
    return f"{head}      action: {action}\n      manifest: |\n{lines}    name: train\n"
