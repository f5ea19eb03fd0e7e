"""A real `trainguard serve` process, over real TLS."""

import json
import re
import ssl
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from harness.paths import TRAINGUARD
from harness.processes import end, free_port, start, trainguard, wait_for

_SHORT_PERIODS = """
from trainguard.cli import serve
from trainguard.client import certificates, guard, informer
serve._FILE_POLL_SECONDS, serve._SECRET_POLL_SECONDS, certificates._LEAVING_SECONDS = 0.1, 0.5, 3
guard._MIN_PAUSE_SECONDS, guard._PROBE_SECONDS, informer._LONGEST_PAUSE_SECONDS = 0.25, 1, 1
"""


def program_after(*statements):
    """`trainguard`, once these have changed its constants."""
    return sys.executable, "-c", "\n".join([*statements, "from trainguard.cli.main import main", "main()"])


@contextmanager
def hurried():
    """Servers that are started meanwhile poll, probe and retry several times as often."""
    before, Server.program = Server.program, program_after(_SHORT_PERIODS)
    try:
        yield
    finally:
        Server.program = before


class Server:
    program = (TRAINGUARD,)

    def __init__(self, folder, arguments, host="127.0.0.1", port=None, ca=None, program=None, **variables):
        self.host, self.port, self.metrics_port = host, port or free_port(), free_port()
        self.log = Path(folder) / f"serve-{self.metrics_port}.log"
        address = [f"--host={host}", f"--port={self.port}", f"--metrics-port={self.metrics_port}"]
        self.process = start([*(program or self.program), *arguments, *address], self.log, **variables)
        self.url = f"https://{host}:{self.port}"
        verify = ssl.create_default_context(cafile=ca) if ca else False
        self.client = httpx.Client(base_url=self.url, verify=verify, timeout=30, trust_env=False)

    @classmethod
    def standalone(cls, folder, *arguments, **options):
        assert trainguard("certs", "--cert-dir", folder).returncode == 0
        return cls(folder, ["serve", "--cert-dir", folder, *arguments], ca=folder / "ca.crt", **options).ready()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        end(self.process)

    def status(self, path):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get(path).status_code
        except httpx.TransportError:
            return None

    def ready(self):
        try:
            wait_for(lambda: self.status("/readyz") == 200)
        except AssertionError:
            end(self.process)
            raise
        return self

    def review(self, route, review):
        answer = self.client.post(route, json=review)
        assert answer.status_code == 200, answer.text
        return answer.json()["response"]

    def leaf(self):
        return ssl.get_server_certificate((self.host, self.port)).encode()

    def metrics(self):
        return httpx.get(f"http://{self.host}:{self.metrics_port}/metrics", trust_env=False).text

    def metric(self, series):
        return float(re.search(rf"^{re.escape(series)} (\S+)", self.metrics(), re.MULTILINE)[1])

    def events(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


def review_of(manifest, old=None, **request):
    update = {"operation": "UPDATE", "oldObject": old} if old else {}
    return {"request": {"uid": "1", "object": manifest, **update, **request}}
