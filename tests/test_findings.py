from harness.examples import admitted, make
from trainguard.findings import merged


def told(manifest, runtime=None):
    return [str(finding) for finding in merged(admitted(manifest, runtime=runtime).verdict.findings)]


def test_one_fault_in_several_roles_is_one_message_and_denials_come_first():
    faults = {"main.image": "Train:1", "main.imagePullPolicy": "always"}
    job = make("pytorch", {f"{role}.{path}": value for role in ("Master", "Worker") for path, value in faults.items()})
    assert len(admitted(job).verdict.findings) == 4
    denial, warning = told(job)
    assert denial.endswith("(in Master and Worker) [pull-policy-unknown]")
    assert warning.endswith("(in Master and Worker) [image-invalid]")


def test_faults_that_differ_stay_apart():
    assert len(told(make("pytorch", {"Master.main.image": "A:1", "Worker.main.image": "B:1"}))) == 2
    assert len(told(make("pytorch", {"Worker.main.env": [{"value": "a"}, {"value": "b"}]}))) == 2


def test_the_steps_of_a_runtime_are_named_too():
    runtime = make(
        "torch-runtime", {f"{step}.main.imagePullPolicy": "always" for step in ("dataset-initializer", "node")}
    )
    (message,) = told(make("trainjob"), runtime)
    assert message.startswith('spec.runtimeRef: "always" is not')
    assert "(in dataset-initializer and node)" in message
