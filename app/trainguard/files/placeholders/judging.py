"""Keeping the findings that hold whatever the placeholders become.

The manifest is judged with several sets of stand-ins. A finding that some set makes go away, or that quotes a
stand-in, is about the unknown value, and is dropped.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from trainguard.edits import Edit, FieldPath, patch_for
from trainguard.engine import Admission
from trainguard.files.placeholders.locating import VARIABLE, defined_names, is_env_value
from trainguard.files.placeholders.stand_ins import Need, Trial, Unknowns
from trainguard.files.values import is_within
from trainguard.findings import Finding, Severity
from trainguard.resources.submissions import WrittenObject
from trainguard.rules import rules_for

# From an object and its runtime, if it has one among the inputs.
Admit = Callable[[dict[str, Any], dict[str, Any] | None], Admission]
_Key = tuple[str, Severity, FieldPath]

# The first two give the message, so neither has a count that reads in the singular.
_TRIALS = (Trial("a", 2, "2"), Trial("b", 3, "3"), Trial("c", 1, "1"), Trial("d", 128, str(10**15)))
_MAX_WORDS_PER_FINDING = 8
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)")
_NAMED_VALUE = re.compile(r'"([^"]+)"|(?<![\w/])(/[\w/.-]*\w|\d+[A-Za-z]{0,2})\b')


def admit_with_unknowns(admit: Admit, as_written: Admission, own: Unknowns, runtime: Unknowns | None) -> Admission:
    def attempt(trial: Trial, defined: set[str]) -> Admission:
        return admit(own.filled(trial, defined), runtime.filled(trial, defined) if runtime else None)

    parts = [own, runtime] if runtime else [own]
    has_fields = any(part.needs for part in parts)
    defined: set[str] = set()
    if any(part.words for part in parts):
        defined = defined_names(attempt(_TRIALS[0], defined) if has_fields else as_written)
    admissions = [attempt(trial, defined) for trial in (_TRIALS if has_fields else _TRIALS[:1])]

    @cache
    def keys_in(trial: Trial) -> set[_Key]:
        return set(map(_key, attempt(trial, defined).verdict.findings))

    findings = []
    for versions in _in_every(admissions):
        finding = _restored(_common(versions, own) if has_fields else versions[0], parts)
        if finding is None or _is_about_an_unknown(finding, own, as_written):
            continue
        if any(is_env_value(edit.path) and edit.path in own.words for edit in finding.fix):
            finding = replace(finding, fix=())  # there, even a name that the pod defines may be meant for envsubst
        if not has_fields or all(_key(finding) in keys_in(trial) for trial in _trials_named_in(finding)):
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
        sources = [
            path
            for path in own.needs
            if is_within(path, versions[0].path) and path[-1] == edits[0].path[-1]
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


def _is_about_an_unknown(finding: Finding, own: Unknowns, as_written: Admission) -> bool:
    path = finding.path
    if path and VARIABLE.search(str(path[-1])):
        return True
    if any(edit.value is not None and edit.path in own.needs for edit in finding.fix):
        return True
    place = next((path[:length] for length in range(len(path), 0, -1) if path[:length] in own.needs), None)
    if any(finding.rule == rule.id for rule in rules_for(WrittenObject)):
        # These rules pass over a placeholder themselves, and still judge its key.
        return place is not None and _key(finding) not in map(_key, as_written.verdict.findings)
    if place and own.needs[place] in (Need.TEXT, Need.STRUCTURE):
        return not any(edit.moved_from == place for edit in finding.fix)
    # What the object lacks may be in a part that is all placeholder.
    return any(need is Need.STRUCTURE and path in (inside[:-1], inside[:-2]) for inside, need in own.needs.items())


def _trials_named_in(finding: Finding) -> Iterator[Trial]:
    """A message names the values that would have been right, and the placeholder may be one of them."""
    for quoted, bare in islice(_NAMED_VALUE.findall(finding.message), _MAX_WORDS_PER_FINDING):
        word = quoted or bare
        if not word.isascii() or not word[0].isdigit():
            yield _TRIALS[0]._replace(word=word)
        elif not word.isdigit():
            yield _TRIALS[0]._replace(quantity=word)
        elif len(word) < 6:
            # One less, for a role that runs beside a leader.
            yield from (Trial("a", count, str(count)) for count in (int(word), int(word) - 1) if count > 3)
