"""Situations that no sample has."""

import pytest

from harness.evidence import Scene
from tests.support.diagnosing import answer_to, told, verdict

MASTER, FIRST, SECOND = "demo-master-0", "demo-worker-0", "demo-worker-1"
RAISED = "[rank1]: Traceback (most recent call last):\n[rank1]: KeyError: 'label'"
LOST = "RuntimeError: [gloo/pair.cc:553] Connection closed by peer [127.0.1.{}]:54170."
TIMED_OUT = "[rank0]:[E310 ProcessGroupNCCL.cpp:688] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5)"
ABORTED = "\nE0310 11:51:36.293000 7 api.py:1002] failed (exitcode: -6) local_rank: 0 (pid: 9) of binary: python"
ALERTED = "[rank1]:[E310 ProcessGroupNCCL.cpp:1922] Observed flight recorder dump signal from another rank"
UNMET = "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 2/3 clients joined."


def answer(scene):
    return answer_to(scene.documents())


def test_a_chain_of_echoes_leads_to_the_pod_whose_log_is_unread():
    found = answer(Scene().end(MASTER, 1, LOST.format(11), 70).end(FIRST, 1, LOST.format(12), 65).end(SECOND))
    assert (verdict(found), found["echoes"]) == (("failing", SECOND), 2)
    assert "The log was not read" in told(found)


@pytest.mark.parametrize(
    "after",
    [
        "Exception ignored in: <function Loader.__del__>\nTraceback (most recent call last):\nAttributeError: close",
        "During handling of the above exception, another exception occurred:\nValueError: nothing to save",
        "Fatal Python error: Segmentation fault",
    ],
)
def test_what_breaks_while_an_echo_goes_down_is_no_root(after):
    scene = Scene().end(SECOND, 137, "step 1").end(FIRST, 1, f"{LOST.format(12)}\n{after}")
    assert verdict(answer(scene)) == ("failing", SECOND)


@pytest.mark.parametrize(
    "line",
    [
        "WARNING:torch.distributed.elastic.multiprocessing.api:Sending process {} closing signal SIGTERM",
        "W0310 11:51:36.293000 7 torch/distributed/elastic/multiprocessing/api.py:897] Sending process {} closing",
        "[2026-03-10 11:51:36,293] [INFO] [launch.py:319:sigkill_handler] Killing subprocess {}",
    ],
)
def test_a_launchers_last_lines_do_not_hide_the_error(line):
    log = f"KeyError: 'label'\n{line.format(11)}\n{line.format(12)}"
    assert "raised an error" in told(answer(Scene().end(FIRST, 1, log)))


@pytest.mark.parametrize("line", ["[2026-03-10 11:51:36,293] step {}", "I0310 11:51:36.293 7 train.py:88] step {}"])
def test_steps_in_any_format_show_that_an_error_was_outlived(line):
    scene = Scene().end(MASTER, 1, TIMED_OUT).end(SECOND, 1, TIMED_OUT)
    assert "hung" in told(answer(scene.log(FIRST, f"OSError: no cache\n{line.format(1)}\n{line.format(2)}")))


def test_an_error_that_goes_on_in_the_next_line():
    log = "RuntimeError: Error(s) in loading state_dict for Net:\n\tsize mismatch for fc.weight"
    assert "size mismatch" in told(answer(Scene().end(FIRST, 1, log)))


def test_the_rank_that_hangs_under_nccl_is_told_of_the_timeout_too():
    scene = Scene().end(MASTER, 1, TIMED_OUT + ABORTED).end(SECOND, 1, TIMED_OUT + ABORTED).log(FIRST, ALERTED)
    assert verdict(answer(scene)) == ("failing", FIRST)


def test_of_two_silent_pods_neither_is_blamed():
    scene = Scene(changes={"Worker.replicas": 3}).end(MASTER, 1, TIMED_OUT).end(FIRST, 1, TIMED_OUT)
    found = answer(scene.log(SECOND, "").log("demo-worker-2", ""))
    assert (verdict(found), found["echoes"]) == (("failing", None), 0)
    assert '"demo-worker-1", "demo-worker-2"' in told(found)


def test_without_logs_pods_that_end_alike_have_no_culprit():
    assert verdict(answer(Scene().end(MASTER, ago=70).end(FIRST).end(SECOND))) == ("failing", None)


@pytest.mark.parametrize(("minutes", "state"), [(19, "failing"), (21, "healthy")])
def test_a_job_recovers_in_twenty_minutes(minutes, state):
    assert answer(Scene(age=7200).end(FIRST, 1, RAISED, minutes * 60, restarts=True))["state"] == state


def test_a_crash_that_the_job_recovered_from_is_not_the_root_of_a_later_one():
    scene = Scene(age=86400).end(FIRST, 137, ago=40000, reason="OOMKilled", restarts=True)
    assert verdict(answer(scene.end(SECOND, 1, RAISED))) == ("failing", SECOND)


@pytest.mark.parametrize(("minutes", "culprit"), [(31, FIRST), (55, None)])
def test_a_timeout_half_an_hour_after_a_crash_is_its_echo(minutes, culprit):
    scene = Scene(age=86400).end(FIRST, 1, RAISED, minutes * 60, restarts=True)
    assert verdict(answer(scene.end(MASTER, 1, TIMED_OUT))) == ("failing", culprit)


def test_a_pod_that_stays_down_does_not_recover():
    assert verdict(answer(Scene(age=86400).end(FIRST, 1, RAISED, 40000))) == ("failing", FIRST)


def test_giving_up_on_a_pod_that_has_come_since_is_no_fault():
    scene = Scene(age=1200).end(MASTER, 1, UNMET, 250, restarts=True)
    scene.pods[SECOND]["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = scene.ago(200)
    assert verdict(answer(scene)) == ("healthy", None)


def test_an_error_is_not_hidden_by_a_pod_that_waits():
    scene = Scene().end(MASTER, 1, RAISED).pend(SECOND, "ImagePullBackOff")
    assert (answer(scene)["state"], {cause["pod"] for cause in answer(scene)["causes"]}) == (
        "failing",
        {MASTER, SECOND},
    )


def test_pods_that_were_stopped_after_the_end_are_no_cause():
    scene = Scene().end(FIRST, 1, RAISED, 100).condition("Failed", 90).end(MASTER, 143, "", 80).end(SECOND, 137, "", 60)
    assert [cause["pod"] for cause in answer(scene)["causes"]] == [FIRST]


def test_a_deadline_with_nothing_else_wrong():
    scene = Scene().condition("Failed", 90, "PyTorchJobFailed", "it was active longer than specified deadline")
    assert "ran past its deadline" in told(answer(scene))


def test_a_failed_job_whose_pods_show_nothing_gets_no_invented_cause():
    found = answer(Scene().condition("Failed", 90))
    assert verdict(found) == ("failed", None)
    assert "Unknown" in told(found)


def test_an_elastic_job_may_lose_and_gain_workers():
    elastic = {"Master": None, "spec.elasticPolicy": {"minReplicas": 1, "maxReplicas": 4, "rdzvBackend": "c10d"}}
    scene = Scene(changes=elastic, age=7200)
    scene.pods[SECOND]["metadata"]["creationTimestamp"] = scene.pods[SECOND]["status"]["startTime"] = scene.ago(100)
    assert verdict(answer(scene)) == ("healthy", None)


def test_a_rule_that_foresees_the_cause_is_named():
    scene = Scene("mpi-v2", {"Launcher.main.command": ["mpirun", "-np", "8", "./train"]})
    found = answer(scene.end("demo-launcher", 1, "There are not enough slots available in the system"))
    assert [finding.rpartition(" ")[2] for finding in found["causes"][0]["findings"]] == ["[mpi-np-above-slots]"]


def without_pods(scene):
    scene.pods = {}
    return scene


@pytest.mark.parametrize(
    ("changes", "state", "says"),
    [
        ({"spec.runPolicy.suspend": True}, "waiting", "starts when it is resumed"),
        ({"metadata.deletionTimestamp": "2026-03-10T12:00:00Z"}, "waiting", "is being deleted"),
        ({"spec.runPolicy.managedBy": "kueue.x-k8s.io/multikueue"}, "healthy", "in another cluster"),
    ],
)
def test_a_job_that_rightly_has_no_pods(changes, state, says):
    found = answer(without_pods(Scene(changes=changes)))
    assert (found["state"], found["causes"], says in found["summary"]) == (state, [], True)


@pytest.mark.parametrize(("age", "causes"), [(60, 0), (600, 1)])
def test_a_job_that_no_controller_touches(age, causes):
    scene = without_pods(Scene(age=age))
    del scene.job["status"]
    assert ["No controller" in cause["message"] for cause in answer(scene)["causes"]] == [True] * causes


def test_a_trainjob_without_its_runtime():
    scene = without_pods(Scene("trainjob"))
    scene.others = []
    del scene.job["status"]
    *objects, closing = scene.documents()
    finding = {"rule": "runtime-missing", "message": "no such runtime [runtime-missing]", "isFatal": True}
    [cause] = answer_to([*objects, closing | {"findings": [finding]}])["causes"]
    assert cause["findings"] == [finding["message"]]


def test_a_step_waits_for_the_one_before_and_fails_with_it():
    scene, fetcher = Scene("trainjob"), "demo-dataset-initializer-0-0"
    steps = scene.others[0]["spec"]["template"]["spec"]["replicatedJobs"]
    steps[1]["dependsOn"] = [{"name": "dataset-initializer", "status": "Complete"}]
    scene.pods = {fetcher: scene.pods[fetcher]}
    assert (verdict(answer(scene)), "step before" in told(answer(scene))) == (("waiting", None), True)
    assert verdict(answer(scene.end(fetcher, 1, RAISED))) == ("failing", f"{fetcher}-x7k2p")


@pytest.mark.parametrize(
    ("reported", "state"), [("Running", "healthy"), ("Restarting", "failing"), ("Created", "waiting")]
)
def test_where_pods_cannot_be_read_the_status_decides(reported, state):
    *objects, closing = without_pods(Scene().condition(reported)).documents()
    found = answer_to([*objects, closing | {"unread": {"pods": "forbidden"}}])
    assert (found["state"], "pods could not be read" in found["summary"]) == (state, True)


def test_events_remember_why_a_deleted_pod_never_started():
    scene = Scene().condition("Failed", 30, "PyTorchJobFailed", "it was active longer than specified deadline")
    scene.event(FIRST, "FailedScheduling", "0/3 nodes are available")
    found = answer(without_pods(scene))
    assert (verdict(found), "deadline" in found["causes"][1]["message"]) == (("failed", FIRST), True)


def test_a_job_whose_workers_ran_has_succeeded():
    assert verdict(answer(Scene().end(MASTER, 0).condition("Succeeded", 50))) == ("healthy", None)
