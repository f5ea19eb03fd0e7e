"""Credentials that are written into a job. No message quotes one."""

from collections.abc import Iterator, Sequence

from trainguard.edits import FieldPath
from trainguard.findings import Problem, at
from trainguard.kube.pods import EnvVar
from trainguard.kube.secrets import labelled, may_hold_secret, secret_in
from trainguard.resources.kinds import JOBS, JOBSET, RUNTIMES, TRAIN_JOB
from trainguard.resources.replicas import Replicated
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import WARN, rule
from trainguard.text import quote

SECRET_IN_MANIFEST = "secret-in-manifest"
_ADVICE = "which all who can read this object or its pods can see; take it from a Secret"


@rule(SECRET_IN_MANIFEST, WARN, *JOBS, JOBSET, *RUNTIMES, TRAIN_JOB)
def secret_in_manifest(subject: Replicated | TrainJob) -> Iterator[Problem]:
    """A variable, command or address holds a token, a key or a password.

    Whoever can read the object or its pods can read it, and so can whoever reads the file. It is known by its format,
    by the name of its variable or flag, or by its place in a URL. The message never quotes it.

    Fix: Replace the credential, put the new one in a Secret, and use `valueFrom.secretKeyRef` and `$(NAME)`.
    """
    if isinstance(subject, TrainJob):
        yield from _in_trainjob(subject)
        return
    clean = None
    for pods in subject.templates:
        for container in pods.containers:
            if container == clean:
                continue
            if found := _in_container(container.env, container.command, container.args):
                yield from (Problem(pods.container_at(container, *path), message) for path, message in found)
            else:
                clean = container


def _in_trainjob(job: TrainJob) -> Iterator[Problem]:
    trainer = job.trainer
    for path, message in _in_container(trainer.env, trainer.command or (), trainer.args or ()):
        yield Problem(at("spec", "trainer", *path), message)
    for field in ("dataset", "model"):
        if source := getattr(job.spec.initializer, field):
            found = _in_container(source.env)
            if kind := secret_in(source.storage_uri):
                found.append((("storageUri",), f"holds {kind}, {_ADVICE}"))
            yield from (Problem(at("spec", "initializer", field, *path), message) for path, message in found)
    for patch in job.patches:
        for container in patch.pod.containers + patch.pod.init_containers:
            yield from (Problem(at(*patch.path), message) for _, message in _in_container(container.env))


def _in_container(
    env: Sequence[EnvVar], command: Sequence[str] = (), args: Sequence[str] = ()
) -> list[tuple[FieldPath, str]]:
    """The places are beside the secret, since reports show the line of a finding."""
    found: list[tuple[FieldPath, str]] = []
    if not may_hold_secret(" ".join([*command, *args, *[f"{entry.name} {entry.value}" for entry in env]])):
        return found
    for i, entry in enumerate(env):
        if kind := secret_in(entry.value, entry.name):
            # A mistyped entry may have the secret in its name.
            name = "a variable" if "=" in entry.name or secret_in(entry.name) else quote(entry.name)
            found.append((("env", i, "name"), f"{name} holds {kind}, {_ADVICE}"))
    for field, words in (("command", command), ("args", args)):
        if kind := next(filter(None, (secret_in(word, label) for label, word in labelled(words))), None):
            found.append(((field,), f"holds {kind}, {_ADVICE}"))
    return found
