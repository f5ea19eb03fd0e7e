"""The slips that people make in manifests. None of them knows the table of fields."""

import copy
import json
import re
import string
from typing import NamedTuple

from trainguard.edits import value_at

_INVENTED = {"gpus": 2, "timeout": 600, "description": "a run", "environment": [], "retries": 3, "debug": True}
_NUMBERS = (0.5, 1.5, -1, 3, True)
_QUANTITIES = ("4GB", "4gi", "4 Gi", "4GiB", "2 cores", "0.5", "1e3", "half")


class Spoilt(NamedTuple):
    slip: str
    path: tuple
    original: dict
    manifest: dict


def spoil(original, random, is_eligible):
    """A copy with one slip, at a path that `is_eligible` accepts."""
    paths = [path for path in _paths(original) if is_eligible(path)]
    # Through JSON, so that no two parts are one object as YAML aliases make them.
    manifest = json.loads(json.dumps(original))
    while True:
        slip = random.choices(list(SLIPS), list(SLIPS.values()))[0]
        for path in random.sample(paths, len(paths)):
            if slip(value_at(manifest, path[:-1]), path[-1], random, _owner(manifest, path[:-1])):
                return Spoilt(slip.__name__, path, original, manifest)


def _paths(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from _paths(item, (*path, key))


def _owner(manifest, path):
    """The mapping that a line joins when it loses one level of indentation."""
    parents = (value_at(manifest, path[:end]) for end in reversed(range(len(path))))
    return next((parent for parent in parents if isinstance(parent, dict)), None)


def _mistyped(word, random):
    i = random.randrange(len(word))
    dropped, doubled = word[:i] + word[i + 1 :], word[: i + 1] + word[i:]
    swapped = word[:i] + word[i + 1 : i + 2] + word[i] + word[i + 2 :]
    changed = word[:i] + random.choice(string.ascii_lowercase) + word[i + 1 :]
    return random.choice([dropped, doubled, swapped, changed, word[:-1] if word.endswith("s") else f"{word}s"])


def _recased(word, random):
    snake = re.sub("(?<=[a-z])(?=[A-Z])", "_", word).lower()
    return random.choice([word.lower(), word[0].upper() + word[1:], word.upper(), snake, snake.replace("_", "-")])


def _rename(parent, key, name):
    if name and name not in parent:
        parent[name] = parent.pop(key)
        return True


def _replace(parent, key, value):
    is_changed = json.dumps(parent[key]) != json.dumps(value)
    parent[key] = value
    return is_changed


def mistype_key(parent, key, random, _):
    return key and isinstance(key, str) and _rename(parent, key, _mistyped(key, random))


def recase_key(parent, key, random, _):
    return key and isinstance(key, str) and _rename(parent, key, _recased(key, random))


def invent_key(parent, key, random, _):
    name = random.choice(list(_INVENTED))
    return isinstance(key, str) and name not in parent and not parent.update({name: _INVENTED[name]})


def dedent(parent, key, _, owner):
    if isinstance(key, str) and owner is not None and key not in owner:
        owner[key] = parent.pop(key)
        owner.update({name: None for name, item in owner.items() if item is parent and not parent})
        return True


def indent(parent, key, random, _):
    if isinstance(key, str):
        siblings = [item[-1] if isinstance(item, list) and item else item for k, item in parent.items() if k != key]
        if targets := [sibling for sibling in siblings if isinstance(sibling, dict) and key not in sibling]:
            random.choice(targets)[key] = parent.pop(key)
            return True


def leave_out(parent, key, *_):
    del parent[key]
    return True


def leave_empty(parent, key, *_):
    return _replace(parent, key, None)


def add_quotes(parent, key, *_):
    return isinstance(parent[key], bool | int | float) and _replace(parent, key, json.dumps(parent[key]))


def forget_quotes(parent, key, random, _):
    return isinstance(parent[key], str) and _replace(parent, key, random.choice(_NUMBERS))


def wrong_number(parent, key, random, _):
    return isinstance(parent[key], int) and _replace(parent, key, random.choice(_NUMBERS))


def wrong_quantity(parent, key, random, _):
    is_quantity = key in ("cpu", "memory", "sizeLimit", "storage", "nvidia.com/gpu")
    return is_quantity and _replace(parent, key, random.choice([*_QUANTITIES, 0.5, 0.25, 1.5]))


def mistype_value(parent, key, random, _):
    is_word = isinstance(parent[key], str) and re.fullmatch("[A-Z][A-Za-z]+", parent[key])
    return is_word and _replace(parent, key, random.choice([_mistyped, _recased])(parent[key], random))


def free_text(parent, key, random, _):
    return isinstance(parent[key], str) and _replace(parent, key, random.choice(["My Run", "my_run", ""]))


def forget_dash(parent, key, *_):
    return isinstance(parent[key], list) and parent[key] and _replace(parent, key, parent[key][0])


def add_dash(parent, key, *_):
    return _replace(parent, key, [parent[key]])


def list_as_mapping(parent, key, *_):
    items = parent[key]
    if items and isinstance(items, list) and all(isinstance(value_at(item, ("name",)), str) for item in items):
        return _replace(parent, key, {item["name"]: item.get("value", item) for item in items})


def paste_twice(parent, key, *_):
    return isinstance(key, int) and not parent.append(copy.deepcopy(parent[key]))


# With their weights.
SLIPS = {
    mistype_key: 4,
    recase_key: 2,
    dedent: 2,
    indent: 2,
    **dict.fromkeys((invent_key, leave_out, leave_empty, add_quotes, forget_quotes, wrong_number, wrong_quantity), 1),
    **dict.fromkeys((mistype_value, free_text, forget_dash, add_dash, list_as_mapping, paste_twice), 1),
}
