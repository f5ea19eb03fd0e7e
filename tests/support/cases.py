"""The case files. tests/data/README.md gives their format."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import jsonpointer
import yaml

from harness.examples import kind_of
from harness.paths import DATA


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

    @property
    def config(self):
        """The policy of its folder, if that has one."""
        return path if (path := self.path.with_name("config.yaml")).exists() else None

    @property
    def needs_cluster(self):
        furniture = any(kind_of(document) is None for document in self.documents)
        return furniture or self.path.parent.name in ("cluster", "kueue") or self.path.name.startswith("cluster-")

    def verify(self, denial, warnings, stored):
        (expect,) = self.values("expect")
        assert bool(denial or (expect == "flag" and warnings)) == (expect in ("deny", "flag")), denial or warnings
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


_ALL = [Case.read(path) for path in sorted((DATA / "cases").rglob("*.yaml")) if path.name != "config.yaml"]
# One that needs more, or is for one command, has a test of its own.
_PLAIN = [case for case in _ALL if not case.values("needs") and not case.values("only")]
# Those that their manifests alone decide, and those whose earlier documents are the whole cluster.
CASES = [case for case in _PLAIN if not case.needs_cluster]
CLUSTER_CASES = [case for case in _PLAIN if case.needs_cluster]


def count_told(said):
    """How many findings these lines stand for, since one may name several roles."""
    lines = said.strip().splitlines()
    roles = (re.search(r" \(in (.+) and \S+\) \[", line) for line in lines)
    return len(lines) + sum(match[1].count(",") + 1 for match in roles if match)
