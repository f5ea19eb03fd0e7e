"""Values to try in place of placeholders."""

import re
from enum import Enum, auto
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.files.placeholders.locating import is_command, is_env_value, placeholders_in, texts_with
from trainguard.files.values import fields_in, text_at
from trainguard.resources.kinds import Kind
from trainguard.resources.submissions import read_resource

_COUNT_AS_TEXT = ("nprocPerNode", "numProcPerNode", "sizeLimit")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_REFERENCE = re.compile(r"\$\(x[a-p]{8}\)")


class Trial(NamedTuple):
    # Makes its names differ from those of other trials.
    letter: str
    number: int
    quantity: str
    # Tried as the value of each text that is only a placeholder.
    word: str = ""


class Need(Enum):
    """What a field takes."""

    TEXT = auto()
    QUANTITY = auto()
    COUNT = auto()
    SWITCH = auto()
    STRUCTURE = auto()


class Unknowns:
    """The fields of one object that hold placeholders."""

    def __init__(self, kind: Kind, value: dict[str, Any], pattern: re.Pattern[str]) -> None:
        self._value, self._pattern = value, pattern
        self.texts = texts_with(pattern, value)
        # The rules know already that a command may hold what only the running pod will know.
        self.words = {path: text for path, text in self.texts.items() if is_command(path) or is_env_value(path)}
        others = [path for path in self.texts if path not in self.words and path[-2:] != ("runtimeRef", "name")]
        self.needs = _needs(kind, value, others)
        self._originals: dict[str, str] = {}

    def filled(self, trial: Trial, defined: set[str]) -> dict[str, Any]:
        edits = [Edit(path, self._with_references(path, defined)) for path in self.words]
        edits += [Edit(path, self.stand_in(path, trial)) for path in self.needs]
        filled: dict[str, Any] = apply_edits(self._value, edits)
        return filled

    def stand_in(self, path: FieldPath, trial: Trial) -> object:
        text = self.texts[path]
        match self.needs[path]:
            case Need.QUANTITY:
                return trial.quantity
            case Need.COUNT:
                return trial.number
            case Need.SWITCH:
                return trial.number % 2 == 0
            case Need.STRUCTURE:
                return self._structure(path, trial)
        if trial.word and self._pattern.fullmatch(text):
            return trial.word
        return self._pattern.sub(lambda match: _name(trial.letter, match["braced"] or match["bare"] or match[0]), text)

    def restored(self, value: Any) -> Any:
        """A message or an edit's value, with the placeholders of commands as they were written."""
        if isinstance(value, str):
            return _REFERENCE.sub(lambda match: self._originals.get(match[0], match[0]), value)
        return [self.restored(item) for item in value] if isinstance(value, list | tuple) else value

    def _with_references(self, path: FieldPath, defined: set[str]) -> str:
        """To the rules, `$(name)` is unknown if nothing sets it."""
        text, pieces, end = self.texts[path], [], 0
        if is_env_value(path):
            # `TOKEN: ${TOKEN}` does not define itself.
            defined = defined - {text_at(value_at(self._value, path[:-1]), "name")}
        for match in placeholders_in(text, path, self._pattern, defined):
            reference = f"$({_name('', match[0])})"
            self._originals[reference] = match[0]
            pieces += [text[end : match.start()], reference]
            end = match.end()
        return "".join(pieces) + text[end:]

    def _structure(self, path: FieldPath, trial: Trial) -> object:
        """Empty, but for the two kinds that other fields rely on."""
        if "volumes" in path[-2:]:
            pod = value_at(self._value, path[: len(path) - path[::-1].index("volumes") - 1])
            mounted = {str(name) for inside, name in fields_in(pod) if inside[-3::2] == ("volumeMounts", "name")}
            volumes = [{"name": name, "emptyDir": {"medium": "Memory"}} for name in sorted(mounted)]
            return volumes if path[-1] == "volumes" else next(iter(volumes), {})
        if path[-1] in ("resources", "resourcesPerNode", "limits"):
            limits = {"nvidia.com/gpu": trial.number}
            return limits if path[-1] == "limits" else {"limits": limits}
        return {} if isinstance(path[-1], int) else None


def _name(letter: str, placeholder: str) -> str:
    """Valid wherever a name is, and the same in a job and its runtime."""
    return f"x{letter}{f'{crc32(placeholder.encode()):08x}'.translate(_AS_LETTERS)}"


def _needs(kind: Kind, value: dict[str, Any], paths: list[FieldPath]) -> dict[FieldPath, Need]:
    """The object's view says which fields take no text, and then which take no number, and so on."""
    needs = {path: Need.QUANTITY if _is_quantity(path) else Need.TEXT for path in paths}
    for need, sample in ((Need.COUNT, 1), (Need.SWITCH, True), (Need.STRUCTURE, None)):
        if not paths:
            break
        _, wrong_types = read_resource(kind, msgspec.json.encode(value), "")
        paths = [problem.location.path for problem in wrong_types if problem.location.path in needs]
        needs |= dict.fromkeys(paths, need)
        if sample is not None:
            value = apply_edits(value, [Edit(path, sample) for path in paths])
    return needs


def _is_quantity(path: FieldPath) -> bool:
    return path[-1] in _COUNT_AS_TEXT or path[-2:-1] in (("limits",), ("requests",))
