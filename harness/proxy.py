"""A TCP proxy. It stands in for kube-proxy in front of replicas, or for a network that stops answering."""

import contextlib
import itertools
import socket
import threading


class Proxy:
    def __init__(self, address, backends):
        self.backends = list(backends)
        self.is_stalled = False
        self.connections = 0
        self._listener = socket.create_server(address, backlog=512)
        self.port = self._listener.getsockname()[1]
        self._open = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self._open):
            _hang_up(connection)

    def _accept(self):
        for turn in itertools.count():
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            self.connections += 1
            backends = self.backends
            threading.Thread(target=self._join, args=(client, backends[turn % len(backends)]), daemon=True).start()

    def _join(self, client, backend):
        with client, contextlib.suppress(OSError), socket.create_connection(backend) as server:
            self._open.add(client)
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._copy, args=(server, client), daemon=True)
            answers.start()
            self._copy(client, server)
            answers.join()
            self._open.discard(client)

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not self.is_stalled:
                    target.sendall(data)
        _hang_up(target)


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
