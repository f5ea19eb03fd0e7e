"""Print the chart's values.schema.json, whose `config` is the config file's own schema. `make docs` stores it."""

import json
from typing import Any

from trainguard.config.schema import json_schema

Schema = dict[str, Any]


def only(**properties: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def list_of(item: Schema) -> Schema:
    return {"type": ["array", "null"], "items": item}


TEXT: Schema = {"type": ["string", "null"]}
OBJECT: Schema = {"type": ["object", "null"]}
TEXT_BY_KEY = OBJECT | {"additionalProperties": TEXT}
ON_OR_OFF: Schema = {"type": ["boolean", "null"]}
FEATURE = only(enabled=ON_OR_OFF)

IMAGE = only(
    repository=TEXT,
    # Not a float: 1.10 would become 1.1.
    tag={"type": ["string", "integer", "null"]},
    digest=TEXT,
    pullPolicy={"enum": ["Always", "IfNotPresent", "Never", "", None]},
) | {"type": ["string", "object", "null"]}
ISSUER = only(name=TEXT, kind=TEXT, group=TEXT) | {"anyOf": [{"maxProperties": 0}, {"required": ["name"]}]}
REQUIREMENT = only(key=TEXT, operator={"enum": ["In", "NotIn", "Exists", "DoesNotExist"]}, values=list_of(TEXT))
TOLERATION = only(key=TEXT, operator=TEXT, value=TEXT, effect=TEXT, tolerationSeconds={"type": ["integer", "null"]})


def values_schema() -> Schema:
    config = json_schema()
    draft = config.pop("$schema")
    values = only(
        image=IMAGE,
        imagePullSecrets=list_of(only(name=TEXT)),
        replicas={"type": ["integer", "string", "null"], "minimum": 0, "pattern": "^[0-9]+$"},
        resources=only(requests=OBJECT, limits=OBJECT, claims=list_of(OBJECT)),
        priorityClassName=TEXT,
        nodeSelector=TEXT_BY_KEY,
        affinity=only(nodeAffinity=OBJECT, podAffinity=OBJECT, podAntiAffinity=OBJECT),
        tolerations=list_of(TOLERATION),
        podLabels=TEXT_BY_KEY,
        podAnnotations=TEXT_BY_KEY,
        extraEnv=list_of(only(name=TEXT, value=TEXT, valueFrom=OBJECT) | {"required": ["name"]}),
        hostNetwork=ON_OR_OFF,
        networkPolicy=FEATURE,
        config=config,
        failurePolicy={"enum": ["Fail", "Ignore", "", None]},
        timeoutSeconds={"type": ["integer", "null"], "minimum": 1, "maximum": 30},
        namespaceSelector=only(matchLabels=TEXT_BY_KEY, matchExpressions=list_of(REQUIREMENT)),
        rehearsal=FEATURE,
        certManager=only(enabled=ON_OR_OFF, issuerRef=ISSUER),
        monitoring=only(enabled=ON_OR_OFF, labels=TEXT_BY_KEY),
        admissionPolicy=FEATURE,
        # A parent chart passes these two down.
        enabled=ON_OR_OFF,
        **{"global": OBJECT},
    )
    return {"$schema": draft, **values}


if __name__ == "__main__":
    print(json.dumps(values_schema(), indent=2))
