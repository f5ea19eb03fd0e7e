import jsonpatch
import pytest

from trainguard.edits import Edit, apply_edits, move, patch_for

DOCUMENT = {"a": {"old": 1, "items": ["x", "y"]}, "null": None}


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ([Edit(("a", "old"))], {"a": {"items": ["x", "y"]}}),
        ([Edit(("a", "items", 0), "z")], {"a": {"old": 1, "items": ["z", "y"]}}),
        ([Edit(("a", "items", 2), "z")], {"a": {"old": 1, "items": ["x", "y", "z"]}}),
        ([Edit(("a", "items", 0))], {"a": {"old": 1, "items": ["y"]}}),
        ([Edit(("null", "b/~", 0), {"c": 0})], {"null": {"b/~": [{"c": 0}]}}),
        ([Edit(("b", "c", "d"), 1), Edit(("b", "c", "e"), False)], {"b": {"c": {"d": 1, "e": False}}}),
        ([move(("a", "old"), ("a", "new"))], {"a": {"new": 1, "items": ["x", "y"]}}),
        ([move(("a", "old"), ("b", "c", "new"))], {"a": {"items": ["x", "y"]}, "b": {"c": {"new": 1}}}),
    ],
)
def test_edits_and_their_json_patch_agree(edits, changed):
    assert apply_edits(DOCUMENT, edits) == DOCUMENT | changed
    assert jsonpatch.apply_patch(DOCUMENT, patch_for(DOCUMENT, edits)) == DOCUMENT | changed
    assert DOCUMENT == {"a": {"old": 1, "items": ["x", "y"]}, "null": None}
