"""How time and memory grow with a review, and the slowest bad requests."""

import resource
from statistics import median
from time import perf_counter

from benchmarks.measuring import encode
from harness.bad_requests import BAD_REQUESTS, send_unfinished
from harness.examples import STANDARD_REVIEW, replaced
from harness.servers import Server
from harness.stress import mebibytes

_ROLES = ("request", "object", "spec", "tfReplicaSpecs")


def grown(roles=1, containers=1, env=1):
    """The standard review, with so many times its 3 roles, 1 container each and 8 variables each."""
    written = STANDARD_REVIEW["request"]["object"]["spec"]["tfReplicaSpecs"]
    main = written["Worker"]["template"]["spec"]["containers"][0]
    main = main | {"env": [{"name": f"V{i}", "value": "x" * 20} for i in range(8 * env)]}
    pod = [main, *(main | {"name": f"c{i}"} for i in range(1, containers))]
    specs = {
        f"{name}{i or ''}": replaced(role, ("template", "spec", "containers"), pod)
        for name, role in written.items()
        for i in range(roles)
    }
    return encode(replaced(STANDARD_REVIEW, _ROLES, specs))


def seconds_for(action, *arguments, **options):
    started = perf_counter()
    action(*arguments, **options)
    return perf_counter() - started


def growth(folder):
    shapes = {"standard": {}}
    shapes |= {f"{n} times the {part}": {part: n} for part in ("roles", "containers", "env") for n in (10, 100)}
    shapes["6,000 times the env"] = {"env": 6000}
    table = [["Review", "Size, kB", "/validate, ms", "/mutate, ms", "Peak memory, MiB"]]
    for name, shape in shapes.items():
        body = grown(**shape)
        with Server.standalone(folder) as server:
            assert server.client.post("/validate", content=body).json()["response"]["allowed"]
            times = [
                median(seconds_for(server.client.post, route, content=body) for _ in range(15))
                for route in ("/validate", "/mutate")
            ]
            peak = mebibytes(server, "VmHWM")
        table.append([name, f"{len(body) / 1000:,.0f}", *(f"{time * 1000:.1f}" for time in times), f"{peak:.0f}"])
    return table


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
