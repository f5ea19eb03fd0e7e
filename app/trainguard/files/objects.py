"""The objects in a document, also in an array, a List, an AppWrapper, a Katib Experiment or an Argo Workflow."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from trainguard.edits import FieldPath
from trainguard.files.katib import TRIAL_SPEC, first_trial
from trainguard.files.syntax.argo import ARGO_GROUP
from trainguard.files.values import fields_in, objects_at, text_at, with_metadata

_ARGO_MANIFEST = ("resource", "manifest")


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[dict[str, Any], FieldPath]]:
    """Each as it would be submitted, with the path at which it is written."""
    kind = text_at(value, "kind")
    if isinstance(value, list):
        for i, item in objects_at(value):
            # An array may as well hold references to objects.
            if item.keys() & {"metadata", "spec", "items"}:
                yield from objects_in(item, (*path, i))
    elif kind.endswith("List"):
        # The API server leaves the kind out of the items of some typed lists.
        implied = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else {}
        for i, item in objects_at(value, "items"):
            yield from objects_in(implied | item, (*path, "items", i))
    elif kind == "AppWrapper":
        for i, component in objects_at(value, "spec", "components"):
            template = with_metadata(component.get("template"), namespace=text_at(value, "metadata", "namespace"))
            yield from objects_in(template, (*path, "spec", "components", i, "template"))
    elif kind == "Experiment":
        yield from objects_in(first_trial(value), (*path, *TRIAL_SPEC))
    elif text_at(value, "apiVersion").startswith(ARGO_GROUP):
        for inside, item in fields_in(value):
            if inside[-2:] == _ARGO_MANIFEST:
                yield from objects_in(item, (*path, *inside))
    elif kind:
        yield value, path


def is_in_workflow(path: FieldPath) -> bool:
    return _ARGO_MANIFEST in pairwise(path)
