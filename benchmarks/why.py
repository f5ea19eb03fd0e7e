"""The CPU of `trainguard why` on a job of 1,000 pods, from the start of the process to its end."""

import json
import resource
from statistics import median

from harness.apiserver import Cluster
from harness.evidence import RUNS, Scene, scene_of
from harness.processes import trainguard
from harness.staging import Stage

_PODS, _RUNS, _CULPRIT = 1_000, 3, "demo-worker-700"
_LOGS = scene_of(next(path for path in RUNS if path.stem == "torchrun-raises")).logs
_ECHO, _ERROR = (_LOGS[f"demo-worker-{number}/pytorch"]["current"] for number in (0, 1))
_STEPS = "".join(
    f"step {step} loss {1 / step:.4f} lr 0.0003 tokens/s 51234 memory 71.2 GiB\n" for step in range(1, 600)
)
_EVENTS = ("Scheduled", "Pulling", "Pulled", "Created", "Started")


def why(folder):
    # Each log is of the size that is read at most, and the longest patterns must try each of its letters.
    slow = f"{'a-1.' * 490} Error: {'Error: ' * 9}\n" * 520
    shapes = {
        "All run": (_job(600), None),
        "One rank raises, and the others name it": (_crashed(_STEPS, names_culprit=True), _CULPRIT),
        "Worst: no echo names it, logs of 1 MiB, restarts spread over weeks": (_crashed(slow, apart=1300), None),
    }
    table = [["1,000 pods, 5,000 Events", "Seconds of CPU", "With --save", "From the file", "Logs read"]]
    with Cluster(folder) as cluster, Stage(cluster) as stage:
        for name, (scene, culprit) in shapes.items():
            live, saved = (
                ["demo", "--kubeconfig", cluster.kubeconfig, "-n", stage.load(scene.documents())],
                folder / "saved",
            )
            stage.requests.clear()
            cells = [_cpu_seconds(live, culprit)]
            logs = len(stage.requests) // _RUNS
            cells += [_cpu_seconds([*live, "--save", saved], culprit), _cpu_seconds(["-f", saved], culprit)]
            table.append([name, *cells, str(logs)])
    return table


def _job(age):
    scene = Scene(changes={"Worker.replicas": _PODS - 1}, age=age)
    variables = [{"name": f"SETTING_{number}", "value": "/data/some/path"} for number in range(30)]
    for host, pod in scene.pods.items():
        pod["spec"]["containers"][0]["env"] = variables
        for reason in _EVENTS:
            scene.event(host, reason, f"{reason} for the container pytorch", age - 5)
    return scene


def _crashed(before, names_culprit=False, apart=0):
    scene = _job(600 + apart * _PODS)
    address = scene.pods[_CULPRIT]["status"]["podIP"] if names_culprit else "192.0.2.1"
    echo = before + _ECHO.replace("127.0.1.12", address)
    for number, host in enumerate(scene.pods):
        scene.end(host, 1, before + _ERROR if host == _CULPRIT else echo, 60 + apart * number, restarts=bool(apart))
    # One that stays down keeps the job from having recovered in between.
    return scene.end("demo-worker-998", 1, echo, 60 + apart * _PODS)


def _cpu_seconds(arguments, culprit):
    times = []
    for _ in range(_RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = trainguard("why", *arguments, "-o", "json")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert [cause["pod"] for cause in json.loads(result.stdout)["causes"][:1] or [{"pod": None}]] == [culprit], (
            result.stdout
        )
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return f"{median(times):.2f}"
