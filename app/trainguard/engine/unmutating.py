"""Rules judge the mutated object, and a finding must fit the manifest that its author wrote."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from trainguard.edits import Edit, FieldPath, value_at
from trainguard.findings import Finding


def as_given(manifest: dict[str, Any], mutations: Sequence[Edit], finding: Finding) -> Finding:
    removed = sorted(edit.path for edit in mutations if edit.is_removal and isinstance(edit.path[-1], int))
    fix: list[Edit] = []
    for edit in finding.fix:
        path, source = _unshifted(edit.path, removed), edit.moved_from and _unshifted(edit.moved_from, removed)
        if source and value_at(manifest, path) is not None:
            fix = []  # moving would overwrite something that the author wrote
            break
        if (
            edit.is_removal
            and path[-2:-1] in (("labels",), ("annotations",))
            and len(value_at(manifest, path[:-1]) or ()) == 1
        ):
            path = path[:-1]
        fix.append(edit._replace(path=path, moved_from=source))
    return replace(finding, path=_unshifted(finding.path, removed), fix=tuple(fix))


def _unshifted(path: FieldPath, removed: Sequence[FieldPath]) -> FieldPath:
    """Undo the shift that removing entries from a legacy job's list of roles caused."""
    match path:
        case ("spec", field, int(position), *rest):
            for role in removed:
                position += role[:-1] == ("spec", field) and int(role[-1]) <= position
            return ("spec", field, position, *rest)
    return path
