"""Requests meant to be too much. The tests check their answers, and the benchmark times them."""

import json
import socket
import ssl

from harness.examples import make, role
from harness.servers import review_of


def _body(base, changes, is_update=False):
    job = make(base, changes)
    old = make(base, changes | {"spec.extra": 1}) if is_update else None
    return json.dumps(review_of(job, old), separators=(",", ":")).encode()


def _containers(count, **fields):
    return {"Worker.pod.containers": [{"name": f"c{i}", **fields} for i in range(count)]}


def _raw(field, text):
    return _body("jax", {field: "HERE"}).replace(b'"HERE"', text)


_ENV = [{"name": f"VARIABLE_{i}", "value": "12345678"} for i in range(160_000)]
_STEPS = "spec.template.spec.replicatedJobs"
_SCRIPT = ["sh", "-c", "a b;" * 32_000]

# By name: how to make the body, and the status of its answer, with `allowed` after a 200.
BAD_REQUESTS = {
    "a huge count": (lambda: _body("tf", {"Worker.replicas": 2**31 - 1}), 200, False),
    "a number of 5,000 digits": (lambda: _raw("Worker.replicas", b"9" * 5000), 400, None),
    "a number beyond a float": (lambda: _raw("Worker.replicas", b"1e999"), 200, False),
    "50,000 faulty containers": (lambda: _body("jax", _containers(50_000, name="No", imagePullPolicy="x")), 200, False),
    "59,000 sound containers": (lambda: _body("mpi-v2", _containers(59_000, image="a")), 200, True),
    "50,000 stored faults": (lambda: _body("mpi-v2", _containers(50_000), is_update=True), 200, True),
    "2 million empty containers": (lambda: _raw("Worker.pod.containers", b"[%s{}]" % (b"{}," * 2_000_000)), 200, False),
    "370,000 empty containers and a null": (
        lambda: _raw("Worker.pod.containers", b'[%s{"env":null}]' % (b"{}," * 370_000)),
        200,
        False,
    ),
    "240,000 variables with nulls": (
        lambda: _body("jax", {"Worker.main.env": [{"name": "A", "value": None}] * 240_000}),
        200,
        True,
    ),
    "700,000 wrongly typed arguments": (lambda: _body("jax", {"Worker.main.args": [1] * 700_000}), 200, False),
    "160,000 variables": (lambda: _body("jax", {"Worker.main.env": _ENV}), 200, True),
    "160,000 variables and a wrong type": (lambda: _body("jax", {"Worker.main.env": [*_ENV, 1]}), 200, False),
    "300,000 resources": (
        lambda: _body("jax", {"Worker.main.resources.requests": {f"a/{i}": 1 for i in range(300_000)}}),
        200,
        True,
    ),
    "1,000 roles": (lambda: _body("tf", {f"Workers{i}": role() for i in range(997)}), 200, True),
    "1,000 steps with unknown dependencies": (
        lambda: _body("torch-runtime", {_STEPS: [{"name": f"s{i}", "dependsOn": [{}] * 300} for i in range(1000)]}),
        200,
        False,
    ),
    "a script of 128 kB": (
        lambda: _body("pytorch", {"Worker.main.command": _SCRIPT, "Worker.main.resources.limits": {"a/gpu": 2}}),
        200,
        True,
    ),
    "a name of 6 MB": (lambda: _body("jax", {"metadata.name": "a" * 6_000_000}), 200, False),
    "an image of 6 MB": (lambda: _body("jax", {"Worker.main.image": "a/" * 3_000_000}), 200, True),
    "a script of 6 MB of commas": (lambda: _body("jax", {"Worker.main.args": ['\\",' * 1_200_000]}), 200, True),
    "control characters": (lambda: _body("jax", {"Worker.main.name": "\0\x1b[2J\r\n\u202e"}), 200, False),
    "nesting 100,000 deep": (lambda: _raw("spec.extra", b"[" * 100_000 + b"]" * 100_000), 400, None),
    "nesting 800 deep": (lambda: _raw("spec.suspend", b"[" * 800 + b"]" * 800), 200, True),
    "invalid UTF-8": (lambda: _raw("spec.extra", b'"\xff"'), 400, None),
    "a lone surrogate": (lambda: _raw("metadata.name", b'"\\ud800"'), 400, None),
    "8 MiB": (lambda: b" " * 8 * 2**20, 413, None),
}


def send_unfinished(server, headers, body=b""):
    """The answer's first line, for a request whose body never ends."""
    context = ssl.create_default_context(cafile=server.log.parent / "ca.crt")
    with context.wrap_socket(
        socket.create_connection((server.host, server.port), 30), server_hostname=server.host
    ) as tls:
        tls.sendall(b"POST /validate HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n%s" % (headers, body))
        return tls.makefile().readline().strip()
