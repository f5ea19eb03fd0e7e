import os
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
TRAINGUARD = str(Path(sys.executable).parent / "trainguard")
# A folder with upstream's real CRDs in crds/, and public manifests in corpus/.
EXTERNAL = Path(os.environ["TRAINGUARD_TEST_DATA"]) if os.environ.get("TRAINGUARD_TEST_DATA") else None


def find_tool(name):
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), str(ROOT / ".tools" / "bin"), os.environ.get("PATH")]
    return shutil.which(name, path=os.pathsep.join(filter(None, folders)))


def clean_environment(**variables):
    """Keeps a child process from any ambient cluster or setting."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("TRAINGUARD_", "KUBERNETES_", "HELM_"))}
    return kept | {"KUBECONFIG": os.devnull} | variables
