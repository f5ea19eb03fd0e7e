"""The keys of the config file. Docstrings and descriptions here become the JSON Schema's, which editors show."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator
from pydantic.alias_generators import to_camel

from trainguard.config import values

Level = Literal["deny", "warn", "ignore"]
RuleLevels = dict[Annotated[str, AfterValidator(values.rule_id)], Level | None]
_LabelKey = Annotated[str, AfterValidator(values.label_key)]
_Glob = Annotated[str, AfterValidator(values.namespace_glob)]
_Registry = Annotated[
    str, AfterValidator(values.registry), Field(json_schema_extra={"pattern": values.REGISTRY_PATTERN})
]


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
    termination: TerminationSection | None = None
    limits: LimitsSection | None = None


class NamespaceEntry(Settings):
    """Laid over the top level, key by key. A null inside rules, termination or limits unsets that key."""

    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": ["names"], "properties": {"names": {"type": "array"}}},
                {"required": ["selector"], "properties": {"selector": {"type": "object", "minProperties": 1}}},
            ]
        }
    )

    names: list[_Glob] | None = _key("Names or globs, of which one must match.", min_length=1)
    selector: dict[_LabelKey, Annotated[str, AfterValidator(values.label_value)]] | None = _key(
        "Labels, all of which the Namespace must have."
    )

    @field_validator("selector", mode="before")
    @classmethod
    def _refuse_label_selector(cls, selector: object) -> object:
        if isinstance(selector, dict) and {"matchLabels", "matchExpressions"} & selector.keys():
            raise ValueError("takes the labels themselves, with no matchLabels or matchExpressions: {tier: gold}")
        return selector

    @model_validator(mode="after")
    def _require_a_match(self) -> Self:
        if not self.names and not self.selector:
            raise ValueError('can never match; give it names or a selector, or names: ["*"] for every namespace')
        return self


class Config(Settings):
    """Trainguard's configuration. Every key is optional."""

    exempt_namespaces: list[Annotated[str, Field(min_length=1)]] | None = _key(
        "Names or globs of the namespaces that are neither patched nor checked."
    )
    namespaces: list[NamespaceEntry] | None = _key("The first entry that matches is laid over the top level.")
    rehearse: StrictBool | None = _key("false stops the server's dry runs of pods, though it has the right.")
    events: StrictBool | None = _key("false stops the server from posting Events.")
