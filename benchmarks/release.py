"""CPU for the standard review, beside that of release 0.1.0."""

import subprocess
import sys
import tarfile
from io import BytesIO
from statistics import median

from benchmarks.measuring import apply_load
from tests.support.paths import ROOT
from tests.support.servers import Server
from tests.support.strategies import STANDARD_REVIEW

RELEASE = "bcca4e5"
ROUNDS, SECONDS = 25, 1
ROUTES = ("/validate", "/mutate")


def beside_the_first_release(folder):
    archive = subprocess.run(["git", "archive", RELEASE, "app"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(f"this section needs a clone that has the commit {RELEASE}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    with (
        Server.standalone(folder) as today,
        Server(folder, ["serve", "--cert-dir", folder], PYTHONPATH=str(folder / "app")).ready() as release,
    ):
        assert any(event.get("version") == "0.1.0" for event in release.events())
        # Interleaved, so that a change in the machine's speed meets both alike.
        rounds = [
            {
                (route, server): apply_load(server, route, STANDARD_REVIEW, SECONDS).cpu_microseconds
                for route in ROUTES
                for server in ((release, today) if number % 2 else (today, release))
            }
            for number in range(ROUNDS)
        ]
    table = [["Route", "0.1.0, µs", "Today, µs", "Ratio"]]
    for name, routes in {**{route: [route] for route in ROUTES}, "both": ROUTES}.items():
        before, after = ([sum(cpu[r, server] for r in routes) for cpu in rounds] for server in (release, today))
        ratio = median(new / old for old, new in zip(before, after, strict=True))
        table.append([name, f"{median(before):.0f}", f"{median(after):.0f}", f"{ratio:.2f}"])
    return table
