"""The keys of the config file, and its JSON Schema. Docstrings and descriptions here are what editors show."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, field_validator
from pydantic.alias_generators import to_camel

from trainguard.catalogue import MUTATES, catalogue, unknown_rule
from trainguard.kube.names import is_qualified_name
from trainguard.text import quote

LABEL_FORMAT = "use at most 63 letters, digits, hyphens, underscores and dots"
# The newest draft that every Helm 3 reads.
_DRAFT = "http://json-schema.org/draft-07/schema#"
_SEGMENT = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_HOST = r"([A-Za-z0-9]+([.-]+[A-Za-z0-9]+)*|\[[0-9A-Fa-f:]+\])(:[0-9]+)?"
# These are in the JSON Schema too, so they keep to what Go and JavaScript read.
_REGISTRY = rf"^({_HOST}|{_SEGMENT})(/{_SEGMENT})*/?$"
_DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


def _rule_id(text: str) -> str:
    if text not in catalogue():
        raise ValueError(unknown_rule(text))
    return text


def label_key_fault(text: str) -> str | None:
    if is_qualified_name(text):
        return None
    return f"{quote(text)} cannot be a label's key; {LABEL_FORMAT}, after an optional prefix and /"


def _label_key(text: str) -> str:
    if fault := label_key_fault(text):
        raise ValueError(fault)
    return text


def _registry(text: str) -> str:
    if re.fullmatch(_REGISTRY, text):
        return text
    # The usual slips: a URL, a trailing star, a tag or a digest.
    meant = re.sub(r"^\w+://|/\*+$|@.*|:[^/:]*[^/:0-9][^/:]*$", "", text.strip().lower())
    if meant == text:
        meant = text.rpartition(":")[0]
    fix = f"did you mean {quote(meant)}?" if re.fullmatch(_REGISTRY, meant) else 'write it as "ghcr.io/kubeflow"'
    raise ValueError(f"{quote(text)} is not a host or a host and path, with no scheme, star or tag; {fix}")


def _day(value: object) -> str:
    if value is None:
        raise ValueError("is empty; give the last day, or remove this key for an exception with no end")
    with suppress(ValueError):
        if re.fullmatch(_DAY, text := str(value)):
            return date.fromisoformat(text).isoformat()
    raise ValueError(f"{quote(str(value))} is not a day; write the year, month and day, as in 2027-03-01")


def _reason(value: object) -> object:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("is empty; say why the exception was granted")
    return value


RuleLevels = dict[Annotated[str, AfterValidator(_rule_id)], Literal["deny", "warn", "ignore"] | None]
_LabelKey = Annotated[str, AfterValidator(_label_key)]
_Registry = Annotated[str, AfterValidator(_registry), Field(json_schema_extra={"pattern": _REGISTRY})]
_Day = Annotated[str, BeforeValidator(_day), Field(json_schema_extra={"pattern": _DAY})]


def _key(description: str, **constraints: Any) -> Any:
    """Every key is optional, and may be null, as it is when its entries are commented out."""
    return Field(default=None, description=description, **constraints)


def _count(least: int, description: str) -> Any:
    return _key(description, strict=True, ge=least, le=2**31 - 1)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [to_camel(name) for name in cls.model_fields]


class TerminationSection(Section):
    """Defaults, written only where a new job leaves the field unset."""

    clean_pod_policy: Literal["auto", "All", "Running", "None"] | None = _key(
        "Which pods to delete when a job ends. None unless set; auto chooses for each job."
    )
    ttl_seconds_after_finished: int | None = _count(0, "How long to keep a finished job.")
    active_deadline_seconds: int | None = _count(1, "How long a job may run.")
    backoff_limit: int | None = _count(0, "How often a job may be retried.")


class LimitsSection(Section):
    """The team's own ceilings. Each is off when unset, and denies."""

    max_gpus: int | None = _count(0, "GPUs over the pods that run at once, with an elastic job at its largest.")
    max_pods: int | None = _count(0, "Pods that run at once, with an elastic job at its largest.")
    max_deadline_seconds: int | None = _count(1, "A job must have a deadline, its own or the default, of at most this.")
    allowed_registries: list[_Registry] | None = _key("The hosts, or hosts and paths, that images may come from.")
    required_labels: list[_LabelKey] | None = _key("The labels that every job must have.")


class Settings(Section):
    """What can differ between namespaces."""

    mode: Literal["enforce", "audit"] | None = _key(
        "audit never denies or patches, and warns of what enforce would do."
    )
    rules: RuleLevels | None = _key("deny, warn or ignore, by rule id. `trainguard rules` lists them.")
    limits: LimitsSection | None = None


class ScopedSettings(Settings):
    # Editors and Helm refuse an entry that names no namespace. The server starts, so `checks` finds it.
    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": ["names"], "properties": {"names": {"type": "array"}}},
                {"required": ["selector"], "properties": {"selector": {"type": "object", "minProperties": 1}}},
            ]
        }
    )

    names: list[str] | None = _key("Names or globs, of which one must match.", json_schema_extra={"minItems": 1})
    selector: dict[str, str] | None = _key("Labels, all of which the Namespace must have.")

    @property
    def globs(self) -> list[str]:
        return ["*"] if self.names is None else self.names

    @field_validator("selector", mode="before")
    @classmethod
    def _refuse_label_selector(cls, selector: object) -> object:
        if isinstance(selector, dict) and {"matchLabels", "matchExpressions"} & selector.keys():
            raise ValueError("takes the labels themselves, with no matchLabels or matchExpressions: {tier: gold}")
        return selector


class NamespaceEntry(ScopedSettings):
    """Laid over the top level, key by key. A null inside rules, termination or limits unsets that key."""

    termination: TerminationSection | None = None


class ExceptionEntry(ScopedSettings):
    """Laid over the namespace's policy, key by key. A null inside rules or limits unsets that key."""

    reason: Annotated[str, BeforeValidator(_reason)] = Field(description="Why it was granted.")
    # Never null: a date that a template left blank must not grant it for ever.
    until: _Day = Field(default="", description="Its last day, in UTC, as in 2027-03-01.")

    def has_ended(self, today: str) -> bool:
        return bool(self.until) and self.until < today


class Config(Settings):
    """Trainguard's configuration. Every key is optional."""

    termination: TerminationSection | None = None
    exempt_namespaces: list[Annotated[str, Field(min_length=1)]] | None = _key(
        "Names or globs of the namespaces that are neither patched nor checked."
    )
    namespaces: list[NamespaceEntry] | None = _key("The first entry that matches is laid over the top level.")
    exceptions: list[ExceptionEntry] | None = _key("Each that matches is laid over the namespace's policy, in order.")
    rehearse: StrictBool | None = _key("false stops the server's dry runs of pods, though it has the right.")
    events: StrictBool | None = _key("false stops the server from posting Events.")


def json_schema() -> dict[str, Any]:
    """It has no references, so that it can be embedded in another schema as it is."""
    generated = Config.model_json_schema()
    schema = _simplified(generated, generated.pop("$defs"))
    for settings in (schema, *(schema["properties"][key]["items"] for key in ("namespaces", "exceptions"))):
        settings["properties"]["rules"] |= _rule_ids()
    # An empty file is null.
    return {"$schema": _DRAFT, "title": "Trainguard configuration", **_nullable(schema)}


def _rule_ids() -> dict[str, Any]:
    mutations = [entry.id for entry in catalogue().values() if entry.default == MUTATES]
    return {
        "propertyNames": {"enum": sorted(catalogue())},
        "properties": {name: {"enum": ["warn", "ignore", None]} for name in mutations},
    }


def _simplified(node: Any, definitions: dict[str, Any]) -> Any:
    """Inline each reference, and fold "this or null" into one type, which validators explain far better."""
    match node:
        case {"$ref": reference, **rest}:
            return _simplified(definitions[reference.rpartition("/")[2]] | rest, definitions)
        case {"anyOf": [value, {"type": "null"}], **rest}:
            return _nullable(_simplified(value | rest, definitions))
        case dict():
            return {key: _simplified(v, definitions) for key, v in node.items() if key not in ("title", "default")}
    return node


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | choices
