"""The few lines of YAML on each rule's page, taken from its first example. `make docs` runs this."""

import json
from itertools import groupby

import yaml

from harness.examples import EXAMPLES, SHOWN_EXAMPLES, admitted, corrected, expand_path, kind_of, make
from harness.paths import ROOT
from trainguard.catalogue import catalogue
from trainguard.edits import value_at
from trainguard.findings import field_name

FILE = ROOT / "app" / "trainguard" / "rule_examples.json"
_WIDTH = 100
_SUBJECTS_THAT_COUNT = ("launch", "cluster", "limits")
_SAFETY = {
    (True,): "The automatic fix is safe: check --fix makes it.",
    (False,): "The automatic fix is unsafe: check --fix makes it only with --unsafe-fixes.",
    (False, True): "The automatic fix is safe where it changes nothing that works, and otherwise needs --unsafe-fixes.",
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _):
        return True


def _lines(value, indent=""):
    """Block style, until the rest fits on one line."""
    for key, item in value.items():
        flow = yaml.dump({key: item}, Dumper=_Dumper, default_flow_style=True, width=10_000, sort_keys=False).strip()
        if len(indent + flow) <= _WIDTH or not isinstance(item, dict | list):
            yield indent + flow[1:-1]
        elif isinstance(item, dict):
            yield from (f"{indent}{key}:", *_lines(item, indent + "  "))
        else:
            yield f"{indent}{key}:"
            for entry in item:
                inside = (
                    list(_lines(entry, indent + "    "))
                    if isinstance(entry, dict)
                    else [yaml.dump(entry, width=10_000).split("\n")[0]]
                )
                yield from (f"{indent}  - {inside[0].lstrip()}", *inside[1:])


def _split(path):
    """A path's container, pod spec, role or step, and the rest."""
    path = tuple(path)
    cuts = [i + 1 for i, part in enumerate(path[:-1]) if isinstance(part, int)]
    cuts += [i + 2 for i in range(len(path) - 2) if path[i : i + 2] == ("template", "spec") and i > 1]
    cuts += [3] if len(path) > 3 and str(path[1]).endswith("ReplicaSpecs") else []
    cut = max(cuts, default=len(path) - 1)
    return path[:cut], path[cut:]


def _section(title, manifest, paths):
    """The manifest's values at these paths, under comments that say where they are."""
    for anchor, group in groupby(sorted(map(_split, paths), key=lambda pair: str(pair[0])), lambda pair: pair[0]):
        shown, absent = {}, []
        for _, rest in group:
            if (value := value_at(manifest, anchor + rest)) is None:
                absent.append(f"# no {field_name(rest)}")
                continue
            target = shown
            for part in rest[:-1]:
                target = target.setdefault(part, {})
            target[rest[-1]] = value
        where = field_name(anchor).replace(".template.spec.template.spec", "...").replace(".template.spec.c", "...c")
        yield from (f"# {title}{', in ' if where else ''}{where.replace('....', '...')}", *_lines(shown), *absent)


def _paths(base, *changes):
    """Those that the changes set, but for any that lie within another."""
    manifest = make(base)
    paths = dict.fromkeys(tuple(expand_path(manifest, path.split("."))) for part in changes for path in part)
    return [path for path in paths if not any(path[:length] in paths for length in range(1, len(path)))]


def _before_and_after(base, before, after):
    bad, good = make(base, before), make(base, after)
    paths = _paths(base, before, after)
    changed = [path for path in paths if value_at(bad, path) != value_at(good, path)]
    given = [path for path in paths if any(path == own[: len(path)] for own in _paths(base, before))]
    kind = kind_of(bad)
    title = f"{kind.name} {kind.version}" if kind.name == "MPIJob" or getattr(kind, "legacy", False) else kind.name
    return list(_section(title, bad, given)), list(_section("Fixed", good, changed))


def _size(manifest):
    """The counts that the lines of an example leave out."""
    if manifest["kind"] == "TrainJob":
        return f"# A TrainJob of {value_at(manifest, ('spec', 'trainer', 'numNodes')) or 2} nodes"
    pod_sets = admitted(manifest).submission.new.templates
    return f"# A {manifest['kind']} whose pods are {', '.join(f'{pods.count} {pods.name}' for pods in pod_sets)}"


def snippet(rule, example):
    base, after = example["base"], corrected(example)
    lines, fixes = [], []
    if "config" in example:
        lines += ["# Trainguard's config", *_lines(example["config"])]
    for stored in example.get("cluster") or ():
        fields = {key: value for key, value in stored.items() if key not in ("apiVersion", "kind")}
        lines += [f"# A {stored['kind']} in the cluster", *_lines(fields)]
    if "webhookDenies" in example:
        lines.append(f"# A Pod webhook answers: {example['webhookDenies']}")
    runtime = example.get("runtime", "torch-runtime")
    if runtime in ("missing", "unread"):
        lines += [f"# The runtime is {runtime}", *_section("TrainJob", make(base), [("spec", "runtimeRef")])]
        fixes += ["# Fixed: the runtime exists, and can be read"]
    elif "runtime" in example or "runtimeSet" in example or "correctedRuntime" in example:
        shown, fixes = _before_and_after(runtime, example.get("runtimeSet", {}), after.get("runtimeSet", {}))
        lines += [f"# Its runtime has an mlPolicy for {runtime.removesuffix('-runtime')}"] * ("runtime" in example)
        lines += shown
    if example.get("old"):
        lines += _section("As stored", make(base, example["old"]), _paths(base, example["old"], example.get("set", {})))
    if catalogue()[rule].subject in _SUBJECTS_THAT_COUNT and not base.endswith("runtime"):
        lines.append(_size(make(base, example.get("set"))))
    shown, own_fixes = _before_and_after(base, example.get("set", {}), after["set"])
    lines += shown
    if "scale" in example:
        lines.append(f"# kubectl scale {kind_of(make(base)).name.lower()} demo --replicas={example['scale'][1]}")
    if "extraRoles" in example:
        lines.append(f"# A TFJob with {example['extraRoles']} more roles of one replica each")
    return "\n".join([*lines, "", *fixes, *own_fixes]).strip()


def is_safe(example):
    """Whether `--fix` applies its fix without `--unsafe-fixes`."""
    return example.get("safe", example["expect"] == "deny")


def rule_examples():
    entries = {}
    for rule, example in SHOWN_EXAMPLES.items():
        safety = {is_safe(other) for name, other in EXAMPLES if name == rule and "fixed" in other}
        note = f"\n# {_SAFETY[tuple(sorted(safety))]}" if safety else ""
        entries[rule] = {"yaml": snippet(rule, example) + note, "fixable": bool(safety)}
    return json.dumps(entries, indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    FILE.write_text(rule_examples())
