"""Reading the --config file."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from trainguard.config import checks
from trainguard.config.checks import Fault, explain
from trainguard.config.schema import Config, ExceptionEntry, NamespaceEntry
from trainguard.edits import FieldPath
from trainguard.files.documents import Document, parse_documents
from trainguard.files.sources import FileError, Source
from trainguard.findings import Severity, field_name
from trainguard.policy import Entry, Policy

__all__ = ["ConfigError", "load_policy", "parse_policy", "read_source", "today"]


class ConfigError(Exception):
    pass


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def load_policy(path: Path, mode: str | None = None) -> Policy:
    """The policy of today. `mode` replaces that of the top level, also for the entries that set none."""
    return parse_policy(read_source(path), mode)


def read_source(path: Path) -> Source:
    try:
        return Source.read(path)
    except FileError as error:
        raise ConfigError(str(error)) from None


def parse_policy(source: Source, mode: str | None = None) -> Policy:
    document, day = _only_document(source), today()
    value, root = _policy_in(document.value)

    def located(faults: Iterable[Fault]) -> tuple[str, ...]:
        """In the file's order."""
        placed = sorted(
            (document.locate(root + path), f"{field_name(root + path) or 'the file'}: {message}")
            for path, message in faults
        )
        return tuple(str(source.error(message, position)) for position, message in placed)

    try:
        config = Config.model_validate(value)
    except ValidationError as error:
        raise ConfigError("\n".join(located(map(explain, error.errors())))) from None
    if errors := located(checks.errors(config)):
        raise ConfigError("\n".join(errors))
    policy = _policy_of(config.model_copy(update={"mode": mode}) if mode else config, day)
    notes, never_matched = located(checks.notes(config, policy, day)), located(checks.never_matched(config))
    return replace(policy, notes=notes, never_matched=never_matched)


def _only_document(source: Source) -> Document:
    documents, errors = parse_documents(source)
    if errors:
        is_bare_glob = "alias" in errors[0].message and "*" in errors[0].excerpt
        raise ConfigError(f"{errors[0]}{'; put a glob that begins with * in quotes' if is_bare_glob else ''}")
    if len(documents) > 1:
        raise ConfigError(source.error("has several documents; keep one", documents[1].locate(())))
    if not documents:
        return Document(source, {})
    if isinstance(documents[0].value, dict) and documents[0].value.get("kind") == "ConfigMap":
        place = documents[0].locate(("kind",))
        raise ConfigError(source.error("is a ConfigMap; give only the text of its config.yaml", place))
    return documents[0]


def _policy_in(value: object) -> tuple[object, FieldPath]:
    """The whole file, or the `config` of a Helm values file. The two share no key."""
    if isinstance(value, dict) and "config" in value and value.keys().isdisjoint(Config.known_keys()):
        return {} if value["config"] is None else value["config"], ("config",)
    return value, ()


def _policy_of(config: Config, day: str) -> Policy:
    exempt, rehearse, events = frozenset(config.exempt_namespaces or ()), config.rehearse, config.events
    defaults = Policy(exempt_namespaces=exempt, rehearse=rehearse is not False, events=events is not False)
    lasting = [(i, exception) for i, exception in enumerate(config.exceptions or ()) if not exception.has_ended(day)]
    return replace(
        defaults.under(_entry((), config)),
        namespaces=tuple(_entry(("namespaces", i), entry) for i, entry in enumerate(config.namespaces or ())),
        exceptions=tuple(_entry(("exceptions", i), exception) for i, exception in lasting),
    )


def _entry(path: FieldPath, written: Config | NamespaceEntry | ExceptionEntry) -> Entry:
    limits = written.limits.model_dump(exclude_unset=True) if written.limits else {}
    termination = written.model_dump(by_alias=True, exclude_unset=True, include={"termination"}).get("termination")
    entry = Entry(
        field_name(path),
        audit=written.mode == "audit" if written.mode else None,
        severities={name: level and Severity(level) for name, level in (written.rules or {}).items()},
        run_policy={name: None if value == "None" else value for name, value in (termination or {}).items()},
        limits={name: tuple(value) if isinstance(value, list) else value for name, value in limits.items()},
    )
    # With no names it matches nowhere, and so never makes a review wait for labels.
    if not isinstance(written, Config) and not any(checks.why_none_matches(written)):
        entry = replace(entry, names=tuple(written.globs), selector=written.selector or {})
    return replace(entry, reason=written.reason, until=written.until) if isinstance(written, ExceptionEntry) else entry
