import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from harness.processes import run

_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = io.open(os.getenv("BODY")):read("*a")
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    reviews: int
    cpu_microseconds: float
    per_second: float
    p99_milliseconds: float


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def encode(review):
    return json.dumps(review, separators=(",", ":")).encode()


def apply_load(server, route, review, seconds):
    """wrk on one core, and the server on another."""
    if not shutil.which("wrk"):
        sys.exit("this section needs wrk; install it with your system's package manager")
    folder, cores = server.log.parent, sorted(os.sched_getaffinity(0))
    (folder / "load.lua").write_text(_SCRIPT)
    (folder / "body.json").write_bytes(encode(review))
    os.sched_setaffinity(server.process.pid, cores[:1])
    wrk = ["taskset", "-c", cores[-1], "wrk", "-t1", "-c16", f"-d{seconds}", "-s", folder / "load.lua"]
    before = cpu_seconds(server)
    output = run(*wrk, server.url + route, BODY=str(folder / "body.json")).stdout
    cpu = cpu_seconds(server) - before
    count, microseconds, p99, errors = map(int, output.splitlines()[-1].split())
    assert errors == 0, output
    return Load(count, cpu / count * 1e6, count / microseconds * 1e6, p99 / 1000)
