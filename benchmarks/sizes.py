"""The slowest bad requests."""

import resource
from time import perf_counter

from harness.bad_requests import BAD_REQUESTS, send_unfinished
from harness.servers import Server
from harness.stress import mebibytes


def seconds_for(action, *arguments, **options):
    started = perf_counter()
    action(*arguments, **options)
    return perf_counter() - started


def limits(folder):
    with Server.standalone(folder) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (2**31, 2**31))
        times = {"a chunked body that never ends": seconds_for(send_unfinished, server, b"Transfer-Encoding: chunked")}
        for name, (make_body, *_) in BAD_REQUESTS.items():
            body = make_body()
            times[name] = max(
                seconds_for(server.client.post, route, content=body) for route in ("/validate", "/mutate")
            )
        peak = mebibytes(server, "VmHWM")
    slowest = sorted(times, key=times.get, reverse=True)[:6]
    rows = [[name, f"{times[name]:.2f} s"] for name in slowest]
    return [
        [f"The slowest of {len(times)} bad requests", "Answered in"],
        *rows,
        ["peak memory over all", f"{peak:.0f} MiB"],
    ]
