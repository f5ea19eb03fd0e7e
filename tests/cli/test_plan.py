import json

import pytest
import yaml

from harness.examples import make
from harness.paths import DATA, ROOT
from tests.support.checking import run_command
from trainguard.cli.plan import plan as plan_command

OBSERVED = sorted((DATA / "observed").glob("*.yaml"))


def plan(*manifests, options=()):
    return run_command(plan_command, ROOT, "-", *options, stdin=yaml.safe_dump_all(manifests))


def planned(*manifests, options=()):
    (job,) = json.loads(plan(*manifests, options=["--output", "json", *options]).stdout)["jobs"]
    return job


@pytest.mark.parametrize("path", OBSERVED, ids=lambda path: path.stem)
def test_it_equals_what_the_operator_made(path):
    job = planned(yaml.safe_load(path.read_text()))
    assert {"pods": job["pods"], "services": job["services"]} == json.loads(path.with_suffix(".json").read_text())


def test_it_shows_the_job_after_the_mutations():
    job = planned(make("tf", {"Chief.replicas": 0}), options=["--cluster-domain", "cluster.local", "-n", "team"])
    assert job["termination"] == {"chief": {"replicaName": "Worker", "replicaIndex": 0}}
    assert job["services"] == ["demo-ps-0", "demo-worker-0", "demo-worker-1"]
    assert '"ps":["demo-ps-0.team.svc.cluster.local:2222"]' in job["pods"][0]["env"]["TF_CONFIG"]
    assert "No pod is deleted when the job ends" in job["cleanUp"]


def test_totals_count_what_the_scheduler_reserves():
    resources = {"requests": {"cpu": "500m"}, "limits": {"cpu": 4, "memory": "1Gi", "nvidia.com/gpu": 2}}
    sidecar = {"name": "a", "image": "a", "restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}}
    set_up = {"name": "b", "image": "b", "resources": {"limits": {"memory": "3Gi"}}}
    job = planned(make("jax", {"Worker.main.resources": resources, "Worker.pod.initContainers": [sidecar, set_up]}))
    assert job["totals"] == {"cpus": 3, "memoryBytes": 6 * 2**30, "gpus": 4}


@pytest.mark.parametrize(
    ("dynamic", "before", "after", "added", "deleted", "stale"),
    [
        (True, 3, 2, [], ["demo-worker-2"], []),
        (True, 1, 3, ["demo-worker-1", "demo-worker-2"], [], []),
        (False, 1, 2, ["demo-worker-1"], [], ["demo-ps-0", "demo-worker-0"]),
    ],
)
def test_a_change_of_scale(tmp_path, dynamic, before, after, added, deleted, stale):
    old, new = (
        make("tf", {"Chief": None, "Worker.replicas": n, "spec.enableDynamicWorker": dynamic}) for n in (before, after)
    )
    (tmp_path / "old.json").write_text(json.dumps(old))
    options = ["--from", tmp_path / "old.json"]
    assert planned(new, options=options)["changes"] == {"added": added, "deleted": deleted, "stale": stale}
    assert ("Stale:    demo-ps-0 (old TF_CONFIG)" in plan(new, options=options).stdout) == bool(stale)


def test_a_huge_job_is_folded_in_text_and_refused_in_json():
    job = make("tf", {"Worker.replicas": 2**31 - 1})
    text, as_json = plan(job), plan(job, options=["--output", "json"])
    assert (text.exit_code, as_json.exit_code) == (1, 2)
    assert "demo-worker-0 ... demo-worker-2147483646" in text.stdout
    assert "at most 1,000" in as_json.stderr


def test_a_trainjob_shows_what_will_really_run():
    job = make("trainjob", {"spec.trainer": {"numNodes": 3, "image": "train:2", "args": ["--fast"]}})
    mpi = planned(job, make("mpi-runtime"))
    assert [pod["name"] for pod in mpi["pods"]] == ["demo-node-0-0", "demo-node-0-1", "demo-launcher-0-0"]
    assert [(step["name"], step["image"], step["command"]) for step in mpi["roles"]] == [
        ("node", "train:1", ["sshd"]),
        ("launcher", "train:2", ["mpirun", "./train", "--fast"]),
    ]
    assert planned(job, make("torch-runtime"))["pods"][-1]["env"] == {
        "PET_NNODES": "3",
        "PET_NPROC_PER_NODE": "1",
        "PET_NODE_RANK": "2",
        "PET_MASTER_ADDR": "demo-node-0-0.demo",
        "PET_MASTER_PORT": "29500",
        "JOB_COMPLETION_INDEX": "2",
    }


def test_torchtunes_command_is_completed():
    name, trainer = "torchtune-llama3.2-1b", {"command": ["tune", "run"], "numNodes": 1, "numProcPerNode": 1}
    runtime = make("torch-runtime", {"metadata.name": name, "node.main.command": ["tune", "output_dir=/out"]})
    job = make("trainjob", {"spec.runtimeRef.name": name, "spec.trainer": trainer})
    command = planned(job, runtime)["roles"][-1]["command"]
    assert (
        " ".join(command)
        == "tune run full_finetune_single_device --config llama3_2/1B_full_single_device output_dir=/out"
    )


def test_a_trainjob_without_its_runtime_cannot_be_planned():
    result = plan(make("trainjob"))
    assert result.exit_code == 2
    assert "without its runtime" in result.stderr


def launch(roles, launcher, processes, pods, rendezvous, address):
    return locals()


GPUS = {"limits": {"nvidia.com/gpu": 4}}
HOSTFILE = ("hostfile", "/etc/mpi/hostfile")


@pytest.mark.parametrize(
    ("base", "changes", "launches"),
    [
        (
            "pytorch",
            {"Master.main.resources": GPUS, "Worker.main.resources": GPUS},
            [launch(["Master", "Worker"], "torchrun", 12, 3, "static", "demo-master-0:23456")],
        ),
        (
            "pytorch",
            {"Master": None, "spec.elasticPolicy": {}},
            [launch(["Worker"], "torchrun", None, 2, "c10d", "demo-worker-0:23456")],
        ),
        (
            "pytorch",
            {"Master.main.command": ["./run.sh"], "Worker.main.command": ["sh", "-c", "python a.py"]},
            [launch(["Worker"], "python", 2, 2, "env", "demo-master-0:23456")],
        ),
        (
            "jobset",
            {"workers.main.command": ["torchrun", "--standalone", "--nproc_per_node=3", "a.py"]},
            [launch(["workers"], "torchrun", 6, 2, "alone", None)],
        ),
        ("mpi-v2", {"spec.slotsPerWorker": 2}, [launch(["Launcher"], "mpirun", 2, 1, *HOSTFILE)]),
        (
            "mpi-v2",
            {"spec.slotsPerWorker": 4, "spec.runLauncherAsWorker": True, "Launcher.main.command": ["mpirun", "./a"]},
            [launch(["Launcher"], "mpirun", 12, 3, *HOSTFILE)],
        ),
        (
            "mpi-v2",
            {"spec.slotsPerWorker": 4, "Launcher.main.command": ["deepspeed", "-H", HOSTFILE[1], "a.py"]},
            [launch(["Launcher"], "deepspeed", 8, 2, *HOSTFILE)],
        ),
        ("tf", {}, []),
    ],
)
def test_it_shows_what_the_commands_start(base, changes, launches):
    assert planned(make(base, changes))["launches"] == launches


def test_the_launch_in_text():
    job = make("trainjob", {"spec.trainer.numProcPerNode": 4})
    line = "Launch:   node: torchrun starts 8 processes on 2 pods, to meet at demo-node-0-0.demo:29500 (static)."
    assert line in plan(job, make("torch-runtime")).stdout.splitlines()


def test_a_jobset():
    job = planned(make("jobset", {"workers.replicas": 2, "spec.network.subdomain": "ring"}))
    assert (job["distributed"], job["services"]) == (True, ["ring"])
    assert [(pod["name"], pod["env"]["JOB_COMPLETION_INDEX"]) for pod in job["pods"]] == [
        (f"demo-workers-{i}-{j}", j) for i in "01" for j in "01"
    ]


def test_totals_count_a_pods_own_resources_and_every_vendors_gpus():
    own = {"requests": {"cpu": 3}, "limits": {"cpu": 8, "memory": "4Gi"}}
    container = {"limits": {"cpu": 1, "amd.com/gpu": 0, "nvidia.com/gpu": 2}}
    job = planned(make("jax", {"Worker.pod.resources": own, "Worker.main.resources": container}))
    assert job["totals"] == {"cpus": 6, "memoryBytes": 8 * 2**30, "gpus": 4}
