"""Where a job's images may come from."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.findings import Place, Problem, at
from trainguard.resources.kube.images import is_from, repository
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.resources.workloads import Workload
from trainguard.rules.limits.subjects import LIMITED, has_limits, is_judged_with_runtime
from trainguard.rules.registry import DENY, rule
from trainguard.text import listing, quote

_Pulling = Workload | TrainJob


@rule("allowed-registries", DENY, *LIMITED, judges_updates=True, when=has_limits)
def allowed_registries(job: _Pulling, context: Context[_Pulling]) -> Iterator[Problem]:
    """An image comes from outside `limits.allowedRegistries`.

    It covers containers, init containers and image volumes. A name with no host is on `docker.io`, and one with no
    path either is in `docker.io/library`. An update is denied only for an image that the stored job does not have.

    Fix: Copy the image to an allowed registry, and use it from there.
    """
    allowed = context.policy.limits.allowed_registries
    if not allowed or is_judged_with_runtime(job, context):
        return
    stored = {image for image, _ in _images(context.old)} if context.old else set()
    for image, place in _images(job):
        if image and image not in stored and not is_from(image, allowed):
            message = f"{quote(repository(image))} is outside allowedRegistries"
            yield Problem(place, f"{message}; use an image from {listing(allowed)}")


def _images(job: _Pulling) -> Iterator[tuple[str, Place]]:
    if isinstance(job, TrainJob):
        yield job.trainer.image, at("spec", "trainer", "image")
        for patch in job.patches:
            yield from ((volume.image.reference, at(*patch.path)) for volume in patch.pod.volumes if volume.image)
        return
    for pods in job.pod_sets:
        if pods.gets_pods:
            yield from ((container.image, pods.container_at(container, "image")) for container in pods.containers)
            for position, volume in enumerate(pods.spec.volumes):
                if volume.image:
                    yield volume.image.reference, pods.spec_at("volumes", position, "image", "reference")
