"""What a real API server says of pods, as the job's author hears it. The rule examples cover each refusal alone."""

import itertools
import json
import threading

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import make, replaced
from harness.furnishing import consulted
from harness.paths import DATA, EXTERNAL, ROOT
from harness.processes import wait_for
from harness.rehearsing import Rehearsing, add_quota, dry_run, pod_policy, pod_webhook, post, told
from tests.support.runs import IS_FULL
from tests.support.strategies import paths_in
from trainguard.files.manifests import read_inputs
from trainguard.findings import Severity
from trainguard.resources.kinds import RUNTIMES
from trainguard.rules import RULES

TEMPLATE = "spec.jaxReplicaSpecs.Worker.template"
POD, MAIN = f"{TEMPLATE}.spec", f"{TEMPLATE}.spec.containers[0]"
PROXY = {"name": "proxy", "image": "proxy:1"}
MOUNT = [{"name": "data", "mountPath": "/data"}]
BAD_PROBE = {"exec": {"command": ["true"]}, "successThreshold": 2}


@pytest.fixture
def engine(cluster):
    return Rehearsing(cluster.kubeconfig)


def enforcing(cluster, level):
    return cluster.new_namespace({"pod-security.kubernetes.io/enforce": level})


def jax(**changes):
    return make("jax", {f"Worker.{path.replace('__', '.')}": value for path, value in changes.items()})


def both(path, value):
    return {f"{role}.{path}": value for role in ("Master", "Worker")}


SIZED = both("main.resources", {"limits": {"cpu": 1, "memory": "1Gi"}})


def add(path, value):
    return [{"op": "add", "path": path, "value": value}]


def deny(message, **status):
    return {"allowed": False, "status": {"message": message, **status}}


@pytest.mark.parametrize(
    "base", ["tf", "pytorch", "xgboost", "paddle", "jax", "mx", "mpi-v1", "mpi-v2", "legacy", "first-legacy", "jobset"]
)
def test_the_pods_of_each_kind_pass(engine, cluster, base):
    assert engine.findings(make(base), enforcing(cluster, "baseline")) == []
    assert engine.asked
    assert all(engine.answers[question].pod for question in engine.asked)


def test_nothing_that_works_is_denied(engine, namespace):
    manifests = read_inputs([EXTERNAL / "corpus" if EXTERNAL else ROOT / "examples"]).manifests
    runtimes = [manifest.value for manifest in manifests if manifest.kind in RUNTIMES]
    runtimes += [make("mpi-runtime"), make("torch-runtime", {"spec.mlPolicy": {"flux": {}}})]
    by_name = {runtime["metadata"]["name"]: runtime for runtime in runtimes}
    jobs = [manifest.value for manifest in manifests if manifest.kind not in RUNTIMES]
    pairs = [(job, by_name.get(job["spec"].get("runtimeRef", {}).get("name"), runtimes[-2])) for job in jobs]
    passed, rules = 0, set()
    for job, runtime in pairs + [(make("trainjob"), runtime) for runtime in runtimes]:
        findings = engine.findings(job, namespace, runtime)
        rules |= {finding.rule for finding in findings if RULES.get(finding.rule) and RULES[finding.rule].queries}
        assert not [finding for finding in findings if finding.rule == "pod-invalid"]
        passed += sum(answer.pod is not None for answer in engine.answers.values())
    assert rules <= {"service-account-missing", "priority-class-unusable", "runtime-class-unusable", "pod-warning"}
    assert passed > (150 if EXTERNAL else 5)


def test_refusals_that_warn_do_not_hide_one_that_denies(engine, cluster):
    job = jax(pod__serviceAccountName="a", pod__priorityClassName="b", pod__runtimeClassName="c", pod__hostIPC=True)
    assert sorted(told(engine.findings(job, enforcing(cluster, "baseline")))) == [
        ("pod-security", "deny", f"{POD}.hostIPC"),
        ("priority-class-unusable", "warn", f"{POD}.priorityClassName"),
        ("runtime-class-unusable", "warn", f"{POD}.runtimeClassName"),
        ("service-account-missing", "warn", f"{POD}.serviceAccountName"),
    ]


def test_init_pytorch_does_not_hide_a_later_refusal(engine, cluster, namespace):
    bounds = {"limits": [{"type": "Container", "min": {"cpu": "100m"}}]}
    post(cluster, f"/api/v1/namespaces/{namespace}/limitranges", "bounds", spec=bounds)
    add_quota(cluster, namespace, {"limits.memory": "8Gi"})
    wait_for(lambda: "must specify" in dry_run(cluster, namespace).text)
    job = make("pytorch", {"Master.main.resources": {"limits": {"memory": "1Gi"}}})
    assert told(engine.findings(job, namespace)) == [
        ("limit-range", "warn", "spec.pytorchReplicaSpecs.Worker"),
        ("quota-needs-resources", "deny", "spec.pytorchReplicaSpecs.Worker.template.spec.containers[0].resources"),
    ]


def test_a_quota_that_cannot_be_read_tells_never_from_full_now(engine, cluster, namespace):
    add_quota(cluster, namespace, {"requests.cpu": "4"}, used={"requests.cpu": "3"})
    wait_for(lambda: "must specify" in dry_run(cluster, namespace).text)

    def severities(cpu, **metadata):
        job = jax(main__resources={"limits": {"cpu": cpu}})
        job["metadata"] |= metadata
        return [finding.severity for finding in engine.findings(job, namespace)]

    assert [severities(cpu) for cpu in (1, 4, "4001m")] == [[], ["warn"], ["deny"]]
    assert severities(4, resourceVersion="7") == []
    assert severities(4, labels={"kueue.x-k8s.io/queue-name": "research"}) == []


def test_each_violation_of_pod_security_is_at_its_field(engine, cluster):
    job = jax(
        pod__hostPID=True,
        pod__volumes=[{"name": "tmp", "emptyDir": {}}, {"name": "host", "hostPath": {"path": "/mnt"}}],
        pod__securityContext={"seccompProfile": {"type": "Unconfined"}, "sysctls": [{"name": "vm.a", "value": "1"}]},
        pod__initContainers=[PROXY | {"securityContext": {"privileged": True}}],
        main__securityContext={"capabilities": {"add": ["IPC_LOCK", "SYS_ADMIN"]}},
        main__ports=[{"name": "web", "containerPort": 80, "hostPort": 80}],
    )
    assert {finding.field for finding in engine.findings(job, enforcing(cluster, "baseline"))} == {
        f"{POD}.hostPID",
        f"{POD}.volumes[1]",
        f"{POD}.securityContext",
        f"{POD}.securityContext.seccompProfile",
        f"{POD}.initContainers[0].securityContext.privileged",
        f"{MAIN}.securityContext.capabilities",
        f"{MAIN}.ports",
    }


def test_a_team_can_lower_one_source(engine, cluster):
    lowered = {"severities": {"pod-security": Severity.WARN}}
    findings = engine.findings(jax(pod__hostIPC=True), enforcing(cluster, "baseline"), **lowered)
    assert told(findings) == [("pod-security", "warn", f"{POD}.hostIPC")]


def test_a_trainjobs_fault_is_at_its_own_field(engine, namespace):
    reference = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "Bad_", "key": "k"}}}
    own = {"node.main.env": [{"name": "A", "value": "1"}, {"name": "B"}], "node.main.livenessProbe": BAD_PROBE}
    findings = engine.findings(
        make("trainjob", {"spec.trainer.env": [reference]}), namespace, make("torch-runtime", own)
    )
    assert sorted(told(findings)) == [
        ("pod-invalid", "deny", "spec.runtimeRef"),
        ("pod-invalid", "deny", "spec.trainer.env"),
    ]


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"main__imagePullPolicy": "never"}, "pull-policy-unknown"),
        ({"main__resources": {"limits": {"gpu": 1}}}, "resource-invalid"),
        ({"main__resources": {"limits": {"memory": "4GB"}}}, "resource-invalid"),
        ({"main__volumeMounts": MOUNT, "pod__volumes": [{"name": "data", "secret": {}}]}, "volume-source-invalid"),
        ({"pod__serviceAccountName": "Bad_"}, "pod-setting-invalid"),
        ({"restartPolicy": "Sometimes"}, "restart-policy-unknown"),
        ({"main__volumeMounts": MOUNT}, "pod-invalid"),
        ({"main__resources": {"requests": {"nvidia.com/gpu": 1}}}, "pod-invalid"),
    ],
)
def test_a_fault_is_told_once(engine, namespace, changes, rule):
    assert [finding[:2] for finding in told(engine.findings(jax(**changes), namespace))] == [(rule, "deny")]


def test_a_master_like_its_workers_needs_a_dry_run_only_if_theirs_fails(engine, cluster, namespace):
    assert (engine.findings(make("pytorch", SIZED), namespace), len(engine.asked)) == ([], 1)
    baseline = cluster.new_namespace({"pod-security.kubernetes.io/enforce": "baseline"})
    findings = engine.findings(make("pytorch", SIZED | both("pod.hostIPC", True)), baseline)
    assert sorted((f.rule, f.severity, f.owners[0]) for f in findings) == [
        ("pod-security", "deny", "Master"),
        ("pod-security", "deny", "Worker"),
    ]


@pytest.mark.parametrize(
    ("bound", "resources"),
    [
        ({"max": {"cpu": 4}}, {"requests": {"cpu": "100m"}}),
        ({"min": {"cpu": "40m"}}, {"limits": {"cpu": "20m", "memory": "1Gi"}}),
        (
            {"maxLimitRequestRatio": {"cpu": 4}},
            {"requests": {"cpu": "10m"}, "limits": {"cpu": "100m", "memory": "1Gi"}},
        ),
    ],
)
def test_a_master_is_refused_where_only_init_pytorch_lets_its_workers_pass(
    engine, cluster, namespace, bound, resources
):
    post(cluster, f"/api/v1/namespaces/{namespace}/limitranges", "pods", spec={"limits": [{"type": "Pod", **bound}]})
    wait_for(lambda: not dry_run(cluster, namespace).is_success)
    findings = engine.findings(make("pytorch", both("main.resources", resources)), namespace)
    assert [(f.rule, f.severity, f.owners[0]) for f in findings] == [("limit-range", "deny", "Master")]


@pytest.mark.parametrize("base", ["pytorch", "xgboost"])
@pytest.mark.parametrize(("with_sidecar", "needed"), [("master", 5), ("worker", 7)])
def test_a_quota_denies_by_each_roles_own_pod(cluster, base, with_sidecar, needed):
    def inject(pod):
        is_meant = pod["metadata"]["labels"]["training.kubeflow.org/replica-type"] == with_sidecar
        return add("/spec/containers/-", PROXY | {"resources": {"limits": {"cpu": 1}}}) if is_meant else {}

    for hard in (needed, 3):
        namespace = cluster.new_namespace()
        with pod_webhook(cluster, namespace, inject):
            add_quota(cluster, namespace, {"requests.cpu": hard})
            (findings,) = consulted(cluster.kubeconfig, [make(base, SIZED | {"Worker.replicas": 3})], namespace, True)
        denials = [finding.message for finding in findings if finding.severity == "deny"]
        assert [f"needs {needed} " in message for message in denials] == [True] * (hard < needed), findings


def test_a_fault_that_is_told_hides_no_other(engine, namespace):
    env = [{"name": "A=1"}, {"name": "B", "valueFrom": {"configMapKeyRef": {"name": "settings"}}}]
    assert [finding.rule for finding in engine.findings(jax(main__env=env), namespace)] == [
        "env-invalid",
        "pod-invalid",
    ]


def test_a_clean_rehearsal_settles_what_the_manifest_leaves_open(engine, cluster, namespace):
    def complete(pod):
        patch = add("/spec/volumes/0", {"name": "data", "emptyDir": {}}) if pod["spec"].get("volumes") else []
        patch += add("/spec/containers/0/resources/limits", {"nvidia.com/gpu": 1})
        return patch + add("/spec/containers/0/image", "mirror.example/train:1")

    open_ends = {"volumeMounts": MOUNT, "image": "Train:1", "resources": {"requests": {"nvidia.com/gpu": 1}}}
    with pod_webhook(cluster, namespace, complete):
        assert engine.findings(jax(**{f"main__{key}": value for key, value in open_ends.items()}), namespace) == []
        # A batch Job's template is validated before any Pod webhook is called.
        jobset = make("jobset", {f"workers.main.{key}": value for key, value in open_ends.items()})
        rules = {finding.rule for finding in engine.findings(jobset, namespace)}
        assert rules == {"mount-without-volume", "gpu-request-without-limit"}


def test_injected_entries_do_not_shift_the_blame(engine, cluster, namespace):
    def inject(pod):
        variable = add("/spec/containers/0/env/0", {"name": "INJECTED", "value": "1"})
        return variable + add("/spec/containers/0", PROXY | {"resources": {"limits": {"memory": "1m"}}})

    bad_name = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "Bad_", "key": "k"}}}
    second = {"name": "second", "image": "a:1", "livenessProbe": BAD_PROBE | {"successThreshold": 1}}
    with pod_webhook(cluster, namespace, inject):
        job = jax(main__livenessProbe=BAD_PROBE, main__env=[bad_name])
        job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"].append(second)
        assert {finding.field for finding in engine.findings(job, namespace) if finding.severity == "deny"} == {
            f"{MAIN}.livenessProbe.successThreshold",
            f"{MAIN}.env[0].valueFrom.secretKeyRef.name",
        }
        findings = engine.findings(jax(main__resources={"limits": {"memory": "1.1Gi"}}), namespace)
        assert told(findings) == [("pod-warning", "warn", f"{MAIN}.resources.limits.memory")]


def test_a_fault_in_an_injected_container_is_not_put_on_the_job(engine, cluster):
    namespace, injected = enforcing(cluster, "baseline"), {}
    with pod_webhook(cluster, namespace, lambda _: add("/spec/containers/0", PROXY | injected)):
        injected["securityContext"] = {"capabilities": {"add": ["NET_ADMIN"]}}
        (finding,) = engine.findings(jax(), namespace)
        assert told([finding]) == [("pod-security", "deny", POD)]
        assert '"proxy", which a webhook injects' in finding.message
        injected["livenessProbe"] = BAD_PROBE
        assert told(engine.findings(jax(), namespace)) == [("pod-invalid", "warn", TEMPLATE)]


def test_a_webhook_cannot_pass_for_validation_and_its_text_stays_out_of_logs(engine, cluster, namespace):
    details = {"kind": "Pod", "causes": [{"field": "spec.containers[0].image", "message": "Required value"}]}
    text = 'Pod "a" is invalid: TOKEN=hunter2\n\x1b[2J see https://opa.policy-system.svc:8443/v1 or 10.0.0.7:443'
    with pod_webhook(cluster, namespace, lambda _: deny(text, code=422, reason="Invalid", details=details)):
        (finding,) = engine.findings(jax(), namespace)
    assert told([finding]) == [("pod-webhook", "warn", TEMPLATE)]
    assert r"TOKEN=hunter2 \x1b[2J see <address> or <address>;" in finding.message
    assert finding.for_the_record().message == 'webhook "pods.example.com" refuses the pod'


@pytest.mark.parametrize("wants_owner", [True, False])
def test_a_webhook_may_want_an_owner_or_fail_to_find_it(engine, cluster, namespace, wants_owner):
    def answer(pod):
        return {} if ("ownerReferences" in pod["metadata"]) == wants_owner else deny("owner")

    with pod_webhook(cluster, namespace, answer) as seen:
        assert engine.findings(jax(), namespace) == []
        assert len(seen) == 1 + wants_owner


def test_a_webhook_that_fails_now_and_then_gets_no_job_denied(engine, cluster, namespace):
    calls = itertools.count()

    def add_request(_):
        return {"uid": "another"} if next(calls) % 10 == 0 else add("/spec/containers/0/resources/limits", {"cpu": 1})

    with pod_webhook(cluster, namespace, add_request, failurePolicy="Ignore"):
        add_quota(cluster, namespace, {"requests.cpu": "100"})
        wait_for(lambda: "must specify" in dry_run(cluster, namespace).text)
        assert [finding for _ in range(30) for finding in engine.findings(jax(), namespace)] == []
    assert next(calls) == 34


def special_case(name):
    return list(yaml.safe_load_all((DATA / "cases" / "doubts" / "special" / f"{name}.yaml").read_text()))


def test_a_webhook_may_harden_only_pods_that_have_an_owner(engine, cluster):
    own_namespace, job = special_case("mutation-by-owner-security")
    namespace = cluster.new_namespace(own_namespace["metadata"]["labels"])
    hardened = {"runAsNonRoot": True, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    patch = add("/spec/containers/0/securityContext", hardened | {"seccompProfile": {"type": "RuntimeDefault"}})
    assert {finding.rule for finding in engine.findings(job, namespace)} == {"pod-security"}
    with pod_webhook(cluster, namespace, lambda pod: patch if pod["metadata"].get("ownerReferences") else {}):
        assert engine.findings(job, namespace) == []


def test_a_pod_group_that_the_controller_will_make_is_not_missed_and_hides_nothing(engine, cluster):
    (_, runtime, job), namespace = special_case("volcano-pod-group-not-yet"), enforcing(cluster, "baseline")

    def volcano(pod):
        group = pod["metadata"].get("annotations", {}).get("scheduling.k8s.io/group-name")
        return deny(f'failed to get PodGroup: podgroups.scheduling.volcano.sh "{group}" not found') if group else {}

    with pod_webhook(cluster, namespace, volcano) as seen:
        assert engine.findings(job, namespace, runtime) == []
        assert volcano(seen[0])
        runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["hostIPC"] = (
            True
        )
        assert [finding.rule for finding in engine.findings(job, namespace, runtime)] == ["pod-security"]


def test_a_policy_is_not_held_against_a_field_that_was_dropped(engine, cluster, namespace):
    with pod_policy(cluster, namespace, "object.spec.serviceAccountName != 'default'", "name a service account"):
        findings = engine.findings(make("mpi-v1", {"Worker.pod.serviceAccountName": "later"}), namespace)
        assert [finding.rule for finding in findings] == ["service-account-missing"]
        assert [finding.rule for finding in engine.findings(jax(), namespace)] == ["pod-policy"]


def test_a_policys_warning_is_passed_on(engine, cluster, namespace):
    with pod_policy(cluster, namespace, "false", "add a team label", action="Warn"):
        (finding,) = engine.findings(jax(), namespace)
    assert str(finding) == f'{TEMPLATE}: policy "{namespace}" warns: add a team label [pod-warning]'


def test_a_webhook_that_fails_is_no_fault_of_the_job(engine, cluster, namespace):
    with pod_webhook(cluster, namespace, lambda _: {"uid": "another"}):
        assert engine.findings(jax(), namespace) == []
    assert engine.failures == ['the API server could not call the Pod webhook "pods.example.com"']


def test_what_was_learnt_before_the_deadline_is_told(cluster, namespace):
    release, engine = threading.Event(), Rehearsing(cluster.kubeconfig, seconds=3)
    with pod_webhook(cluster, namespace, lambda _: {"allowed": release.wait(60)}):
        wait_for(lambda: engine.findings(jax(pod__serviceAccountName="later"), namespace))
        release.set()
    assert engine.failures == []


def test_a_namespace_with_no_default_account_yet_draws_nothing(engine, cluster, namespace):
    cluster.admin.delete(f"/api/v1/namespaces/{namespace}/serviceaccounts/default").raise_for_status()
    assert engine.findings(jax(), namespace) == []
    assert engine.failures == []


def test_an_update_is_rehearsed_only_where_a_template_changes_and_never_denied(engine, cluster):
    namespace, old = enforcing(cluster, "baseline"), make("tf", {"PS.pod.hostIPC": True})
    new = make("tf", {"PS.pod.hostIPC": True, "Worker.pod.hostPID": True})
    assert told(engine.findings(new, namespace, old=old)) == [
        ("pod-security", "warn", "spec.tfReplicaSpecs.Worker.template.spec.hostPID")
    ]


_RICH_SPEC = {
    "containers": [
        {
            "name": "jax",
            "image": "train:1",
            "env": [{"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1"}}}],
            "envFrom": [{"secretRef": {"name": "hub"}}],
            "volumeMounts": [{"name": "data", "mountPath": "/data", "mountPropagation": "None"}],
            "readinessProbe": {"httpGet": {"port": 80, "scheme": "HTTP"}, "periodSeconds": 1},
            "resources": {"limits": {"cpu": "1"}},
            "securityContext": {"runAsGroup": 1, "seccompProfile": {"type": "RuntimeDefault"}},
        }
    ],
    "volumes": [{"name": "data", "configMap": {"name": "data", "items": [{"key": "a", "path": "b"}]}}],
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
    "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["data"]}],
    "dnsConfig": {"nameservers": ["10.0.0.2"], "options": [{"name": "ndots"}]},
    "os": {"name": "linux"},
}


def test_a_job_is_denied_exactly_when_its_pod_is_invalid(engine, namespace, cluster):
    # A container of another name makes a valid pod, but no job.
    paths = [path for path in paths_in(_RICH_SPEC) if len(path) > 1 and path != ("containers", 0, "name")]

    @settings(max_examples=300 if IS_FULL else 100)
    @given(st.sampled_from(paths), st.sampled_from(["", "x", "A_/..", -1, 0, 70000, {}, []]))
    def check(path, value):
        spec = replaced(_RICH_SPEC, path, value)
        answer = dry_run(cluster, namespace, {"metadata": {"name": "real"}, "spec": spec})
        findings = engine.findings(make("jax", {"Worker.template.spec": spec}), namespace)
        is_denied = any(finding.severity is Severity.DENY for finding in findings)
        assert is_denied == (answer.status_code != 201), (json.dumps(spec), answer.text, findings)

    check()
