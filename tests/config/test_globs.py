from fnmatch import fnmatchcase
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from trainguard.config.globs import can_match, covers
from trainguard.kube.names import is_dns_label

NAMES = [name for n in range(1, 7) for name in map("".join, product("ab-", repeat=n)) if is_dns_label(name)]
PIECES = ["a", "b", "-", "*", "?", "A", "_", "[ab]", "[!a]", "[-]", "[A-Z]", "[]a]"]
GLOBS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


def matched(glob):
    return {name for name in NAMES if fnmatchcase(name, glob)}


@given(GLOBS)
def test_a_glob_can_match_exactly_if_some_name_does(glob):
    assert can_match(glob) == bool(matched(glob))


@given(GLOBS, GLOBS)
def test_a_glob_never_covers_one_that_matches_more(wide, narrow):
    assert covers("*", narrow)
    assert not can_match(narrow) or covers(narrow, narrow)
    assert not covers(wide, narrow) or matched(narrow) <= matched(wide)


def test_a_name_has_at_most_63_characters():
    globs = ["a" * 63 + "*", "a" * 64, "a" * 61 + "-*", "a" * 62 + "-*"]
    assert [can_match(glob) for glob in globs] == [True, False, True, False]
