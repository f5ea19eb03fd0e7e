"""Reading the API server's answer to a dry run. Status codes do not say who refused; the start of the message does."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy

from trainguard.client.api import ClusterError, Response, Status, entries
from trainguard.edits import FieldPath, value_at
from trainguard.kube.pods import Raw
from trainguard.queries.dry_run import Refusal, RejectedBy, StatusCause
from trainguard.text import quote

_FORBIDDEN = re.compile(r'pods "[^"]*" is forbidden: ')
_NO_RIGHT = "pods is forbidden: User "
_WEBHOOK_DOWN = re.compile(r'Internal error occurred: failed calling webhook "([^"]*)"')
# A webhook may answer anything, even in the words of Pod validation, so it is tried first. `said` is cut off.
_STARTS = {
    RejectedBy.WEBHOOK: r'(?P<said>admission webhook "(?P<name>[^"]*)" denied the request:? ?)',
    RejectedBy.POLICY: (
        r"(?P<said>ValidatingAdmissionPolicy '(?P<name>[^']*)'( with binding '[^']*')? denied request: )"
    ),
    RejectedBy.VALIDATION: r'(?P<said>Pod "[^"]*" is invalid: )',
    RejectedBy.DECODING: r'(?P<said>Pod in version "v1" cannot be handled as a Pod: )',
    RejectedBy.SERVICE_ACCOUNT: r"error looking up service account [^/]*/(?P<name>.*?): serviceaccount .* not found",
    RejectedBy.PRIORITY_CLASS: r"no PriorityClass with name (?P<name>.*) was found"
    r"|the (integer|string) value of (priority|PreemptionPolicy) ",
    RejectedBy.RUNTIME_CLASS: r'pod rejected: RuntimeClass "(?P<name>.*)" not found'
    r"|conflict: runtimeClass\.|pod rejected: Pod('s)? Overhead ",
    RejectedBy.LIMIT_RANGE: r"\[?((maximum|minimum) \S+ usage|\S+ max limit to request ratio) per (Container|Pod) is ",
    RejectedBy.POD_SECURITY: r'(?P<said>violates PodSecurity "(?P<name>[^"]*)": )',
    RejectedBy.QUOTA_NEEDS_VALUES: r"(?P<said>failed quota: (?P<name>\S+): )must specify ",
    RejectedBy.QUOTA_EXCEEDED: r"(?P<said>exceeded quota: (?P<name>\S+), )",
}
# These pass by themselves, and say nothing of the job.
_TRANSIENT = re.compile(
    "status unknown for quota: |unable to create new content in namespace |not yet ready to handle request"
    "|unable to CREATE .* at this time because "
)
_FIELD = re.compile(r"((?:spec|metadata)(?:\.\w+|\[[^\]]*\])+): (.*)", re.DOTALL)
_FIELD_PART = re.compile(r"\[([0-9]{1,9})\]|\[([^\]]*)\]|(\w+)")
_MAX_CAUSES = 100
_LISTS = ("containers", "initContainers")
_MARK = re.compile(r'"trainguard-(containers|initContainers)-([0-9]+)"')

# The API server counts containers after webhooks have injected theirs. From that place to the one in the pod sent.
Positions = Mapping[FieldPath, FieldPath]


def lacks_right(response: Response) -> bool:
    status = response.refusal()
    return response.status == 403 and status is not None and status.message.startswith(_NO_RIGHT)


def refusal_in(response: Response) -> Refusal | None:
    """None if it has nothing to do with the pod. Raises ClusterError if the API server could not be asked."""
    status = response.refusal()
    if status is None or lacks_right(response):
        raise response.error()
    prefix = _FORBIDDEN.match(status.message)
    message = status.message[prefix.end() :] if prefix else status.message
    for refuser, start in _STARTS.items():
        if match := re.match(start, message):
            groups = match.groupdict("")
            causes = _causes(status) if refuser is RejectedBy.VALIDATION else ()
            return Refusal(refuser, message.removeprefix(groups.get("said", "")), groups.get("name", ""), causes)
    if _TRANSIENT.match(message):
        return None
    if down := _WEBHOOK_DOWN.match(message):
        # The rest of the message is its address.
        raise ClusterError(f"the API server could not call the Pod webhook {quote(down[1])}", response.status)
    if response.status in (401, 404):
        raise response.error()
    if response.status not in (400, 403, 422):
        # The text of an internal error may quote the pod, so it must stay out of the log.
        raise ClusterError(f"the API server answered {response.status}", response.status)
    return Refusal(RejectedBy.UNKNOWN, message)


def warnings_in(response: Response) -> tuple[StatusCause, ...]:
    return tuple(map(_warning, response.warnings[:_MAX_CAUSES]))


def _causes(status: Status) -> tuple[StatusCause, ...]:
    causes = entries((status.details or {}).get("causes"))[:_MAX_CAUSES]
    return tuple(StatusCause(_path(str(cause.get("field", ""))), str(cause.get("message", ""))) for cause in causes)


def _warning(warning: str) -> StatusCause:
    match = _FIELD.fullmatch(warning)
    return StatusCause(_path(match[1]), match[2]) if match else StatusCause((), warning)


def _path(field: str) -> FieldPath:
    return tuple(int(index) if index else key or name for index, key, name in _FIELD_PART.findall(field))


def is_about_a_container(cause: StatusCause) -> bool:
    return len(cause.path) > 2 and cause.path[0] == "spec" and cause.path[1] in _LISTS


def positions_by_name(sent: Raw, stored: Raw) -> Positions:
    own = {str(container.get("name")): path for path, container in _containers(sent)}
    return {path: own[name] for path, container in _containers(stored) if (name := container.get("name")) in own}


def marked(pod: Raw) -> Raw:
    """A refusal does not return the pod. This copy has a fault in each container, whose value says which it is."""
    copy = deepcopy(pod)
    for (_, field, position), container in _containers(copy):
        container["terminationMessagePolicy"] = f"trainguard-{field}-{position}"
    return copy


def positions_by_mark(causes: Iterable[StatusCause]) -> Positions:
    marks = ((cause.path[:3], _MARK.search(cause.text)) for cause in causes)
    return {path: ("spec", mark[1], int(mark[2])) for path, mark in marks if mark}


def as_sent(cause: StatusCause, positions: Positions) -> StatusCause:
    if not is_about_a_container(cause):
        return cause
    if not positions:
        return cause._replace(path=cause.path[:2])
    if own := positions.get(cause.path[:3]):
        return cause._replace(path=(*own, *cause.path[3:]))
    return cause._replace(is_injected=True)


def _containers(pod: Raw) -> list[tuple[FieldPath, Raw]]:
    lists = ((field, entries(value_at(pod, ("spec", field)))) for field in _LISTS)
    return [(("spec", field, i), container) for field, listed in lists for i, container in enumerate(listed)]
