import socket
import ssl
from contextlib import ExitStack, suppress

import pytest

from harness import stress
from harness.servers import Server, program_after

PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def server_with(folder, setting):
    return Server.standalone(
        folder, program=program_after("from trainguard.webhook import server", f"server.{setting}")
    )


def connect(server):
    context = ssl.create_default_context(cafile=server.log.parent / "ca.crt")
    return context.wrap_socket(socket.create_connection((server.host, server.port), 60), server_hostname=server.host)


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionError, ssl.SSLError):
        while data := connection.recv(65536):
            received += data
    return received


def test_a_connection_that_gets_nowhere_is_closed(tmp_path):
    with server_with(tmp_path, "IDLE_SECONDS = 2") as server, ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(4)]
        for connection, data in zip(connections, (b"", PROBE[:20], PROBE, PROBE + PROBE[:20]), strict=True):
            connection.sendall(data)
        assert [read_until_closed(connection).count(b"200 OK") for connection in connections] == [0, 0, 1, 1]


def test_a_new_connection_takes_the_place_of_the_one_longest_unused(tmp_path):
    setting = "MAX_CONNECTIONS = server.MAX_KEPT_CONNECTIONS = 5"
    with server_with(tmp_path, setting) as server, ExitStack() as stack:
        connections = []
        for _ in range(8):
            connections.append(stack.enter_context(connect(server)))
            connections[-1].sendall(PROBE)
            assert connections[-1].recv(1000).endswith(b"ok\n")
        assert [read_until_closed(connection) for connection in connections[:3]] == [b""] * 3
        connections[3].sendall(PROBE)
        assert connections[3].recv(1000).endswith(b"ok\n")


def test_headers_without_end_are_cut_off(server):
    with connect(server) as connection, pytest.raises(OSError, match=r"reset|pipe|EOF"):
        connection.sendall(b"POST /validate HTTP/1.1\r\nX: " + b"x" * 2**25)


def test_a_connection_is_closed_after_a_large_review_and_kept_after_a_small_one(server):
    with connect(server) as connection:
        connection.sendall(stress.job_of(10) * 2 + stress.job_of(230))
        first, second, last = read_until_closed(connection).split(b"HTTP/1.1 200 OK")[1:]
    assert [b"connection: close" in answer for answer in (first, second, last)] == [False, False, True]


def test_a_client_that_waits_for_leave_to_send_gets_it(server):
    head, _, body = stress.job_of(1).partition(b"\r\n\r\n")
    with connect(server) as connection:
        connection.sendall(head + b"\r\nExpect: 100-continue\r\n\r\n")
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        connection.sendall(body)
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")
