"""How time and memory grow with a review, and with each input whose cost could grow with its square."""

import json
import sys
import time
from contextlib import chdir
from statistics import median
from time import process_time

import yaml
from click.testing import CliRunner

from benchmarks.measuring import cpu_seconds, encode
from benchmarks.sizes import seconds_for
from harness.examples import STANDARD_REVIEW, admitted, make, replaced
from harness.paths import TRAINGUARD
from harness.processes import run, wait_for
from harness.servers import Server
from harness.stress import mebibytes
from trainguard.cli.check import check
from trainguard.config import load_policy

_ROLES = ("request", "object", "spec", "tfReplicaSpecs")
_RUNS = 3
_IDLE_SECONDS = 10
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def reviews(folder):
    shapes = {"standard": {}}
    shapes |= {f"{n} times the {part}": {part: n} for part in ("roles", "containers", "env") for n in (10, 100)}
    shapes["6,000 times the env"] = {"env": 6000}
    table = [["Review", "Size, kB", "/validate, ms", "/mutate, ms", "Peak memory, MiB"]]
    for name, shape in shapes.items():
        body = _grown(**shape)
        with Server.standalone(folder) as server:
            assert server.client.post("/validate", content=body).json()["response"]["allowed"]
            times = [
                median(seconds_for(server.client.post, route, content=body) for _ in range(15))
                for route in ("/validate", "/mutate")
            ]
            peak = mebibytes(server, "VmHWM")
        table.append([name, f"{len(body) / 1000:,.0f}", *(f"{time * 1000:.1f}" for time in times), f"{peak:.0f}"])
    return table


def _grown(roles=1, containers=1, env=1):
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


def _dump(value):
    return yaml.dump(json.loads(json.dumps(value)), Dumper=yaml.CSafeDumper)


def _unquoted(count, **changes):
    env = [{"name": f"V{i}", "value": i} for i in range(count)]
    return _dump(make("jax", {"Worker.main.env": env, **changes}))


def _with_anchor(count):
    return _unquoted(count).replace("value: 7\n", "value: &seven 7\n") + "  runPolicy: {backoffLimit: *seven}\n"


def _steps(count):
    """The fix of each is to add a dnsPolicy."""
    jobset = make("jobset")
    step = jobset["spec"]["replicatedJobs"][0]
    step["template"]["spec"]["template"]["spec"]["hostNetwork"] = True
    jobset["spec"]["replicatedJobs"] = [step | {"name": f"s{i}"} for i in range(count)]
    return _dump(jobset)


def _beside_placeholder(count):
    mounts = [{"name": f"v{i}", "mountPath": f"/v{i}"} for i in range(count)]
    return _dump(make("jax", {"Worker.main.image": "${IMAGE}", "Worker.main.volumeMounts": mounts}))


def _placeholders(count):
    env = [{"name": f"V{i}", "value": f"${{P{i}}}"} for i in range(count)]
    return _dump(make("jax", {"Worker.main.env": env}))


def _misnamed(count):
    return [make("jax", {"metadata.name": f"j{i}", "Worker.main.name": "main"}) for i in range(count)]


def _documents(count):
    return "---\n".join(map(_dump, _misnamed(count)))


def _list_on_one_line(count):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": _misnamed(count)})


def _broken(count):
    return "kind: TFJob\na: [\n---\n" * count


def _entries(count):
    return _dump({"namespaces": [{"names": [f"team-{i}-*"], "mode": "audit"} for i in range(count)]})


def _checking(text_for, says, *options):
    def prepare(folder, count):
        (folder / "job.yaml").write_text(text_for(count))
        return lambda: _check(folder, says, *options)

    return prepare


def _check(folder, says, *options):
    with chdir(folder):
        output = CliRunner().invoke(check, [".", *options], catch_exceptions=False).output
    assert says in output, output[-500:]


def _ignoring(folder, count):
    (folder / ".gitignore").write_text("".join(f"out-{i}/*.yaml\n" for i in range(count)))
    return _checking(_unquoted, "1 allowed")(folder, 0)


def _variables(_, count):
    job = make("pytorch", {"Worker.main.args": ["".join(f"${{N{i}}}" for i in range(count))]})
    return lambda: admitted(job)


def _loading(folder, count):
    def load():
        # Another text each time, which no cache knows.
        (folder / "config.yaml").write_text(f"{text}# {process_time()}")
        assert len(load_policy(folder / "config.yaml").namespaces) == count

    text = _entries(count)
    return load


_INPUTS = [
    ("`${NAME}`s in one argument, in the webhook's engine", 40_000, _variables),
    ("Fixable findings in one job, as SARIF", 600, _checking(_unquoted, '"fixes"', "--output=sarif")),
    ("The same with one in an anchor, as text", 600, _checking(_with_anchor, "fixable")),
    ("The same, with --diff", 600, _checking(_with_anchor, "Left 1 to you", "--diff")),
    ("Steps whose fix adds a key, with --diff", 900, _checking(_steps, "dnsPolicy: C", "--diff", "--unsafe-fixes")),
    ("Findings beside one `${IMAGE}`", 900, _checking(_beside_placeholder, "mount-without-volume")),
    ("Values with a placeholder", 10_000, _checking(_placeholders, "1 allowed")),
    ("Fixable jobs in one file, with --diff", 3_000, _checking(_documents, "Would fix", "--diff")),
    ("The same as a List on one line of JSON", 3_000, _checking(_list_on_one_line, "Would fix", "--diff")),
    ("The same, as SARIF", 3_000, _checking(_list_on_one_line, '"fixes"', "--output=sarif")),
    ("Lines of .gitignore", 20_000, _ignoring),
    ("Broken documents", 10_000, _checking(_broken, "syntax error")),
    ("`namespaces` entries in the config", 3_000, _loading),
]


def inputs(folder):
    """Commands run in this process, so that no start-up hides the growth."""
    table = [["Input", "Count", "CPU for a tenth, ms", "CPU, ms", "Ratio"]]
    for number, (name, count, prepare) in enumerate(_INPUTS):
        (own := folder / str(number)).mkdir()
        small, large = (_least_cpu(prepare(own, size)) for size in (count // 10, count))
        table.append([name, f"{count:,}", f"{small * 1000:,.1f}", f"{large * 1000:,.0f}", f"{large / small:.1f}"])
    small, large = (_idle_cpu(folder, count) * 1000 for count in (50, 500))
    table.append(["Entries in a faulty config, for each idle second", "500", f"{small:.0f}", f"{large:.0f}", ""])
    small, large = (_peak_mebibytes(folder, count) for count in (1_000, 10_000))
    table.append(["Broken documents, peak memory", "10,000", f"{small} MiB", f"{large} MiB", f"{large / small:.1f}"])
    return table


def _least_cpu(work):
    times = []
    for _ in range(_RUNS):
        started = process_time()
        work()
        times.append(process_time() - started)
    return min(times)


def _idle_cpu(folder, count):
    config = folder / "config.yaml"
    config.write_text("mode: enforce")
    with Server.standalone(folder, "--config", config) as server:
        config.write_text(_entries(count) + "mode: wrong\n")
        wait_for(lambda: "wrong" in server.log.read_text())
        before = cpu_seconds(server)
        time.sleep(_IDLE_SECONDS)
        return (cpu_seconds(server) - before) / _IDLE_SECONDS


def _peak_mebibytes(folder, count):
    (folder / "broken.yaml").write_text(_broken(count))
    return int(run(sys.executable, "-c", _PEAK, TRAINGUARD, "check", folder / "broken.yaml").stdout) // 1024
