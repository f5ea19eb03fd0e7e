"""Reading the --config file."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trainguard.config import checks
from trainguard.config.explaining import Fault, explain
from trainguard.config.model import Config, Settings
from trainguard.files.documents import Document, parse_documents
from trainguard.files.sources import FileError, Source
from trainguard.findings import Severity, field_name
from trainguard.policy import Limits, NamespacePolicy, Policy

__all__ = ["ConfigError", "load_policy"]


class ConfigError(Exception):
    pass


def load_policy(path: Path, mode: str | None = None) -> Policy:
    """`mode` replaces that of the top level, also for the entries that set none."""
    try:
        source = Source.read(path)
        return _parse(source.name, source.text, mode)
    except FileError as error:
        raise ConfigError(str(error)) from None


# The server reads the file every second.
@lru_cache(1)
def _parse(name: str, text: str, mode: str | None) -> Policy:
    document = _only_document(Source(name, text))
    try:
        config = Config.model_validate(document.value)
    except ValidationError as error:
        raise ConfigError("\n".join(_located(document, map(explain, error.errors())))) from None
    policy = _policy_of(config.model_copy(update={"mode": mode}) if mode else config)
    if errors := _located(document, checks.errors(config, policy)):
        raise ConfigError("\n".join(errors))
    return replace(policy, notes=_located(document, checks.notes(config, policy)))


def _only_document(source: Source) -> Document:
    documents, errors = parse_documents(source)
    if errors:
        is_bare_glob = "alias" in errors[0].message and "*" in errors[0].excerpt
        raise ConfigError(f"{errors[0]}{'; put a glob that begins with * in quotes' if is_bare_glob else ''}")
    if len(documents) > 1:
        raise source.error("has several documents; keep one", documents[1].start)
    if not documents:
        return Document(source, {})
    if isinstance(documents[0].value, dict) and documents[0].value.get("kind") == "ConfigMap":
        raise source.error("is a ConfigMap; give only the text of its config.yaml", documents[0].locate(("kind",)))
    return documents[0]


def _located(document: Document, faults: Iterable[Fault]) -> tuple[str, ...]:
    """In the file's order."""
    placed = sorted((document.locate(path), f"{field_name(path) or 'the file'}: {message}") for path, message in faults)
    return tuple(str(document.source.error(message, position)) for position, message in placed)


def _policy_of(config: Config) -> Policy:
    exempt, rehearse, events = frozenset(config.exempt_namespaces or ()), config.rehearse, config.events
    top = _overlaid(
        Policy(exempt_namespaces=exempt, rehearse=rehearse is not False, events=events is not False), config
    )
    entries = tuple(
        NamespacePolicy(_overlaid(top, entry), tuple(entry.names or ["*"]), entry.selector or {})
        for entry in config.namespaces or ()
    )
    return replace(top, namespaces=entries)


def _overlaid(base: Policy, settings: Settings) -> Policy:
    termination = settings.termination.model_dump(by_alias=True, exclude_unset=True) if settings.termination else {}
    limits = settings.limits.model_dump(exclude_unset=True) if settings.limits else {}
    limits = {name: tuple(value) if isinstance(value, list) else value for name, value in limits.items()}
    return replace(
        base,
        audit=settings.mode == "audit" if settings.mode else base.audit,
        severities={name: Severity(level) for name, level in _merged(base.severities, settings.rules or {}).items()},
        run_policy={name: value for name, value in _merged(base.run_policy, termination).items() if value != "None"},
        limits=Limits(**_merged(asdict(base.limits), limits)),
    )


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """As in a JSON merge patch, null removes a key."""
    return {name: value for name, value in {**base, **changes}.items() if value is not None}
