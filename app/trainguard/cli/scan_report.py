"""What `scan` found, by namespace and rule."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trainguard.cli.common import admission_json
from trainguard.engine import Admission
from trainguard.text import counted, table

_EFFECTS = ("deny", "warn", "change")
_EXAMPLES = 3


class ScanReport:
    def __init__(self, namespace: str | None) -> None:
        self.namespace = namespace
        self.errors: list[tuple[str, str]] = []
        self._results: list[dict[str, Any]] = []
        self._groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)

    @property
    def denied(self) -> int:
        return sum(not result["allowed"] for result in self._results)

    def add(self, admission: Admission, metadata: dict[str, Any]) -> None:
        namespace, name = metadata.get("namespace", ""), metadata["name"]
        self._results.append({"namespace": namespace, **admission_json(admission, name)})
        effects = {finding.rule: str(finding.severity) for finding in admission.verdict.warnings}
        effects |= {finding.rule: "deny" for finding in admission.verdict.denials}
        effects |= dict.fromkeys(admission.mutations, "change")
        for rule, effect in effects.items():
            self._groups[namespace, effect, rule].append(f"{admission.kind.name}/{name}")

    def as_json(self) -> dict[str, Any]:
        return {
            "results": self._results,
            "summary": [
                {"namespace": namespace, "effect": effect, "rule": rule, "objects": names}
                for namespace, effect, rule, names in self._rows()
            ],
            "errors": [{"kind": kind, "message": cause} for kind, cause in self.errors],
        }

    def lines(self) -> Iterator[str]:
        rows = [
            (namespace or "(cluster)", effect, rule, f"{len(names):,}", ", ".join(_examples(names)))
            for namespace, effect, rule, names in self._rows()
        ]
        if rows:
            yield from table([("NAMESPACE", "EFFECT", "RULE", "COUNT", "OBJECTS"), *rows])
            yield ""
        where = f"namespace {self.namespace}" if self.namespace else "all namespaces"
        warned = sum(any(f["severity"] == "warn" for f in result["findings"]) for result in self._results)
        changed = sum(bool(result["patch"]) for result in self._results)
        counts = f"{self.denied:,} would be denied, {warned:,} warned of and {changed:,} changed"
        yield f"Scanned {counted(len(self._results), 'training object')} in {where}: {counts}."

    def _rows(self) -> list[tuple[str, str, str, list[str]]]:
        keys = sorted(self._groups, key=lambda key: (key[0], _EFFECTS.index(key[1]), key[2]))
        return [(*key, self._groups[key]) for key in keys]


def _examples(names: list[str]) -> list[str]:
    return names if len(names) <= _EXAMPLES else [*names[:_EXAMPLES], "..."]
