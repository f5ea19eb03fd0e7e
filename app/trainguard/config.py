"""Reading the --config file."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from trainguard.catalogue import MUTATES, catalogue, unknown_rule
from trainguard.files.documents import parse_documents
from trainguard.files.sources import FileError, Source
from trainguard.findings import Severity, field_name
from trainguard.policy import Policy
from trainguard.text import printable, suggest


class ConfigError(Exception):
    pass


def _count(least: int) -> Any:
    return Field(default=None, strict=True, ge=least, le=2**31 - 1)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: object) -> object:
        """A key with nothing after it, as when its entries are commented out, is unset."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.known_keys()}

    @classmethod
    def known_keys(cls) -> list[str]:
        return [to_camel(name) for name in cls.model_fields]


class _Termination(_Section):
    clean_pod_policy: Literal["auto", "All", "Running", "None"] = "auto"
    ttl_seconds_after_finished: int | None = _count(0)
    active_deadline_seconds: int | None = _count(1)
    backoff_limit: int | None = _count(0)


class _Config(_Section):
    mode: Literal["enforce", "audit"] = "enforce"
    exempt_namespaces: list[Annotated[str, Field(min_length=1)]] = []
    rules: dict[str, Severity] = {}
    termination: _Termination = _Termination()


def load_policy(path: Path) -> Policy:
    try:
        documents, errors = parse_documents(Source.read(path))
    except FileError as error:
        raise ConfigError(str(error)) from None
    if errors or len(documents) > 1:
        raise ConfigError(str(errors[0]) if errors else f"{path}: has several documents; keep one")
    try:
        config = _Config.model_validate(documents[0].value if documents else {})
    except ValidationError as error:
        faults = [_explain(detail) for detail in error.errors()]
    else:
        faults = [fault for name, level in config.rules.items() if (fault := _rule_fault(name, level))]
    if faults:
        raise ConfigError("\n".join(f"{printable(str(path))}: {fault}" for fault in faults))
    return Policy(
        audit=config.mode == "audit",
        exempt_namespaces=frozenset(config.exempt_namespaces),
        severities=config.rules,
        run_policy=config.termination.model_dump(by_alias=True, exclude_defaults=True),
    )


def _explain(detail: ErrorDetails) -> str:
    path = detail["loc"]
    if detail["type"] == "extra_forbidden":
        keys: Collection[str] = (_Termination if len(path) > 1 else _Config).known_keys()
        return f"{field_name(path)}: unknown key; {suggest(str(path[-1]), keys)}"
    message = "must be a mapping of keys" if detail["type"] == "model_type" else detail["msg"]
    return f"{field_name(path) or 'the file'}: {message}"


def _rule_fault(name: str, level: Severity) -> str | None:
    entries = catalogue()
    if name not in entries:
        return f"rules: {unknown_rule(name)}"
    if entries[name].default == MUTATES and level is Severity.DENY:
        return f"rules.{name}: a mutation cannot deny; use ignore to turn it off"
    return None
