"""Derive the table of fields from a folder of CRDs.

    python -m scripts.field_table FOLDER

FOLDER has a subfolder for each release, with its CRDs as they are upstream. The table accepts whatever any of them
accepts. The one in the repository is made from these tags:

    kubeflow/trainer, manifests/base/crds
        training-operator-v1.5.0, v1.6.0, v1.7.0, v1.8.1, v1.9.4
        trainer-v2.0.1, v2.1.0, v2.2.1, v2.3.0
    kubeflow/mpi-operator, manifests/base
        mpi-operator-v0.4.0, v0.5.0, v0.6.0, v0.7.0, v0.8.0
    kubernetes-sigs/jobset, config/components/crd/bases
        jobset-v0.5.2, v0.6.0, v0.7.3, v0.8.2, v0.9.1, v0.10.1, v0.11.1, v0.12.0
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
import yaml

from scripts.kubernetes_schemas import ANY, OBJECT_FIELDS, POD_VALUES, Schema
from trainguard.resources.kinds import KINDS, JobKind, Kind, find_kind
from trainguard.resources.schema import ANYTHING, SCHEMALESS, Bounds, Shape, Table, kind_key

TABLE = Path(__file__).parents[1] / "app" / "trainguard" / "resources" / "schema.json"
_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
# Required by the CRD, and filled in by upstream's own webhook before the schema is checked.
_DEFAULTED = {("JobSet", "spec", "failurePolicy", "rules", "name")}
_CEL_CHOICE = re.compile(r"self in \[('[^']*'(?:, *'[^']*')*)\]")


@click.command(help="Derive the table of fields from FOLDER, which has a subfolder of CRDs for each release.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=TABLE, help="The file to write.")
def main(folder: Path, output: Path) -> None:
    table = derive(folder)
    wanted = (kind for kind in KINDS if not (isinstance(kind, JobKind) and kind.legacy))
    if absent := [key for kind in wanted if (key := kind_key(kind.api_version, kind.name)) not in table.kinds]:
        raise click.ClickException(f"{folder} has no CRD for {', '.join(absent)}")
    output.write_text(render(table), encoding="utf-8")
    click.echo(f"{output}: {len(table.shapes)} shapes from {len(table.releases)} releases")


def derive(folder: Path) -> Table:
    schemas: dict[str, list[Schema]] = defaultdict(list)
    releases = set()
    for path in sorted(folder.rglob("*.yaml")):
        for kind, schema in _schemas_in(path):
            schemas[kind_key(kind.api_version, kind.name)].append(_whole_object(schema))
            releases.add(path.parent.name)
    schemas[SCHEMALESS].append(_whole_object(ANY))
    shapes = _Shapes()
    kinds = {key: shapes.union(schemas[key], (key.split()[-1],)) for key in sorted(schemas)}
    return Table(tuple(sorted(releases)), kinds, dict(sorted(shapes.by_name.items())))


def render(table: Table) -> str:
    """JSON with one line for each shape, so that a new release makes a readable diff."""
    encode = msgspec.json.encode
    sections = [b'"releases":' + encode(table.releases)]
    for title, rows in ((b"kinds", table.kinds), (b"shapes", table.shapes)):
        lines = b",\n".join(encode(name) + b":" + encode(row) for name, row in rows.items())
        sections.append(b'"%s":{\n%s\n}' % (title, lines))
    return (b"{\n" + b",\n".join(sections) + b"\n}\n").decode()


def _schemas_in(path: Path) -> Iterator[tuple[Kind, Schema]]:
    try:
        documents = list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
    except yaml.YAMLError as error:
        raise click.ClickException(f"{path} is not YAML: {error}") from None
    for document in documents:
        if isinstance(document, dict) and document.get("kind") == "CustomResourceDefinition":
            spec = document["spec"]
            for version in spec.get("versions", ()):
                kind = find_kind(f"{spec['group']}/{version['name']}", spec["names"]["kind"])
                if kind and "schema" in version:
                    yield kind, version["schema"]["openAPIV3Schema"]


def _whole_object(schema: Schema) -> Schema:
    fields = schema.get("properties", {}) | OBJECT_FIELDS
    # Only controllers write a status, and an exported object may come from any release.
    return schema | {"type": "object", "properties": fields | ({"status": ANY} if "status" in fields else {})}


class _Shapes:
    """Each distinct shape, named after the first field that has it."""

    def __init__(self) -> None:
        self.by_name = {ANYTHING: Shape()}
        self._names: dict[bytes, str] = {}
        self._uses = Counter([ANYTHING])

    def union(self, schemas: list[Schema], path: tuple[str, ...]) -> str:
        """The name of the shape that accepts what any of the schemas does."""
        if not all(map(_types, schemas)):
            return ANYTHING
        objects, arrays, strings = ([s for s in schemas if t in _types(s)] for t in ("object", "array", "string"))
        names = sorted({name for schema in objects for name in schema.get("properties", {})})
        entries = [entry for schema in objects if (entry := _part(schema, None))]
        unique = [keys for schema in arrays if (keys := _unique_by(schema)) is not None]
        patterns = {schema.get("pattern") for schema in strings}
        choices = [_choices(schema) for schema in strings]
        shape = Shape(
            types=tuple(sorted({name for schema in schemas for name in _types(schema)})),
            fields={n: self.union([part for s in objects if (part := _part(s, n))], (*path, n)) for n in names},
            required=tuple(n for n in names if all(_requires(s, n) for s in objects) and (*path, n) not in _DEFAULTED),
            entries=self.union(entries, path) if entries else None,
            items=self.union([schema["items"] for schema in arrays], path) if arrays else None,
            values=tuple(sorted({value for values in choices for value in values})) if all(choices) else (),
            pod_values=_pod_values(path) if len(strings) == len(schemas) else (),
            pattern=patterns.pop() if len(patterns) == 1 else None,
            bounds=_bounds(schemas),
            unique_by=unique[0] if unique and all(keys.keys() == unique[0].keys() for keys in unique) else None,
            always_unique=len(unique) in (0, len(arrays)),
        )
        return self._name(shape, path[-1])

    def _name(self, shape: Shape, field: str) -> str:
        content = msgspec.json.encode(shape)
        if content not in self._names:
            if shape == Shape(shape.types) or shape.is_quantity:
                field = "quantity" if shape.is_quantity else "-or-".join(shape.types)
            elif not shape.fields and (member := shape.items or shape.entries):
                field = f"{member}[]" if shape.items else f"{member}{{}}"
            self._uses[field] += 1
            self._names[content] = field if self._uses[field] == 1 else f"{field}.{self._uses[field]}"
            self.by_name[self._names[content]] = shape
        return self._names[content]


def _types(schema: Schema) -> list[str]:
    types = [schema["type"]] if "type" in schema else []
    types = ["integer", "string"] if schema.get("x-kubernetes-int-or-string") else types
    return [*types, "null"] if types and schema.get("nullable") else types


def _part(schema: Schema, name: str | None) -> Schema | None:
    """The schema of an object's field, or with None of any field that it does not name."""
    part = schema.get("properties", {}).get(name) or schema.get("additionalProperties") or schema.get(_KEEPS_UNKNOWN)
    return ANY if part is True else part or None


def _requires(schema: Schema, name: str) -> bool:
    """The API server fills in defaults first. A nullable field is left out, since null counts as absent here."""
    field = schema.get("properties", {}).get(name, {})
    return name in schema.get("required", ()) and "default" not in field and not field.get("nullable")


def _choices(schema: Schema) -> list[str]:
    for validation in schema.get("x-kubernetes-validations", ()):
        if match := _CEL_CHOICE.fullmatch(validation["rule"]):
            return re.findall("'([^']*)'", match[1])
    return [value for value in schema.get("enum", ()) if isinstance(value, str)]


def _pod_values(path: tuple[str, ...]) -> tuple[str, ...]:
    endings = (".".join(path[start:]) for start in range(len(path)))
    return next((POD_VALUES[ending] for ending in endings if ending in POD_VALUES), ())


def _unique_by(schema: Schema) -> dict[str, str | int | None] | None:
    if schema.get("x-kubernetes-list-type") not in ("map", "set"):
        return None
    return {
        key: schema["items"]["properties"][key].get("default") for key in schema.get("x-kubernetes-list-map-keys", ())
    }


def _bounds(schemas: list[Schema]) -> Bounds | None:
    def loosest(choose: Callable[[list[Any]], Any], *keywords: str) -> Any:
        limits = [next((schema[word] for word in keywords if word in schema), None) for schema in schemas]
        return None if None in limits else choose(limits)

    bounds = Bounds(
        minimum=loosest(min, "minimum"),
        maximum=loosest(max, "maximum"),
        min_size=loosest(min, "minLength", "minItems", "minProperties"),
        max_size=loosest(max, "maxLength", "maxItems", "maxProperties"),
    )
    return None if bounds == Bounds() else bounds


if __name__ == "__main__":
    main()
