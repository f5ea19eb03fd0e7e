from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from trainguard.cli import common
from trainguard.cli.common import PATH
from trainguard.policy import NAME_LABEL, Entry, Policy
from trainguard.text import quote


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--namespace", "-n", help="Print the policy in force there.")
@click.option("--label", "-l", "pairs", multiple=True, metavar="KEY=VALUE", help="A label of that namespace.")
@click.option("--kubeconfig", type=PATH, metavar="FILE", help="Read its labels from this cluster.")
@click.option("--context", metavar="NAME", help="Read its labels from this context of the kubeconfig.")
@common.output_option("yaml", "json")
@click.option("--schema", is_flag=True, help="Print the file's JSON Schema instead.")
def config(
    file: Path | None,
    namespace: str | None,
    pairs: tuple[str, ...],
    kubeconfig: Path | None,
    context: str | None,
    output: str,
    schema: bool,
) -> None:
    """Check a config file or a Helm values file, and print the policy in force."""
    import yaml

    from trainguard.config.schema import json_schema
    from trainguard.kube.names import DNS_LABEL_FIX, is_dns_label

    if schema == (file is not None):
        common.fail("give either a FILE, or - for standard input, or --schema")
    if schema:
        common.print_json(json_schema())
        return
    if namespace is None and (pairs or kubeconfig or context):
        common.fail("--label, --kubeconfig and --context are about one namespace; name it with -n")
    if namespace is not None and not is_dns_label(namespace):
        common.fail(f"{quote(namespace)} cannot be the name of a namespace; {DNS_LABEL_FIX}")
    policy = common.policy_from(file)
    if policy.never_matched:
        common.fail(*policy.never_matched)
    for note in policy.notes:
        common.note(note)

    if namespace is None:
        heading, settings = "The top level, and each entry laid over it", _whole(policy)
    else:
        labels = _labels(namespace, pairs, kubeconfig, context) if policy.needs_labels(namespace) else None
        heading, settings = _in_namespace(policy, namespace, labels)
    if output == "json":
        common.print_json(settings)
    else:
        click.echo(f"# {heading}.\n{yaml.safe_dump(settings, sort_keys=False)}", nl=False)


def _labels(
    namespace: str, pairs: tuple[str, ...], kubeconfig: Path | None, context: str | None
) -> Mapping[str, str] | None:
    """The cluster's, with those of the command line on top."""
    given = {}
    for pair in (pair for listed in pairs for pair in listed.split(",")):
        key, equals, given[key] = pair.partition("=")
        if not (key and equals):
            common.fail(f"--label takes KEY=VALUE, not {quote(pair)}")
    stored = None
    if cluster := common.cluster_if_given(kubeconfig, context, rehearse=False):
        stored = cluster.labels_of(namespace)
    if stored is None and not given:
        fix = "they could not be read" if cluster else "give --label, --kubeconfig or --context"
        common.note(f"the policy in {namespace} depends on its labels; {fix}")
        return None
    return {NAME_LABEL: namespace, **(stored or {}), **given}


def _in_namespace(policy: Policy, namespace: str, labels: Mapping[str, str] | None) -> tuple[str, dict[str, Any]]:
    if policy.is_exempt(namespace):
        return f"{namespace} is exempt: nothing in it is patched or checked", {"exemptNamespaces": [namespace]}
    entries, exceptions = policy.matches(namespace, labels)
    if entries:
        origin = f"{entries[0].field_name} laid over the top level"
    elif labels is None and policy.needs_labels(namespace):
        origin = "the top level, since its labels are unknown"
    else:
        origin = "the top level, since no entry matches"
    settings = _settings(policy.in_namespace(namespace, labels))
    if exceptions:
        origin += f"; then {', '.join(exception.field_name for exception in exceptions)}"
        settings["exceptions"] = [_exception(exception) for exception in exceptions]
    return f"In {namespace}: {origin}", settings


def _whole(policy: Policy) -> dict[str, Any]:
    """This is itself a config, with the same effect."""
    return _settings(policy) | {
        "exemptNamespaces": sorted(policy.exempt_namespaces),
        "namespaces": [_laid_over(entry, policy) for entry in policy.namespaces],
        "exceptions": [_exception(exception) for exception in policy.exceptions],
    }


def _laid_over(entry: Entry, policy: Policy) -> dict[str, Any]:
    own, top = _settings(policy.under(entry)), _settings(policy)
    sections = {key: dict.fromkeys(top[key]) | own[key] for key in ("rules", "termination", "limits")}
    return {**_scope(entry), "mode": own["mode"], **sections}


def _scope(entry: Entry) -> dict[str, Any]:
    return {"names": list(entry.names)} | ({"selector": dict(entry.selector)} if entry.selector else {})


def _exception(entry: Entry) -> dict[str, Any]:
    written = {
        "mode": entry.audit is not None and _mode(entry.audit),
        "rules": {name: level and str(level) for name, level in entry.severities.items()},
        "limits": _limits(entry.limits),
        "reason": entry.reason,
        "until": entry.until,
    }
    return _scope(entry) | {key: value for key, value in written.items() if value}


def _settings(policy: Policy) -> dict[str, Any]:
    return {
        "mode": _mode(policy.audit),
        "rules": {name: str(level) for name, level in sorted(policy.severities.items())},
        "termination": {"cleanPodPolicy": "None", **policy.run_policy},
        "limits": {name: value for name, value in _limits(vars(policy.limits)).items() if value not in (None, [])},
        "rehearse": policy.rehearse,
        "events": policy.events,
    }


def _mode(audit: bool) -> str:
    return "audit" if audit else "enforce"


def _limits(limits: Mapping[str, Any]) -> dict[str, Any]:
    from pydantic.alias_generators import to_camel

    return {to_camel(name): list(value) if isinstance(value, tuple) else value for name, value in limits.items()}
