"""Judging a manifest in which some values are yet to be filled in.

It is judged with several sets of stand-ins. A finding that some set makes go away, or that quotes a stand-in, is
dropped. One that a value which was not tried might make go away is unproven, and only warns.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from trainguard.edits import Edit, FieldPath, patch_for, value_at
from trainguard.engine import Admission
from trainguard.files.objects import fields_in, text_at, with_values
from trainguard.findings import Finding, Severity
from trainguard.launchers.processes import is_launch_variable
from trainguard.resources.kinds import Kind
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.resources.submissions import WrittenObject, read_resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules import rules_for
from trainguard.rules.shape import WRONG_TYPE
from trainguard.rules.wording import BLANK
from trainguard.workloads import workload_of
from trainguard.workloads.jobset import COMPLETION_INDEX
from trainguard.workloads.trainer import RESERVED_VARIABLES

_VARIABLE = r"\$\{(?P<braced>[A-Za-z_][\w.]*)[^{}]{0,200}\}|(?<!\$)\$(?P<bare>[A-Za-z_]\w*)|" + BLANK
VARIABLE = re.compile(_VARIABLE, re.ASCII)
VARIABLE_OR_EXPRESSION = re.compile(_VARIABLE + r"|\{\{.{1,400}?\}\}", re.ASCII)
_ASSIGNED = re.compile(r"(?<![\w-])(\w+)=", re.ASCII)
# Whoever writes `/opt/bin:$PATH` in env means the container's, and should hear that it is not expanded.
_SEARCH_PATHS = frozenset({"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"})
_COUNT_AS_TEXT = ("nprocPerNode", "numProcPerNode", "sizeLimit")
_NAMING_KEYS = ("name", "mountPath", "tfReplicaType")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_REFERENCE = re.compile(r"\$\(x[a-p]{8}\)")
# From an object and its runtime, if it has one among the inputs.
Admit = Callable[[dict[str, Any], dict[str, Any] | None], Admission]
_Key = tuple[str, Severity, FieldPath]
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)")


def _is_command(path: FieldPath) -> bool:
    return path[-2:-1] in (("command",), ("args",))


def _is_env_value(path: FieldPath) -> bool:
    return path[-3:-2] == ("env",) and path[-1] == "value"


def _texts_with(pattern: re.Pattern[str], value: Any) -> dict[FieldPath, str]:
    encoded = msgspec.json.encode(value)
    if not any(mark in encoded for mark in (b"$", b"{{", b"<", b"__")):
        return {}  # nearly always, and much sooner than by the walk
    return {path: item for path, item in fields_in(value) if isinstance(item, str) and pattern.search(item)}


def _placeholders_in(
    text: str, path: FieldPath, pattern: re.Pattern[str], defined: Collection[str], own_name: str
) -> Iterator[re.Match[str]]:
    """`defined` has the names that the pod or its controller gives a value. `TOKEN: ${TOKEN}` defines nothing."""
    is_script = _is_command(path) and len(text.split(maxsplit=1)) > 1
    assigned = set(_ASSIGNED.findall(text)) if is_script else ()
    for match in pattern.finditer(text):
        name = match["braced"] or match["bare"] or ""
        if _is_command(path):
            is_real = name in defined or name in assigned or (is_script and is_launch_variable(name))
        else:
            is_real = _is_env_value(path) and (name in _SEARCH_PATHS or (name in defined and name != own_name))
        if not is_real:
            yield match


def _defined_names(admission: Admission) -> set[str]:
    subject = admission.outcome()
    names = {
        item for path, item in fields_in(admission.manifest) if path[-3::2] == ("env", "name") and isinstance(item, str)
    }
    if isinstance(subject, Runtime | TrainJob):
        # The half that is missing decides which of these there will be.
        names |= {COMPLETION_INDEX, *(name for listed in RESERVED_VARIABLES.values() for name in listed)}
    for pods in workload_of(subject).pod_sets if isinstance(subject, Replicated) else ():
        for container in pods.containers:
            names |= {*(entry.name for entry in container.env), *pods.env(0, container)}
    return names


class Trial(NamedTuple):
    # Makes its names differ from those of other trials.
    letter: str
    number: int
    quantity: str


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
        self.value, self._pattern = value, pattern
        self.texts = _texts_with(pattern, value)
        # The rules know already that a command may hold what only the running pod will know.
        self.words = {path: text for path, text in self.texts.items() if _is_command(path) or _is_env_value(path)}
        others = [path for path in self.texts if path not in self.words and path[-2:] != ("runtimeRef", "name")]
        self.needs = _needs(kind, value, others)
        self._originals: dict[str, str] = {}
        # What an object lacks may be in a part of it that is all placeholder.
        self.incomplete = {path[:-n] for path, need in self.needs.items() if need is Need.STRUCTURE for n in (1, 2)}
        # Those that hold a list in which an item's name is unknown. Any reference within them may be to that item.
        self.with_unknown_names = {
            path[:-3] for path in self.needs if path[-1] in _NAMING_KEYS and path[1:] and isinstance(path[-2], int)
        }

    def filled(self, trial: Trial, defined: set[str]) -> dict[str, Any]:
        edits = [Edit(path, self._with_references(path, defined)) for path in self.words]
        edits += [Edit(path, self.stand_in(path, trial)) for path in self.needs]
        return with_values(self.value, edits)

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
        return self._pattern.sub(lambda match: _name(trial.letter, match["braced"] or match["bare"] or match[0]), text)

    def restored(self, value: Any) -> Any:
        """A message or an edit's value, with the placeholders of commands as they were written."""
        if isinstance(value, str):
            return _REFERENCE.sub(lambda match: self._originals.get(match[0], match[0]), value)
        return [self.restored(item) for item in value] if isinstance(value, list | tuple) else value

    def _with_references(self, path: FieldPath, defined: set[str]) -> str:
        """To the rules, `$(name)` is unknown if nothing sets it."""
        text, pieces, end = self.texts[path], [], 0
        own_name = text_at(value_at(self.value, path[:-1]), "name")
        for match in _placeholders_in(text, path, self._pattern, defined, own_name):
            reference = f"$({_name('', match[0])})"
            self._originals[reference] = match[0]
            pieces += [text[end : match.start()], reference]
            end = match.end()
        return "".join(pieces) + text[end:]

    def _structure(self, path: FieldPath, trial: Trial) -> object:
        """Empty, but for the two kinds that other fields rely on."""
        if "volumes" in path[-2:]:
            pod = value_at(self.value, path[: len(path) - path[::-1].index("volumes") - 1])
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
            value = with_values(value, [Edit(path, sample) for path in paths])
    return needs


def _is_quantity(path: FieldPath) -> bool:
    return path[-1] in _COUNT_AS_TEXT or path[-2:-1] in (("limits",), ("requests",))


# The first two give the message, so neither has a count that reads in the singular.
_TRIALS = (Trial("a", 2, "2"), Trial("b", 3, "3"), Trial("c", 1, "1"), Trial("d", 128, str(10**15)))


def admit_with_unknowns(admit: Admit, as_written: Admission, own: Unknowns, runtime: Unknowns | None) -> Admission:
    def attempt(trial: Trial, defined: set[str]) -> Admission:
        return admit(own.filled(trial, defined), runtime.filled(trial, defined) if runtime else None)

    parts = [own, runtime] if runtime else [own]
    has_fields = any(part.needs for part in parts)
    defined: set[str] = set()
    if any(part.words for part in parts):
        defined = _defined_names(attempt(_TRIALS[0], defined) if has_fields else as_written)
    admissions = [attempt(trial, defined) for trial in (_TRIALS if has_fields else _TRIALS[:1])]

    findings, written = [], set(map(_key, as_written.verdict.findings))
    for versions in _in_every(admissions):
        finding = _restored(_common(versions, own) if has_fields else versions[0], parts)
        if finding is None or _is_about_an_unknown(finding, own, written):
            continue
        if any(_is_env_value(edit.path) and edit.path in own.words for edit in finding.fix):
            finding = replace(finding, fix=())  # there, even a name that the pod defines may be meant for envsubst
        if not _is_proven(versions, own, runtime):
            message = f"depending on a placeholder, {finding.message}"
            finding = replace(finding, severity=Severity.WARN, message=message, fix_is_safe=False)
        findings.append(finding)

    edits = [edit for edit in admissions[0].edits if all(edit in other.edits for other in admissions)]
    verdict = replace(admissions[0].verdict, findings=findings)
    return as_written._replace(verdict=verdict, edits=edits, patch=patch_for(as_written.manifest, edits))


def _key(finding: Finding) -> _Key:
    return finding.rule, finding.severity, finding.path


def _in_every(admissions: Sequence[Admission]) -> Iterator[tuple[Finding, ...]]:
    """Each finding that all of them have, as each has it."""
    groups: list[dict[_Key, list[Finding]]] = [{} for _ in admissions]
    for group, admission in zip(groups, admissions, strict=True):
        for finding in admission.verdict.findings:
            group.setdefault(_key(finding), []).append(finding)
    for key in groups[0]:
        yield from zip(*(group.get(key, ()) for group in groups), strict=False)


def _common(versions: Sequence[Finding], own: Unknowns) -> Finding | None:
    """What the trials agree on. A number that depends on a placeholder reads N."""
    first, second = (_NUMBER.split(version.message) for version in versions[:2])
    if first[::2] != second[::2]:
        return None
    message = "".join(one if one == other else "N" for one, other in zip(first, second, strict=True))
    fix = versions[0].fix
    if any(version.fix != fix for version in versions):
        fix = _copying_placeholders(versions, own)
    return replace(versions[0], message=message, fix=fix)


def _copying_placeholders(versions: Sequence[Finding], own: Unknowns) -> tuple[Edit, ...]:
    """A fix that copies a stand-in, as from a request to its limit, copies the placeholder. Others are given up."""
    if any([edit.path for edit in version.fix] != [edit.path for edit in versions[0].fix] for version in versions):
        return ()
    fix = []
    for edits in zip(*(version.fix for version in versions), strict=True):
        values = [edit.value for edit in edits]
        if values.count(values[0]) == len(values):
            fix.append(edits[0])
            continue
        place = versions[0].path
        sources = [
            path
            for path, _ in fields_in(value_at(own.value, place), place)
            if path in own.needs and path[-1] == edits[0].path[-1]
            if values == [own.stand_in(path, trial) for trial in _TRIALS]
        ]
        if len(sources) != 1:
            return ()
        fix.append(edits[0]._replace(value=own.texts[sources[0]]))
    return tuple(fix)


def _restored(finding: Finding | None, parts: Sequence[Unknowns]) -> Finding | None:
    for part in parts:
        if finding:
            fix = tuple(edit._replace(value=part.restored(edit.value)) for edit in finding.fix)
            finding = replace(finding, message=part.restored(finding.message), fix=fix)
    return finding


def _is_about_an_unknown(finding: Finding, own: Unknowns, written: Collection[_Key]) -> bool:
    """`written` has the findings of the object with its placeholders as they stand."""
    path = finding.path
    if path and VARIABLE.search(str(path[-1])):
        return True
    if any(edit.value is not None and edit.path in own.needs for edit in finding.fix):
        return True
    place = next((path[:length] for length in range(len(path), 0, -1) if path[:length] in own.needs), None)
    if _is_about_a_field(finding):
        # These rules pass over a placeholder themselves, and still judge its key.
        return place is not None and _key(finding) not in written
    if place and own.needs[place] in (Need.TEXT, Need.STRUCTURE):
        return not any(edit.moved_from == place for edit in finding.fix)
    return path in own.incomplete


def _is_proven(versions: Sequence[Finding], own: Unknowns, runtime: Unknowns | None) -> bool:
    first = versions[0]
    if _is_about_a_field(first) or first.rule == WRONG_TYPE:
        return True
    if any(version.message != first.message for version in versions) or (runtime and runtime.with_unknown_names):
        return False
    return own.with_unknown_names.isdisjoint(first.path[:length] for length in range(len(first.path)))


def _is_about_a_field(finding: Finding) -> bool:
    return any(finding.rule == rule.id for rule in rules_for(WrittenObject))
