import json
import uuid
from pathlib import Path

import click

from trainguard.cli.common import PATH, fail, print_json, require_manifests
from trainguard.files.manifests import Manifest
from trainguard.text import counted


@click.command()
@click.argument("file", type=PATH)
@click.option("--from", "old", type=PATH, metavar="OLD", help="Make it an update of this manifest.")
@click.option("--number", type=click.IntRange(1), help="Which object of several, counted from 1.")
def review(file: Path, old: Path | None, number: int | None) -> None:
    """Wrap a manifest in an AdmissionReview, for curl."""
    manifest = _choose(file, number)
    kind = manifest.kind
    request = {
        # From the content, so that the same file gives the same review.
        "uid": str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(manifest.value, sort_keys=True))),
        "kind": {"group": kind.group, "version": kind.version, "kind": kind.name},
        "resource": {"group": kind.group, "version": kind.version, "resource": kind.plural},
        "name": manifest.name,
        **({"namespace": manifest.namespace or "default"} if kind.namespaced else {}),
        "operation": "UPDATE" if old else "CREATE",
        "object": manifest.value,
        **({"oldObject": _choose(old, number).value} if old else {}),
    }
    print_json({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})


def _choose(file: Path, number: int | None) -> Manifest:
    manifests = require_manifests([file])
    if (number is None and len(manifests) > 1) or (number or 1) > len(manifests):
        fail(f"{file} has {counted(len(manifests), 'training object')}, and a review holds one; choose with --number")
    return manifests[(number or 1) - 1]
