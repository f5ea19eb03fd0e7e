"""Host names of a JobSet's pods that are written out by hand."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.kinds import JOBSET
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.rules.launch import reading
from trainguard.rules.registry import WARN, rule
from trainguard.text import quote

_ADDRESS = re.compile(
    r"(?:[a-z]{1,9}://)?(?P<pod>(?P<job>[a-z0-9-]{1,63})-(?P<i>[0-9]{1,9})-(?P<j>[0-9]{1,9}))"
    r"(?P<subdomain>\.[a-z0-9-]{1,63})?(?P<rest>\.[a-z0-9.-]{1,200})?(?P<port>:.{1,99})?"
)
# Under any other name, the value may be a file's.
_ADDRESS_VARIABLE = re.compile(r"ADDR|HOST|ENDPOINT|MASTER|COORDINATOR|LEADER|SERVER|URL|URI")


@rule("pod-address-wrong", WARN, JOBSET, ResolvedTrainJob)
def pod_address_wrong(jobset: JobSet, context: Context[Any]) -> Iterator[Problem]:
    """A variable or a launcher's endpoint names one of a JobSet's pods by a host name that will not exist.

    A pod is `<jobset>-<replicatedJob>-<job index>-<pod index>.<subdomain>`. The subdomain is the JobSet's name,
    unless `network.subdomain` sets another.

    Fix: Use that name.
    """
    if not jobset.metadata.name or not jobset.jobset_spec.network.enable_dns_hostnames:
        return
    for pods, container in jobset.containers:
        for i, entry in enumerate(container.env):
            if jobset.name not in entry.value or not (address := _ADDRESS.fullmatch(entry.value)):
                continue
            # A script may add the subdomain to a bare name.
            is_whole = address["subdomain"] or address["port"] or entry.name.endswith("MASTER_ADDR")
            is_address = address["port"] or address["rest"] or _ADDRESS_VARIABLE.search(entry.name)
            if is_whole and is_address and (fault := _fault(jobset, address)):
                place = pods.container_at(container, "env", i)
                yield Problem(place, fault[0], fix=(Edit((*place.path, "value"), fault[1]),) if fault[1] else ())
    for _, node in reading.nodes(jobset, context):
        host = node.settings.host
        is_in_env = any(host in entry.value for entry in node.process.container.env)
        is_own = node.settings.endpoint.is_flag and host not in node.process.appended.values()
        if is_own and not is_in_env and (address := _ADDRESS.fullmatch(host)) and (fault := _fault(jobset, address)):
            yield Problem(node.process.invocation_at(node.launcher.invocation), fault[0])


def _fault(jobset: JobSet, address: re.Match[str]) -> tuple[str, str] | None:
    """The message, and the right address if there is one. The message has only the JobSet's own names."""
    prefix = f"{jobset.name}-"
    step = jobset.steps_by_name.get(address["job"].removeprefix(prefix)) if address["job"].startswith(prefix) else None
    if step is None or jobset.pod_count < 2:
        return None
    if int(address["i"]) >= step.replicas or int(address["j"]) >= max(step.parallelism, step.completions or 0):
        last = f"{max(step.replicas - 1, 0)}-{max(step.parallelism - 1, 0)}"
        return f"no pod has this host name, since the indexes of {quote(step.name)} go from 0-0 to {last}; use one", ""
    subdomain = jobset.jobset_spec.network.subdomain or jobset.name
    if address["subdomain"] == f".{subdomain}":
        return None
    before, after = address.string[: address.end("pod")], (address["rest"] or "") + (address["port"] or "")
    # In `pod.namespace.svc` the subdomain is missing rather than wrong.
    kept = address["subdomain"] if after.startswith(".svc") else ""
    message = f"this host name will not resolve; follow the pod's name with the subdomain {quote(subdomain)}"
    return message, f"{before}.{subdomain}{kept}{after}"
