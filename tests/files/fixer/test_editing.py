import json
import random
import re

import pytest
import yaml

from tests.support.runs import IS_FULL
from trainguard.edits import Edit, apply_edits, move, value_at
from trainguard.files.documents import parse_documents
from trainguard.files.fixer.buffer import TextBuffer, with_buffers
from trainguard.files.fixer.editor import UnwritableError
from trainguard.files.objects import fields_in, is_within
from trainguard.files.sources import Source


def edited(text, *edits, inside=()):
    source = Source("", text)
    return with_buffers(source, [TextBuffer.of(parse_documents(source)[0][-1], inside).edited(edits)]).saved_text


def path(dotted):
    return tuple(int(part) if part.isdigit() else part for part in dotted.split("."))


def put(dotted, value=None):
    return Edit(path(dotted), value)


def moved(source, target):
    return move(path(source), path(target))


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("a: 'x'  # why\n", put("a", "y"), "a: 'y'  # why\n"),
        ("a: &unused x\n", put("a", "z"), "a: &unused z\n"),
        ("a: x\nb: 'q'\n", put("a", "no"), "a: 'no'\nb: 'q'\n"),
        ("a: 1.10\n", put("a", "1.1"), 'a: "1.10"\n'),
        ("a: yes\n", put("a", "true"), 'a: "yes"\n'),
        ('a: "2"\n', put("a", 2), "a: 2\n"),
        ("a: >\n  one $B\n  two\nb: 1\n", put("a", "one $(B) two\n"), "a: >\n  one $(B)\n  two\nb: 1\n"),
        ("a:  # none\nb: 1\n", put("a.c", 1), "a:  # none\n  c: 1\nb: 1\n"),
        ("a:\n    b: 1\n# end", put("a.c.d", [1]), "a:\n    b: 1\n    c:\n        d:\n          - 1\n# end"),
        ("a:\n- 1\nb: 1", put("c.0", {"d": 1, "e": 2}), "a:\n- 1\nb: 1\nc:\n- d: 1\n  e: 2"),
        ("a:\n  b: 1\n  # c: 2\n", put("d", 1), "a:\n  b: 1\n  # c: 2\nd: 1\n"),
        ("a: {b: 1}\n", put("a.c", "x,y"), 'a: {b: 1, c: "x,y"}\n'),
        ("a: [\n  1,  # one\n]\n", put("a.1", 2), "a: [\n  1,  # one\n  2,\n]\n"),
        ('{"a":1,"b":2}', put("c.d", "x"), '{"a":1,"b":2,"c":{"d":"x"}}'),
        (
            '{\n\t"a": {\n\t\t"b": 1\n\t}\n}',
            put("c.d", 2),
            '{\n\t"a": {\n\t\t"b": 1\n\t},\n\t"c": {\n\t\t"d": 2\n\t}\n}',
        ),
        ('{\n  "a": 1,\n  "b": 2\n}', put("b"), '{\n  "a": 1\n}'),
        ("# top\na: 1\n# of b\nb:\n  c: 1\n\nd: 1\n", put("b"), "# top\na: 1\n# of b\n\nd: 1\n"),
        ("a:\n- b: 1\n  c: 2\n", put("a.0.b"), "a:\n- c: 2\n"),
        ("a: # why\n  b: 1\nc: 1\n", put("a.b"), "a: {} # why\nc: 1\n"),
        ("'a' : 1 # why\nb: 2\n", moved("a", "c"), "'c' : 1 # why\nb: 2\n"),
        ("a: 0x10 # why\nb: 2\n", moved("a", "c.a"), "c:\n  a: 0x10 # why\nb: 2\n"),
        ("a:\n  b: 1\nc: # c\n  # d\n  d: 'x'\n", moved("c", "a.c"), "a:\n  b: 1\n  c: # c\n    # d\n    d: 'x'\n"),
        ("a:\nb: 1 # why\n", moved("b", "a.b"), "a:\n  b: 1 # why\n"),
        ("a: {b: 1}\nc: 2 # why\n", moved("c", "a.c"), "a: {b: 1, c: 2}\n# why\n"),
        ("a: 1\nb: []  # why\nc: 1\n", put("b"), "a: 1\n# why\nc: 1\n"),
        ("\ufeffa: 1\r\nb: 2\nc: 3\r\n", put("d", 4), "\ufeffa: 1\r\nb: 2\nc: 3\r\nd: 4\r\n"),
        ("a: {b: ${N}}\n", put("a.c", "${N}"), 'a: {b: ${N}, c: "${N}"}\n'),
        ("a: 2e-5\n", put("a", "0.00002"), 'a: "2e-5"\n'),
        ("a: [1234e56]\n", put("a", ["1.234e59", "x"]), 'a: ["1234e56", x]\n'),
        ("a:\n- b c # one\n# two\n- 'd'\n", put("a", ["b", "c", "d"]), "a:\n- b # one\n- c\n# two\n- 'd'\n"),
        ("a: &unused\n  - 'b'\n", put("a", ["x", "z", "b"]), "a: &unused\n  - 'x'\n  - 'z'\n  - 'b'\n"),
        ("a: [b, 0x10, 'c']\n", put("a", ["b", "x", 16]), "a: [b, x, 0x10]\n"),
        ("a:\n- b # one\n- c # two\n- d\n", put("a", ["d"]), "a:\n# one\n# two\n- d\n"),
        ("a: {b: 'x', c: 1}\n", put("a", {"b": "x", "d": 2}), "a: {b: 'x', d: 2}\n"),
        ("a: {} # one\nb:\n  # two\n  c: 'x'\n", moved("b", "a.b"), "a: # one\n  b:\n    # two\n    c: 'x'\n"),
        ("a: {d: 1}\nb:\n  c: &x '1' # one\n", moved("b", "a.b"), "a: {d: 1, b: {c: &x '1'}}\n# one\n"),
        ("a: 1\nb:\n  c: 1 # one\n  d: '# no'\n", put("b"), "a: 1\n# one\n"),
        ("a: | # one\n  x\nb: 1\n", put("a", "x z\n\n"), '# one\na: "x z\\n\\n"\nb: 1\n'),
        ("a: &a x\nb: *a\n", put("b", "z"), "a: &a x\nb: z\n"),
        ("a: &a {b: 1}\nc:\n  <<: *a\n", put("c.d", 2), "a: &a {b: 1}\nc:\n  <<: *a\n  d: 2\n"),
    ],
)
def test_only_what_must_change_changes(before, edit, after):
    assert edited(before, edit) == after


@pytest.mark.parametrize("edit", [put("a.b", 2), put("a.e", 2), put("a"), put("c.b", 2), put("d.b", 2), put("d.b")])
def test_nothing_is_written_through_what_other_places_share(edit):
    with pytest.raises(UnwritableError):
        edited("a: &a\n  b: 1\nc: *a\nd:\n  <<: *a\n", edit)


def test_an_item_is_edited_alone_and_knows_the_anchors_outside_it():
    text = "items:\n- a: &a {b: 1}\n- c: *a\n  d: 1\n"
    assert edited(text, put("d", 2), inside=("items", 1)) == text.replace("d: 1", "d: 2")
    with pytest.raises(UnwritableError):
        edited(text, put("a.b", 2), inside=("items", 0))


SCALARS = [1, 0.5, True, "word", "two words", "no", "1", "a: b", "é😀", "it's", "- x", "#x", "one\ntwo\n", "", "${N}"]
STYLES = {
    "block": lambda value, indent: yaml.safe_dump(value, indent=indent, allow_unicode=True, width=999),
    "mixed": lambda value, indent: yaml.safe_dump(value, indent=indent, default_flow_style=None, width=999),
    "flow": lambda value, indent: yaml.safe_dump(value, indent=indent, default_flow_style=True, width=30),
    "json": lambda value, indent: json.dumps(value, indent=indent),
    "one-line json": lambda value, _: json.dumps(value, separators=(",", ":")),
}


def random_value(rng, depth):
    shape = rng.choice([dict, dict, list, None, None]) if depth else None
    if shape is None:
        return rng.choice(SCALARS)
    items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if shape is list else {f"k{rng.randrange(99)}": item for item in items}


def random_edit(rng, value):
    fields = dict(fields_in(value))
    target = rng.choice([where for where, item in fields.items() if isinstance(item, dict | list)])
    is_list = isinstance(fields[target], list)
    fresh = (*target, len(fields[target])) if is_list else (*target, *[f"n{rng.randrange(10**6)}"] * rng.choice([1, 2]))
    existing = rng.choice([where for where in fields if where] or [fresh])
    kind = rng.choice(["set", "add", "remove", "move"]) if existing in fields else "add"
    if kind == "move" and isinstance(existing[-1], str) and not is_within(fresh, existing):
        return move(existing, fresh)
    return Edit(existing) if kind == "remove" else Edit(existing if kind == "set" else fresh, random_value(rng, 2))


@pytest.mark.parametrize("style", STYLES)
def test_any_edits_in_any_style(style):
    for seed in range(250 if IS_FULL else 100):
        rng = random.Random(seed)
        value = {key: random_value(rng, 3) for key in "abc"}
        text = STYLES[style](value, rng.choice([2, 4]))
        if "json" not in style:
            text = "# first\nother: 1\n---\n" + re.sub(r"(?m)(: \d)$", r"\1  # note", text) + "# last\n"
        line_end, edits, intended = rng.choice(["\n", "\r\n"]), [], value
        for _ in range(rng.randint(1, 3)):
            edits.append(random_edit(rng, intended))
            intended = apply_edits(intended, edits[-1:])
        if any(e.value == "1" and value_at(value, e.path) == 1 for e in edits):
            continue  # that is quoting, which keeps the spelling

        result = edited("\ufeff" + text.replace("\n", line_end), *edits)
        assert result[0] == "\ufeff"
        assert "\n" not in result.replace(line_end, "") or "\n" not in text
        result = result[1:].replace(line_end, "\n")
        if "json" in style:
            assert json.loads(result) == intended, (seed, result)
        else:
            assert parse_documents(Source("", result))[0][1].value == intended, (seed, result)
            assert result.startswith("# first\nother: 1\n---\n")
            assert result.endswith("# last\n")
        if style == "block":
            touched = {where[0] for edit in edits for where in (edit.path, edit.moved_from) if where}
            for key in set("abc") - touched:
                assert re.search(rf"(?m)^{key}:.*\n(?:[ -].*\n|\n)*", text)[0].rstrip() in result, (seed, result)
