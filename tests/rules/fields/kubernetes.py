"""Schemas from the API server's own description of a batch Job, which owes nothing to the table of fields."""

from harness.crds import small_crd
from trainguard.resources.kinds import JOBSET, RUNTIMES

_OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_INT_OR_STRING = {"x-kubernetes-int-or-string": True}
_NUMBER = r"([0-9]+\.?[0-9]*|\.[0-9]+)"
_STRINGS = {"type": "object", "additionalProperties": {"type": "string"}}
_NAME = {"type": "string"}
_AS_IN_A_CRD = {
    "IntOrString": _INT_OR_STRING,
    "Quantity": _INT_OR_STRING | {"pattern": rf"^[-+]?{_NUMBER}([KMGTPE]i|[numkMGTPE]|[eE][-+]?{_NUMBER})?$"},
    "ObjectMeta": {
        "type": "object",
        "properties": {"labels": _STRINGS, "annotations": _STRINGS, "name": _NAME, "namespace": _NAME},
    },
}


def job_template_schema(cluster, *, enums):
    schemas = cluster.admin.get("/openapi/v3/apis/batch/v1").raise_for_status().json()["components"]["schemas"]
    kept = ("type", "required", "x-kubernetes-list-type", "x-kubernetes-list-map-keys", *(["enum"] if enums else []))

    def inline(schema):
        if reference := schema.get("allOf", [schema])[0].get("$ref"):
            name = reference.rpartition("/")[2]
            return _AS_IN_A_CRD.get(name.rpartition(".")[2]) or inline(schemas[name])
        result = {key: schema[key] for key in kept if key in schema}
        result |= {key: inline(schema[key]) for key in ("items", "additionalProperties") if key in schema}
        if "properties" in schema:
            result["properties"] = {name: inline(field) for name, field in schema["properties"].items()}
        for key in schema.get("x-kubernetes-list-map-keys", ()):
            # A CRD must give a default for a list's key, or require it.
            if key not in result["items"].get("required", ()):
                result["items"]["properties"][key]["default"] = "TCP" if key == "protocol" else ""
        return result

    return inline(schemas["io.k8s.api.batch.v1.JobTemplateSpec"])


def crd_with_templates(kind, job_template):
    """A CRD that is strict about the kind's pod or Job templates, and about nothing else."""
    if kind is JOBSET or kind in RUNTIMES:
        spec = _open(replicatedJobs={"type": "array", "items": _open(template=job_template)})
        spec = spec if kind is JOBSET else _open(template=_open(spec=spec))
    else:
        role = _open(template=job_template["properties"]["spec"]["properties"]["template"])
        spec = _open(**{kind.replica_field: {"type": "object", "additionalProperties": role}})
    crd = small_crd(kind)
    crd["spec"]["versions"][0] |= {"schema": {"openAPIV3Schema": _open(spec=spec)}, "subresources": {}}
    return crd


def is_inside_a_template(path):
    """So deep that what one slip moves out of place stays within the template."""
    start = path.index("replicatedJobs") if "replicatedJobs" in path else 1
    return path[start + 2 : start + 3] == ("template",) and len(path) > start + 4


def _open(**fields):
    return _OPEN | {"properties": fields}
