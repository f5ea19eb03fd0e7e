"""The AdmissionReview, whose docstrings and descriptions go into /openapi.json, and reading one.

Only `uid` and `object` are needed, so that one can be typed by hand.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from trainguard.kube.decoding import decode_untyped, wrong_type
from trainguard.kube.views import View
from trainguard.resources.kinds import KINDS, JobKind, find_kind, jobs_where
from trainguard.resources.submissions import Submission, read_scale, read_submission, without_kind
from trainguard.text import printable, shorten
from trainguard.webhook.body import BadRequestError

_NULL = msgspec.Raw(b"null")
_SCALABLE: dict[tuple[str, str], JobKind] = {
    (kind.api_version, kind.plural): kind for kind in jobs_where(lambda kind: kind.has_scale)
}
ApiVersion = Literal["admission.k8s.io/v1", "admission.k8s.io/v1beta1"]
_Object = Annotated[msgspec.Raw, Meta(extra_json_schema={"type": ["object", "null"]})]


def _null() -> msgspec.Raw:
    """A default that msgspec leaves out of the schema, where it could not write it."""
    return _NULL


class Target(View, frozen=True):
    """A kind, or a resource."""

    group: str = ""
    version: str = ""
    kind: str = ""
    resource: str = ""


class UserInfo(View, frozen=True):
    username: str | None = None


class AdmissionRequest(View, frozen=True):
    """The fields that Trainguard reads. `oldObject` is the stored object, in an update."""

    uid: Annotated[str, Meta(min_length=1, max_length=256, description="Copied into the response.")]
    kind: Annotated[Target | str | None, Meta(description="Without it, the object's own kind counts.")] = None
    resource: Target | None = None
    sub_resource: Annotated[str | None, Meta(description="Only `scale` is judged.")] = None
    namespace: str | None = None
    operation: Literal["CREATE", "UPDATE", "DELETE", "CONNECT", ""] | None = None
    user_info: UserInfo | None = None
    dry_run: bool | None = None
    # Left as text until the kind says which fields matter.
    object: _Object = msgspec.field(default_factory=_null)
    old_object: _Object = msgspec.field(default_factory=_null)


class StatusCause(View, frozen=True):
    reason: str
    field: str
    message: str


class StatusDetails(View, frozen=True):
    group: str
    kind: str
    name: str
    causes: list[StatusCause]


class Status(View, frozen=True, omit_defaults=False):
    """Why an object is denied, 422 for a create and 403 for an update, or why there is no answer."""

    code: int
    message: Annotated[str, Meta(description="One line for each fault.")]
    reason: str | UnsetType = UNSET
    details: StatusDetails | UnsetType = UNSET
    api_version: Literal["v1"] | UnsetType = UNSET
    kind: Literal["Status"] | UnsetType = UNSET
    status: Literal["Failure"] = "Failure"


class AdmissionResponse(msgspec.Struct, rename="camel", omit_defaults=True):
    uid: str
    allowed: bool
    status: Status | None = None
    warnings: list[str] = []
    patch_type: Literal["JSONPatch"] | None = None
    patch: Annotated[bytes, Meta(description="A JSON Patch.")] = b""
    audit_annotations: dict[str, str] = {}


class AdmissionReview(View, frozen=True, omit_defaults=False):
    """It is sent with a request, and comes back with a response."""

    api_version: ApiVersion = "admission.k8s.io/v1"
    kind: Literal["AdmissionReview"] = "AdmissionReview"
    request: AdmissionRequest | UnsetType = UNSET
    response: AdmissionResponse | UnsetType | None = UNSET


class _TypeMeta(View, frozen=True):
    api_version: msgspec.Raw = _NULL
    kind: msgspec.Raw = _NULL


class Review(msgspec.Struct, frozen=True):
    api_version: ApiVersion
    uid: str
    is_update: bool
    # None for whatever Trainguard has no view on.
    submission: Submission | None
    user: str = ""
    is_dry_run: bool = False


_decode_envelope = msgspec.json.Decoder(AdmissionReview).decode


def read_review(body: bytes) -> Review:
    try:
        envelope = _decode_envelope(body.decode().removeprefix("\ufeff"))
        if (request := envelope.request) is UNSET:
            raise msgspec.ValidationError("Object missing required field `request`")
        is_update, user = request.operation == "UPDATE", (request.user_info and request.user_info.username) or ""
        return Review(envelope.api_version, request.uid, is_update, _submission(request), user, bool(request.dry_run))
    except msgspec.ValidationError as error:
        cause = f"{printable(shorten(str(error), 200))}; `trainguard review FILE` wraps a manifest in one"
        raise BadRequestError(f"the body is not an AdmissionReview: {cause}") from None
    except msgspec.DecodeError as error:
        raise BadRequestError(f"the body is not a JSON AdmissionReview: {error}") from None
    except UnicodeError:
        raise BadRequestError("the body is not valid UTF-8") from None
    except RecursionError:
        raise BadRequestError("the body is nested too deeply; keep it within 900 levels") from None


def _submission(request: AdmissionRequest) -> Submission | None:
    if request.operation in ("DELETE", "CONNECT"):
        return None
    namespace = request.namespace or ""
    old = request.old_object if request.operation == "UPDATE" and request.old_object != _NULL else None
    if request.sub_resource:
        resource = request.resource or Target()
        parent = _SCALABLE.get((f"{resource.group}/{resource.version}", resource.resource))
        return (
            read_scale(parent, request.object, old, namespace) if parent and request.sub_resource == "scale" else None
        )
    if isinstance(request.kind, Target) and request.kind.version and request.kind.kind:
        kind = find_kind(f"{request.kind.group}/{request.kind.version}", request.kind.kind)
        return read_submission(kind, request.object, old, namespace) if kind else None
    return _by_own_kind(request.object, old, namespace)


def _by_own_kind(source: msgspec.Raw, old: msgspec.Raw | None, namespace: str) -> Submission | None:
    if not isinstance(outline := _outline(source), dict):
        return without_kind("object", wrong_type(outline, "an object"), namespace)
    header = msgspec.json.decode(source, type=_TypeMeta)
    api_version, name = _outline(header.api_version), _outline(header.kind)
    if not isinstance(name, str):
        return without_kind("kind", wrong_type(name, "a string"), namespace)
    if not isinstance(api_version, str) and any(kind.name == name for kind in KINDS):
        return without_kind("apiVersion", wrong_type(api_version, "a string"), namespace)
    kind = find_kind(api_version, name)
    return read_submission(kind, source, old, namespace) if kind else None


def _outline(source: msgspec.Raw) -> Any:
    """A scalar's value, or an empty list or object in place of one that may be huge."""
    first = bytes(memoryview(source)[:1])
    return [] if first == b"[" else {} if first == b"{" else decode_untyped(source)
