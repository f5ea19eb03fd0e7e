import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import click

from harness.paths import ROOT, clean_environment
from harness.processes import run, wait_for
from tests.support.docs import transcripts


def processes_using(folder):
    def mentions(path):
        try:
            return os.fsencode(folder) in path.read_bytes()
        except OSError:
            return False

    return [path.parent.name for path in Path("/proc").glob("[0-9]*/cmdline") if mentions(path)]


def read_until(terminal, text):
    output = b""
    while text not in output:
        try:
            output += os.read(terminal, 4096)
        except OSError:
            raise AssertionError(output.decode()) from None
    return click.unstyle(output.decode()).replace("\r", "")


def test_the_demo_on_a_terminal(kubernetes_tools, tmp_path):
    terminal, device = pty.openpty()
    options = {"stdin": device, "stdout": device, "stderr": device, "env": clean_environment(TMPDIR=str(tmp_path))}
    with subprocess.Popen([sys.executable, "-m", "demo"], cwd=ROOT, **options) as demo:
        os.close(device)
        try:
            tour, _, suggestions = read_until(terminal, b"Press Enter").partition("To try next")
            answers = dict(re.findall(r"^\$ kubectl apply -f \S*/(.*)\.yaml\n((?:.+\n)*)", tour, re.M))
            assert {name: re.findall(r"\[([a-z-]+)\]$", answer, re.M) for name, answer in answers.items()} == {
                "runtime": [],
                "sound": [],
                "zero-replicas": ["strip-zero-replicas"],
                "node-container": ["required-container"],
                "standalone": ["torchrun-standalone"],
                "host-path": ["pod-security"],
                "over-quota": ["quota-exceeded"],
                "too-large": ["no-node-fits"],
            }
            assert "Cause: bert-worker-1 ran out of GPU memory." in tour.partition("$ kubectl trainguard why bert")[2]
            shown = [f"$ {command}\n{output}" for command, output in transcripts() if command.startswith("kubectl")]
            assert shown
            assert [transcript for transcript in shown if transcript not in tour] == []
            assert len(processes_using(tmp_path)) == 3

            setup, *commands = re.findall(r"^  (.*?)  # ", suggestions, re.M)
            results = [run("sh", "-c", f"{setup}; {command}", cwd=ROOT) for command in commands]
            assert len(results) > 5
            assert [(r.args[2], r.stderr) for r in results if r.returncode not in (0, 1) or not r.stdout] == []
            # One of those turned audit mode on.
            refused = f"{setup}; kubectl apply -f examples/node-container.yaml"
            wait_for(lambda: run("sh", "-c", refused, cwd=ROOT).returncode == 0)

            os.write(terminal, b"\n")
            assert demo.wait(60) == 0
        finally:
            demo.terminate()
            os.close(terminal)
    assert (processes_using(tmp_path), list(tmp_path.iterdir())) == ([], [])


def test_the_demo_says_what_to_install(tmp_path):
    for folder in ("demo", "harness", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    result = run(sys.executable, "-m", "demo", cwd=tmp_path, PATH="", KUBEBUILDER_ASSETS="")
    assert result.returncode == 1
    assert result.stderr.startswith("The demo cannot find etcd, kube-apiserver, kubectl.\nInstall micromamba")
