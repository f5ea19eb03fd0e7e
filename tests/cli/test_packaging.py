import sys
import zipfile

from harness.paths import ROOT
from harness.processes import run
from trainguard import __version__


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    built = run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    def python(*arguments):
        return run(sys.executable, *arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")).stdout

    assert python("-c", "import trainguard; print(trainguard.__file__)").startswith(str(tmp_path))
    assert python("-m", "trainguard", "--version") == f"trainguard {__version__}\n"
    assert "[required-container]" in python("-m", "trainguard", "check", ROOT / "examples")
    # These two read data files of the package.
    (tmp_path / "typo.yaml").write_text(
        (ROOT / "examples" / "zero-replicas.yaml").read_text().replace("image", "imgae")
    )
    assert "[field-misspelt]" in python("-m", "trainguard", "check", "typo.yaml")
    assert "# Fixed" in python("-m", "trainguard", "rules", "two-chiefs")
