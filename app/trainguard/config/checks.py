"""What is wrong with a config as a whole, when each of its values is well formed."""

from collections.abc import Iterator, Sequence

from trainguard.catalogue import MUTATES, catalogue
from trainguard.config.explaining import Fault
from trainguard.config.globs import covers
from trainguard.config.model import Config, Settings
from trainguard.config.values import glob_fault
from trainguard.edits import FieldPath
from trainguard.findings import field_name
from trainguard.kube.names import is_dns_label
from trainguard.policy import NAME_LABEL, NamespacePolicy, Policy
from trainguard.text import quote


def errors(config: Config, policy: Policy) -> Iterator[Fault]:
    for path, settings, _ in _levels(config, policy):
        for name, level in (settings.rules or {}).items():
            if level == "deny" and catalogue()[name].default == MUTATES:
                yield Fault((*path, "rules", name), "a mutation cannot deny; use ignore to turn it off")
    for position, entry in enumerate(policy.namespaces):
        if reason := _why_never_matched(entry, policy.namespaces[:position]):
            yield Fault(("namespaces", position), f"can never match, since {reason}")


def notes(config: Config, policy: Policy) -> Iterator[Fault]:
    """Probable mistakes. They are no errors, so that exempting a namespace in a hurry cannot fail."""
    for position, glob in enumerate(config.exempt_namespaces or ()):
        if fault := glob_fault(glob):
            yield Fault(("exemptNamespaces", position), fault)
    for position, entry in enumerate(policy.namespaces):
        if all(any(covers(exempt, glob) for exempt in policy.exempt_namespaces) for glob in entry.names):
            yield Fault(("namespaces", position), "has no effect while exemptNamespaces holds all of its namespaces")
    for path, settings, in_force in _levels(config, policy):
        default, most = in_force.run_policy.get("activeDeadlineSeconds"), in_force.limits.max_deadline_seconds
        if (settings.limits or settings.termination) and most and int(default or 0) > most:
            message = f"the default deadline of {default} s is above maxDeadlineSeconds, so a job that sets none is"
            fix = f"lower termination.activeDeadlineSeconds to {most}"
            yield Fault((*path, "limits" if settings.limits else "termination"), f"{message} denied; {fix}")


def _levels(config: Config, policy: Policy) -> Iterator[tuple[FieldPath, Settings, Policy]]:
    yield (), config, policy
    for position, (written, entry) in enumerate(zip(config.namespaces or (), policy.namespaces, strict=True)):
        yield ("namespaces", position), written, entry.policy


def _why_never_matched(entry: NamespacePolicy, earlier: Sequence[NamespacePolicy]) -> str | None:
    globs = entry.names
    if (name := entry.selector.get(NAME_LABEL)) is not None:
        if not is_dns_label(name) or not entry.matches_name(name):
            return f"no namespace that it names has {NAME_LABEL}: {quote(name)}; correct that label or remove it"
        globs = (name,)
    wider = [(i, other) for i, other in enumerate(earlier) if other.selector.items() <= entry.selector.items()]
    takers = set()
    for glob in globs:
        taker = next((i for i, other in wider if any(covers(wide, glob) for wide in other.names)), None)
        if taker is None:
            return None
        takers.add(taker)
    named = " and ".join(field_name(("namespaces", position)) for position in sorted(takers))
    return f"all its namespaces go to {named}, and the first match wins; move it up, or remove it"
