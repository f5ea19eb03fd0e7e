"""A stand-in for an API server, on loopback, that misbehaves in ways a real one cannot be made to."""

import asyncio
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NOT_FOUND = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}


def with_client(client, work):
    """What the coroutine `work(client)` gives. The client is closed afterwards."""

    async def run():
        async with client:
            return await work(client)

    return asyncio.run(run())


class StandIn(ThreadingHTTPServer):
    """`answer` is called with each request, in a thread of its own, and calls `reply` or `trickle` on it."""

    request_queue_size = 256
    # An SSLContext, to serve HTTPS.
    tls = None

    def __init__(self, folder, answer):
        super().__init__(("127.0.0.1", 0), _Request)
        self.answer, self.requests, self.ended = answer, [], threading.Event()
        self.kubeconfig = folder / "stand-in.kubeconfig"
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def asked_for(self, part):
        return [request for request in self.requests if part in request.path]


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.was_hung_up_on = False
        self.server.requests.append(self)
        with contextlib.suppress(OSError):
            self.server.answer(self)

    def do_POST(self):
        self.do_GET()

    def reply(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (("Content-Length", len(content)), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def trickle(self, start=b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n"):
        try:
            self.wfile.write(start)
            while not self.server.ended.wait(0.05):
                self.wfile.write(b"x")
        except OSError:
            self.was_hung_up_on = True

    def log_message(self, *_):
        pass
