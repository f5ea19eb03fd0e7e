"""Which parts of a manifest are placeholders."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from trainguard.edits import FieldPath
from trainguard.engine import Admission
from trainguard.files.values import fields_in
from trainguard.launchers.processes import is_launch_variable
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.workloads import workload_of
from trainguard.workloads.jobset import COMPLETION_INDEX
from trainguard.workloads.trainer import RESERVED_VARIABLES

_VARIABLE = r"\$\{(?P<braced>[A-Za-z_][\w.]*)[^{}]{0,200}\}|(?<!\$)\$(?P<bare>[A-Za-z_]\w*)"
VARIABLE = re.compile(_VARIABLE, re.ASCII)
VARIABLE_OR_EXPRESSION = re.compile(_VARIABLE + r"|\{\{.{1,400}?\}\}", re.ASCII)
_ASSIGNED = re.compile(r"(?<![\w-])(\w+)=", re.ASCII)
# Whoever writes `/opt/bin:$PATH` in env means the container's, and should hear that it is not expanded.
_SEARCH_PATHS = frozenset({"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"})


def is_command(path: FieldPath) -> bool:
    return path[-2:-1] in (("command",), ("args",))


def is_env_value(path: FieldPath) -> bool:
    return path[-3:-2] == ("env",) and path[-1] == "value"


def texts_with(pattern: re.Pattern[str], value: Any) -> dict[FieldPath, str]:
    if not re.search(rb"\$|\{\{", msgspec.json.encode(value)):
        return {}  # nearly always, and much sooner than by the walk
    return {path: item for path, item in fields_in(value) if isinstance(item, str) and pattern.search(item)}


def placeholders_in(
    text: str, path: FieldPath, pattern: re.Pattern[str], defined: Collection[str]
) -> Iterator[re.Match[str]]:
    """`defined` has the names that the pod or its controller gives a value."""
    is_script = is_command(path) and len(text.split(maxsplit=1)) > 1
    assigned = set(_ASSIGNED.findall(text)) if is_script else ()
    for match in pattern.finditer(text):
        name = match["braced"] or match["bare"] or ""
        if is_command(path):
            is_real = name in defined or name in assigned or (is_script and is_launch_variable(name))
        else:
            is_real = is_env_value(path) and (name in _SEARCH_PATHS or name in defined)
        if not is_real:
            yield match


def defined_names(admission: Admission) -> set[str]:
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
