"""The config file's JSON Schema, for editors and for the Helm chart."""

from typing import Any

from trainguard.catalogue import MUTATES, catalogue
from trainguard.config.model import Config

# The newest draft that every Helm 3 reads.
_DRAFT = "http://json-schema.org/draft-07/schema#"


def json_schema() -> dict[str, Any]:
    """It has no references, so that it can be embedded in another schema as it is."""
    generated = Config.model_json_schema()
    schema = _simplified(generated, generated.pop("$defs"))
    for settings in (schema, schema["properties"]["namespaces"]["items"]):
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
