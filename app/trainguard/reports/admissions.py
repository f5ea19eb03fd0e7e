"""One object's verdict as JSON, which `check`, `plan` and `scan` share."""

from typing import Any

from trainguard.edits import patch_for
from trainguard.engine import Admission
from trainguard.findings import Finding


def finding_json(finding: Finding, manifest: dict[str, Any]) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "field": finding.field,
        "message": str(finding),
        "fix": patch_for(manifest, finding.fix) or None,
        "fixIsSafe": finding.fix_is_safe if finding.fix else None,
    }


def admission_json(admission: Admission, name: str) -> dict[str, Any]:
    return {
        "kind": admission.kind.name,
        "name": name,
        "allowed": admission.allowed,
        "patch": admission.patch,
        "findings": [finding_json(finding, admission.manifest) for finding in admission.verdict.findings],
    }
