"""Objects made by varying a base, and the rule examples. tests/data/README.md gives their format."""

import json

import yaml

from harness.paths import DATA
from trainguard.engine import admit
from trainguard.policy import Policy
from trainguard.resources.kinds import find_kind
from trainguard.resources.references import NO_CLUSTER

_FOLDER = DATA / "rule_examples"
BASES = yaml.safe_load((_FOLDER / "bases.yaml").read_text())
EXAMPLES = [
    (rule, example)
    for path in sorted(_FOLDER.glob("*.yaml"), key=lambda path: (not path.stem.startswith("pages"), path))
    if path.stem != "bases"
    for rule, examples in yaml.safe_load(path.read_text()).items()
    for example in examples
]
# The others need a cluster, and tests/rules/cluster runs them.
OFFLINE_EXAMPLES = [(rule, example) for rule, example in EXAMPLES if "cluster" not in example]
# The first that fires each rule, which its page shows.
SHOWN_EXAMPLES = {rule: example for rule, example in reversed(EXAMPLES) if example["expect"] != "quiet"}


def corrected(example):
    """The example once its author has followed the rule's advice."""
    result = {key: value for key, value in example.items() if key not in ("scale", "extraRoles")}
    result["set"] = example.get("fixed", example.get("corrected", {}))
    if example.get("runtime") in ("missing", "unread"):
        del result["runtime"]
    if "correctedRuntime" in example:
        result["runtimeSet"] = example["correctedRuntime"]
        result["set"] = example.get("corrected", example.get("set", {}))
    return result


def make(base, changes=None):
    manifest = json.loads(json.dumps(BASES[base]))
    for path, value in (changes or {}).items():
        *parents, last = expand_path(manifest, path.split("."))
        target = manifest
        for part in parents:
            target = target[part] if isinstance(target, list) else target.setdefault(part, {})
        if value is None:
            del target[last]
        else:
            target[last] = json.loads(json.dumps(value))
    return manifest


def role(container="tensorflow", **fields):
    return {**fields, "template": {"spec": {"containers": [{"name": container, "image": "train:1"}]}}}


def kind_of(manifest):
    return find_kind(manifest["apiVersion"], manifest["kind"])


def admitted(manifest, old=None, runtime=NO_CLUSTER, **policy):
    fetched = json.dumps(runtime).encode() if isinstance(runtime, dict) else runtime
    admission = admit(kind_of(manifest), manifest, Policy(**policy), fetched, old)
    assert not admission.verdict.failures
    return admission


def reported(admission):
    return [(finding.rule, finding.severity) for finding in admission.verdict.findings]


def expand_path(manifest, parts):
    parts = [int(part) if part.isdigit() else part for part in parts]
    if parts[0] in ("apiVersion", "kind", "metadata", "spec", "status"):
        return parts
    if manifest["kind"].endswith("Runtime"):
        names = [job["name"] for job in manifest["spec"]["template"]["spec"]["replicatedJobs"]]
        start, pod = ["spec", "template", "spec", "replicatedJobs", names.index(parts[0])], ["template", "spec"] * 2
    elif manifest["kind"] == "JobSet":
        names = [job["name"] for job in manifest["spec"]["replicatedJobs"]]
        start, pod = ["spec", "replicatedJobs", names.index(parts[0])], ["template", "spec"] * 2
    else:
        start, pod = ["spec", kind_of(manifest).replica_field, parts[0]], ["template", "spec"]
    shortcuts = {"pod": pod, "main": [*pod, "containers", 0]}
    return start + [piece for part in parts[1:] for piece in shortcuts.get(part, [part])]


STANDARD_REVIEW = json.loads((DATA / "tfjob-review.json").read_text())


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy
