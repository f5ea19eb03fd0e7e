"""The case files. tests/data/README.md gives their format."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import jsonpointer
import yaml

from tests.support.paths import DATA


@dataclass
class Case:
    path: Path
    headers: list
    documents: list

    @classmethod
    def read(cls, path):
        text = path.read_text()
        return cls(path, re.findall(r"^# (\w+): (.*)", text, re.M), list(yaml.load_all(text, yaml.CSafeLoader)))

    def __repr__(self):
        return f"{self.path.parent.name}/{self.path.stem}"

    def values(self, header):
        return [value for name, value in self.headers if name == header]

    @property
    def submitted(self):
        return self.documents[-1]

    @property
    def old(self):
        return self.documents[-2] if self.values("operation") == ["update"] else None

    def verify(self, denial, warnings, stored):
        (expect,) = self.values("expect")
        assert bool(denial) == (expect == "deny"), denial or warnings
        if expect in ("allow", "warn"):
            assert bool(warnings) == (expect == "warn"), warnings
        for pattern in self.values("mentions"):
            # Not in the rule's id, which would make many of these pass for nothing.
            text = re.sub(r"\[[a-z-]+\]", "", denial or "\n".join(warnings))
            assert re.search(pattern, text, re.I), text
        for line in self.values("stored"):
            pointer, wanted = line.split(" ", 1)
            found = jsonpointer.resolve_pointer(stored, pointer, "absent")
            assert found == (wanted if wanted == "absent" else json.loads(wanted.removeprefix("= ")))


_ALL = [Case.read(path) for path in sorted((DATA / "cases").rglob("*.yaml"))]
# Those that their manifests alone decide, and those whose earlier documents are the whole cluster.
CASES = [case for case in _ALL if case.path.parent.name != "cluster"]
CLUSTER_CASES = [case for case in _ALL if case.path.parent.name == "cluster"]
