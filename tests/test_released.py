import sys

from harness.paths import DATA
from harness.processes import run


def test_a_program_written_against_the_last_release_runs_unchanged():
    result = run(sys.executable, DATA / "released" / "program.py")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("the program holds on")
