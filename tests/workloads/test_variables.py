import json

import pytest

from harness.examples import BASES, admitted, make
from trainguard.resources.jobs import Job
from trainguard.workloads.variables import Replica, controller_prefixes


def test_tf_config_is_denied_from_the_first_count_that_does_not_fit():
    def longest(count):
        job = admitted(make("tf", {"Worker.replicas": count})).outcome()
        return len(str(Replica(job, job.known_roles["Worker"], count - 1).environment()["TF_CONFIG"]))

    last = next(count for count in range(3600, 3800) if longest(count + 1) > 131_061)
    assert [admitted(make("tf", {"Worker.replicas": count})).allowed for count in (last, last + 1)] == [True, False]


@pytest.mark.parametrize("base", BASES)
def test_the_prefixes_cover_the_controllers_variables(base):
    job = admitted(make(base)).outcome()
    values = (
        {k: v for role in job.roles for k, v in Replica(job, role, 0).environment().items()}
        if isinstance(job, Job)
        else {}
    )
    uncovered = {name for name in values if not name.startswith(controller_prefixes(job))}
    assert uncovered <= {"PYTHONUNBUFFERED", "POD_IP_DUMMY", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"}
    assert all("task" in json.loads(str(value)) for name, value in values.items() if name.endswith("_CONFIG"))
