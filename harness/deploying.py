"""Rendering the manifests, and running the docs' own commands against a test cluster."""

import os
import re

import yaml

from harness.paths import DATA, ROOT, TRAINGUARD, find_tool
from harness.processes import run

MANIFESTS = ROOT / "manifests"
CHART = MANIFESTS / "helm" / "trainguard"
RELEASED = DATA / "released" / "manifests"
RELEASED_CHART = RELEASED / "0.2.0"


def rendered(*command):
    """The objects that a command prints, by kind and name."""
    result = run(*command)
    assert (result.returncode, result.stderr) == (0, "")
    return {(d["kind"], d["metadata"]["name"]): d for d in yaml.safe_load_all(result.stdout) if d}


def kustomized(folder):
    return rendered(find_tool("kubectl"), "kustomize", MANIFESTS / folder)


def webhooks_of(objects):
    kinds = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
    return [webhook for kind in kinds for webhook in objects[kind, "trainguard"]["webhooks"]]


def pod_of(objects):
    return objects["Deployment", "trainguard"]["spec"]["template"]


def documented(page, text):
    """The one code block of a page under docs/ that holds this text."""
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    (block,) = [block for block in blocks if text in block]
    return block


def shell_variables(cluster):
    """For someone whose only cluster is this one."""
    tools = [os.path.dirname(tool) for tool in (TRAINGUARD, find_tool("helm"), find_tool("kubectl")) if tool]
    return {
        "PATH": os.pathsep.join(dict.fromkeys([*tools, os.environ["PATH"]])),
        "KUBECONFIG": str(cluster.kubeconfig),
        "KUBECACHEDIR": str(cluster.folder / "cache"),
    }


def shell(cluster, script, check=True, cwd=ROOT):
    result = run("sh", "-ec", script, cwd=cwd, MAKEFLAGS="", **shell_variables(cluster))
    assert result.returncode == 0 or not check, result.stderr
    return result
