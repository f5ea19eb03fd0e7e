from fnmatch import fnmatchcase
from functools import cache
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from trainguard.config.checks import can_match, never_matched
from trainguard.config.schema import Config
from trainguard.kube.names import is_dns_label

NAMES = [name for n in range(1, 7) for name in map("".join, product("ab-", repeat=n)) if is_dns_label(name)]
PIECES = ["a", "b", "-", "*", "?", "A", "_", "[ab]", "[!a]", "[-]", "[A-Z]", "[]a]"]
GLOBS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@cache
def matched(glob):
    return {name for name in NAMES if fnmatchcase(name, glob)}


@given(GLOBS)
def test_a_glob_can_match_exactly_if_some_name_does(glob):
    assert can_match(glob) == bool(matched(glob))


@given(GLOBS, GLOBS)
def test_an_entry_with_a_name_left_to_it_is_never_called_shadowed(first, second):
    def is_shadowed(*globs):
        config = Config.model_validate({"namespaces": [{"names": [glob]} for glob in globs]})
        return any("first match wins" in fault.message for fault in never_matched(config))

    assert is_shadowed("*", second)
    assert is_shadowed(second, second)
    assert not is_shadowed(first, second) or matched(second) <= matched(first)


def test_a_name_has_at_most_63_characters():
    globs = ["a" * 63 + "*", "a" * 64, "a" * 61 + "-*", "a" * 62 + "-*"]
    assert [can_match(glob) for glob in globs] == [True, False, True, False]
