"""Write the resources that kustomize applies into the given folder, from the chart. `make manifests` stores them."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

CHART = Path(__file__).parents[1] / "manifests" / "helm" / "trainguard"
BASE = ("namespace", "rbac", "certificates", "config", "deployment", "service", "webhooks")
# By the feature that must be enabled: each file, and its template.
FILES = {
    None: {f"base/{name}.yaml": f"{name}.yaml" for name in BASE},
    "certManager": {"components/cert-manager/certificates.yaml": "cert-manager.yaml"},
    "monitoring": {"components/monitoring/monitoring.yaml": "monitoring.yaml"},
    "admissionPolicy": {"policy/node-container.yaml": "policy.yaml"},
    "rehearsal": {"rehearsal/rehearsal.yaml": "rehearsal.yaml", "rehearsal/grant/binding.yaml": "rehearsal-grant.yaml"},
}


def render(feature: str | None) -> list[tuple[str, str]]:
    """Each document, with the name of its template."""
    values = [f"--set={feature}.enabled=true"] if feature else []
    output = subprocess.check_output(["helm", "template", CHART, "--namespace=default", *values], text=True)
    _, *parts = re.split(r"^---\n# Source: trainguard/templates/(.*)\n", output, flags=re.M)
    return [(template, text.strip() + "\n") for template, text in zip(parts[::2], parts[1::2], strict=True)]


def without_hooks(documents: list[str]) -> list[str]:
    """Of the rehearsal's hooks, the one that grants, as a plain object. rehearsal.sh does the work of the rest."""
    (binding,) = [hook for hook in map(yaml.safe_load, documents) if "subjects" in hook]
    return [yaml.safe_dump(binding | {"metadata": {"name": binding["metadata"]["name"]}}, sort_keys=False)]


def write(folder: Path) -> None:
    for feature, files in FILES.items():
        rendered = render(feature)
        for name, template in files.items():
            documents = [text for source, text in rendered if source == template]
            if "helm.sh/hook" in documents[0]:
                documents = without_hooks(documents)
            header = f"# Written by `make manifests`. Edit manifests/helm/trainguard/templates/{template} instead.\n"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(header + "---\n".join(documents))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
