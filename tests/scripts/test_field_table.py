import json

import pytest
from click.testing import CliRunner

from harness.crds import small_crd
from harness.paths import EXTERNAL
from scripts.field_table import TABLE, derive, main, render
from scripts.kubernetes_schemas import ANY
from trainguard.resources.kinds import CURRENT_JOBS, JOBSET, KINDS, LEGACY_JOBS, TF_JOB
from trainguard.resources.schema import Bounds, Shape, kind_key, table

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def mapping(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def write_releases(folder, *specs, kind=TF_JOB):
    for number, spec in enumerate(specs):
        crd = small_crd(kind)
        crd["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": mapping(spec=spec)}
        (folder / f"v{number}").mkdir(exist_ok=True)
        (folder / f"v{number}" / f"{kind.version}-{kind.plural}.yaml").write_text(json.dumps(crd))


def union(folder, *specs):
    write_releases(folder, *specs)
    derived = derive(folder)
    return derived.shapes[derived.shapes[derived.kinds["kubeflow.org/v1 TFJob"]].fields["spec"]]


def test_a_field_is_known_if_any_release_has_it_and_required_if_all_require_it(tmp_path):
    old = mapping("abcd", a=STRING, b=STRING, c=STRING, d=STRING)
    new = mapping("ace", a=STRING, b=STRING, c=STRING | {"default": "x"}, e=INTEGER)
    shape = union(tmp_path, old, new)
    assert shape.fields == dict.fromkeys("abcd", "string") | {"e": "integer"}
    assert shape.required == ("a",)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (STRING | {"enum": ["b"]}, STRING | {"enum": ["a"]}, Shape(("string",), values=("a", "b"))),
        (STRING | {"enum": ["b"]}, STRING, Shape(("string",))),
        (STRING | {"pattern": "a"}, STRING, Shape(("string",))),
        ({"x-kubernetes-int-or-string": True}, INTEGER, Shape(("integer", "string"))),
        (STRING | {"nullable": True}, STRING, Shape(("null", "string"))),
        (ANY, STRING, Shape()),
        (INTEGER | {"minimum": 1, "maximum": 5}, INTEGER | {"minimum": 0}, Shape(("integer",), bounds=Bounds(0))),
        (
            mapping() | ANY,
            mapping(a=STRING),
            Shape(("object",), fields={"a": "anything"}, entries="anything"),
        ),
        (
            {"type": "array", "items": STRING},
            {"type": "array", "items": STRING, "x-kubernetes-list-type": "set"},
            Shape(("array",), items="string", unique_by={}, always_unique=False),
        ),
    ],
)
def test_a_value_is_allowed_if_any_release_allows_it(tmp_path, old, new, expected):
    assert union(tmp_path, old, new) == expected


def test_equal_shapes_are_stored_once_and_without_descriptions(tmp_path):
    shape = union(tmp_path, mapping(a=mapping(x=STRING) | {"description": "prose"}, b=mapping(x=STRING)))
    assert shape.fields["a"] == shape.fields["b"]
    assert "prose" not in render(derive(tmp_path))


def test_the_command_writes_a_table_only_if_it_has_every_kind(tmp_path):
    output, arguments = tmp_path / "table.json", [str(tmp_path), "--output", str(tmp_path / "table.json")]
    write_releases(tmp_path, mapping(), kind=JOBSET)
    refused = CliRunner().invoke(main, arguments)
    assert (refused.exit_code, output.exists()) == (1, False)
    assert "has no CRD for kubeflow.org/v1 TFJob" in refused.output

    for kind in set(KINDS) - set(LEGACY_JOBS):
        write_releases(tmp_path, mapping(), kind=kind)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert json.loads(output.read_text())["releases"] == ["v0"]


def test_the_table_is_as_the_script_writes_it_and_has_every_kind_with_a_schema():
    assert TABLE.read_text() == render(table())
    keys = {kind: kind_key(kind.api_version, kind.name) for kind in KINDS}
    assert {kind for kind in KINDS if keys[kind] not in table().kinds} == set(LEGACY_JOBS)


def test_the_table_has_every_field_of_the_crds_at_hand(tmp_path):
    """Upstream's with TRAINGUARD_TEST_DATA, and otherwise one with the fields that the table of kinds names."""
    for kind in CURRENT_JOBS:
        fields = dict.fromkeys((kind.replica_field, *kind.spec_fields), ANY)
        write_releases(tmp_path, mapping(**fields), kind=kind)
    derived = derive(EXTERNAL / "crds" if EXTERNAL else tmp_path)

    def compare(theirs, ours):
        assert set(theirs.types) <= set(ours.types)
        assert set(theirs.values) <= set(ours.values or theirs.values)
        parts = [(name, key) for key, name in theirs.fields.items()] + [(theirs.items, 0), (theirs.entries, "any key")]
        for name, key in parts:
            if name and ours.types:
                compare(derived.shapes[name], ours.part(key))

    for key, name in derived.kinds.items():
        compare(derived.shapes[name], table().shapes[table().kinds[key]])
