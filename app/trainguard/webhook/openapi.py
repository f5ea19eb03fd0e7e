"""How /openapi.json describes a review. These models only describe: reviews.py reads and answers.py writes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from trainguard.webhook.body import MAX_BODY_BYTES, PATIENCE_SECONDS


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class GroupVersionKind(_Model):
    group: str = ""
    version: str = ""
    kind: str = ""


class GroupVersionResource(_Model):
    group: str = ""
    version: str = ""
    resource: str = ""


class UserInfo(_Model):
    username: str | None = None


class AdmissionRequest(_Model):
    """The fields that Trainguard reads. It ignores the others."""

    uid: str = Field(min_length=1, max_length=256, description="Copied into the response.")
    kind: GroupVersionKind | None = Field(None, description="Without it, the object's own apiVersion and kind count.")
    resource: GroupVersionResource | None = None
    sub_resource: str | None = Field(None, description="Only `scale` is judged.")
    namespace: str | None = None
    operation: Literal["CREATE", "UPDATE", "DELETE", "CONNECT"] | None = "CREATE"
    user_info: UserInfo | None = None
    dry_run: bool | None = False
    object: dict[str, Any] | None = Field(None, description="A training job, TrainJob, runtime, JobSet or Scale.")
    old_object: dict[str, Any] | None = Field(None, description="The stored object, in an update.")


class StatusCause(_Model):
    reason: str
    field: str
    message: str


class StatusDetails(_Model):
    group: str
    kind: str
    name: str
    causes: list[StatusCause]


class Status(_Model):
    status: Literal["Failure"]
    code: int
    reason: str | None = None
    message: str = Field(description="One line for each fault.")
    details: StatusDetails | None = None


class AdmissionResponse(_Model):
    uid: str
    allowed: bool
    status: Status | None = Field(None, description="Why it is denied: 422 for a create, and 403 for an update.")
    warnings: list[str] | None = None
    patch_type: Literal["JSONPatch"] | None = None
    patch: str | None = Field(None, description="A JSON Patch, in base64.")
    audit_annotations: dict[str, str] | None = None


class AdmissionReview(_Model):
    """It is sent with a request, and comes back with a response."""

    api_version: Literal["admission.k8s.io/v1", "admission.k8s.io/v1beta1"] = "admission.k8s.io/v1"
    kind: Literal["AdmissionReview"] = "AdmissionReview"
    request: AdmissionRequest | None = None
    response: AdmissionResponse | None = None


def _example(chiefs: int) -> dict[str, Any]:
    template = {"spec": {"containers": [{"name": "tensorflow", "image": "registry.example/mnist:1"}]}}
    roles = {"Chief": {"replicas": chiefs, "template": template}, "Worker": {"replicas": 2, "template": template}}
    job = {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": {"name": "mnist"}}
    request = {"uid": "1", "operation": "CREATE", "object": job | {"spec": {"tfReplicaSpecs": roles}}}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def _review_route(example: dict[str, Any]) -> dict[str, Any]:
    content = {"schema": {"$ref": f"#/components/schemas/{AdmissionReview.__name__}"}, "example": example}
    return {
        "responses": {
            200: {"model": AdmissionReview, "description": "The answer, whether it allows or denies."},
            400: {"model": Status, "description": "The body is no AdmissionReview."},
            408: {"model": Status, "description": f"The body did not arrive within {PATIENCE_SECONDS} seconds."},
            413: {"model": Status, "description": f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB."},
        },
        # Declared here, since FastAPI would decode the whole of a body that is declared as a parameter.
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": content}}},
    }


# The first has a role to remove, and the second a fault to deny.
MUTATE = _review_route(_example(chiefs=0))
VALIDATE = _review_route(_example(chiefs=2))
