"""What `check` decides: the verdict on each object in some files, and what `--fix` makes of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from trainguard.engine import Admission, admitting
from trainguard.files.discovery import find_files
from trainguard.files.manifests import InputRuntimes, Inputs, Manifest, read_files
from trainguard.files.objects import is_in_workflow
from trainguard.files.placeholders import VARIABLE, VARIABLE_OR_EXPRESSION, Unknowns, admit_with_unknowns
from trainguard.files.sources import STANDARD_INPUT, FileError, Position
from trainguard.findings import Finding, Severity
from trainguard.policy import Policy
from trainguard.queries.base import Answers, Get, Query, run
from trainguard.resources.kinds import CLUSTER_TRAINING_RUNTIME, RUNTIMES, TRAIN_JOB
from trainguard.resources.references import Reference, Unread
from trainguard.text import listing

# Yields the items, and may show how far it has come under the label.
Through = Callable[[str, Sequence[Any]], Iterable[Any]]

# About the text and not the object, so no rule can tell it.
DUPLICATE_KEY = "duplicate-key"
# What a job may need from the cluster, and the same inputs may create.
_COMPANION_KINDS = ("PersistentVolumeClaim", "LocalQueue", "ConfigMap", "Secret", "SealedSecret", "ExternalSecret")
# The ClusterTrainingRuntimes in the manifests of Trainer 2.0 to 2.3.
_SHIPPED_RUNTIMES = {
    *(f"{framework}-distributed" for framework in ("deepspeed", "jax", "mlx", "mpi", "torch", "xgboost")),
    *(f"torchtune-{model}" for model in ("llama3.2-1b", "llama3.2-3b", "qwen2.5-1.5b")),
    "torch-distributed-with-cache",
}
_SET_TWICE = "is set twice; kubectl takes the last, and kustomize refuses the file; keep one"
_NOT_GIVEN = Unread("it is not among the inputs; add its file, or give --kubeconfig")
_NOT_RENDERED = Unread("its name or namespace is a placeholder")


class Cluster(Protocol):
    # The context's.
    namespace: str

    def expect(self, kind: str, namespace: str, name: str) -> None: ...

    def ask(self, queries: Sequence[Query[Any]]) -> Answers: ...


class Checker:
    def __init__(self, policy: Policy, cluster: Cluster | None, namespace: str) -> None:
        self.runtimes = InputRuntimes(())
        self.cluster, self.namespace = cluster, namespace or (cluster.namespace if cluster else "")
        self._policy = policy
        # For the notes: namespaces whose labels are unknown, and Trainer's own runtimes that were not at hand.
        self._unlabelled: set[str] = set()
        self._shipped: set[str] = set()

    def notes(self) -> Iterator[str]:
        """About the whole run."""
        if self._unlabelled:
            subject = f"the policy in {listing(sorted(self._unlabelled)) if all(self._unlabelled) else 'a namespace'}"
            if self.cluster:
                yield f"{subject} depends on labels that could not be read, so the mildest that may apply was used"
            else:
                yield f"{subject} depends on its labels, so the top level was used; give --kubeconfig or --context"
        if self._shipped:
            names = listing(sorted(self._shipped))
            yield f"TrainJobs were not checked against Trainer's own {names}; add each one's file, or give --kubeconfig"

    def admit(self, manifest: Manifest, old: dict[str, Any] | None = None) -> Admission:
        """As the file has it."""
        return self._admit(manifest, manifest.value, None, old)

    def check(self, manifest: Manifest) -> Admission:
        """With its placeholders, and those of its runtime, taken as unknown."""
        admission = self.admit(manifest)
        reference = admission.runtime_ref
        runtime = self.runtimes.find(manifest, reference) if reference else None
        own, others = _unknowns(manifest), _unknowns(runtime) if runtime else None
        if own.texts or (others and others.texts):
            admission = admit_with_unknowns(partial(self._admit, manifest), admission, own, others)
        verdict = admission.verdict
        unchecked = next((finding for finding in verdict.findings if finding.rule == "runtime-unchecked"), None)
        if unchecked and reference and not runtime and self._is_shipped(manifest, reference):
            verdict.findings.remove(unchecked)
            self._shipped.add(reference.name)
        duplicates = manifest.document.duplicates(manifest.path)
        verdict.findings += [Finding(DUPLICATE_KEY, Severity.WARN, path, _SET_TWICE) for path in duplicates]
        return admission

    def _admit(
        self,
        manifest: Manifest,
        value: dict[str, Any],
        runtime_value: dict[str, Any] | None,
        old: dict[str, Any] | None = None,
    ) -> Admission:
        namespace = (manifest.namespace or self.namespace) if manifest.kind.namespaced else ""
        cluster = None if VARIABLE_OR_EXPRESSION.search(namespace) else self.cluster

        def from_inputs(query: Query[Any]) -> object:
            if not isinstance(query, Get) or query.kind not in RUNTIMES:
                return None
            reference = Reference(query.kind, query.namespace, query.name)
            if found := self.runtimes.find(manifest, reference):
                return msgspec.json.encode(runtime_value or found.value)
            if self.cluster is None:
                return self._why_not_found(manifest, reference)
            return None if cluster and not VARIABLE_OR_EXPRESSION.search(query.name) else _NOT_RENDERED

        def answer(queries: Sequence[Query[Any]]) -> Answers:
            answers = {query: found for query in queries if (found := from_inputs(query))}
            rest = [query for query in queries if query not in answers]
            return {**answers, **(cluster.ask(rest) if cluster and rest else {})}

        steps = admitting(manifest.kind, value, self._policy, bool(cluster), old, namespace, as_written=True)
        admission = run(steps, answer)
        if admission.verdict.is_undecided or (self.cluster is None and self._policy.needs_labels(namespace)):
            self._unlabelled.add(namespace)
        return admission

    def _why_not_found(self, job: Manifest, reference: Reference) -> Unread:
        other = next(kind for kind in RUNTIMES if kind is not reference.kind)
        if self.runtimes.find(job, reference._replace(kind=other)):
            return Unread(f"it means a {reference.kind.name}, and the inputs have a {other.name}; set that as its kind")
        return _NOT_GIVEN

    def _is_shipped(self, job: Manifest, reference: Reference) -> bool:
        is_known = reference.kind is CLUSTER_TRAINING_RUNTIME and reference.name in _SHIPPED_RUNTIMES
        return is_known and self.cluster is None and self._why_not_found(job, reference) is _NOT_GIVEN


def _unknowns(manifest: Manifest) -> Unknowns:
    pattern = VARIABLE_OR_EXPRESSION if is_in_workflow(manifest.path) else VARIABLE
    return Unknowns(manifest.kind, manifest.value, pattern)


class Checked(NamedTuple):
    manifest: Manifest
    admission: Admission
    # Each finding whose fix was made, or is in the patch.
    fixed: Sequence[Finding] = ()

    def placed_findings(self) -> list[tuple[Position, Finding]]:
        placed = [(self.manifest.locate(finding.path), finding) for finding in self.admission.verdict.findings]
        return sorted(placed, key=lambda pair: pair[0])


@dataclass
class Options:
    fix: bool = False
    diff: bool = False
    unsafe_fixes: bool = False
    exclude: Sequence[str] = ()
    strict: bool = False
    changed: bool = False


@dataclass
class Report:
    """What `check` has to tell, whatever the form."""

    options: Options
    inputs: Inputs
    results: list[Checked]
    # The findings that have a fix which was not made.
    unfixed: list[Finding] = field(default_factory=list)
    # A patch, or the fixed text of standard input. If there is one, it takes standard output.
    product: bytes | None = None

    def skipped_quietly(self) -> Iterator[tuple[str, str]]:
        """Without those that are told as errors."""
        told = {(error.file, error.message) for error in self.inputs.errors}
        return (skipped for skipped in self.inputs.skipped if skipped not in told)


def check_files(paths: Sequence[Path], options: Options, checker: Checker, through: Through) -> Report:
    files = find_files(paths, options.exclude, are_named=not options.changed)
    inputs = read_files(through("Reading files", files), _COMPANION_KINDS if checker.cluster else ())
    for kind, namespace, name in inputs.companions:
        if checker.cluster:
            checker.cluster.expect(kind, namespace or checker.namespace, name)
    unchanged = _other_runtimes(inputs.manifests, options.exclude) if options.changed else []

    def checker_for(manifests: Sequence[Manifest]) -> Callable[[Manifest], Admission]:
        checker.runtimes = InputRuntimes(manifests, unchanged)
        return checker.check

    check = checker_for(inputs.manifests)
    report = Report(options, inputs, [Checked(m, check(m)) for m in through("Checking objects", inputs.manifests)])
    left = _fix(report, checker_for, through) if options.fix or options.diff else report.results
    report.unfixed = [finding for checked in left for finding in checked.admission.verdict.findings if finding.fix]
    return report


def _other_runtimes(manifests: Sequence[Manifest], exclude: Sequence[str]) -> list[Manifest]:
    """Those in the files below the working folder that were not given. What is wrong with these is not told."""
    if not any(manifest.kind is TRAIN_JOB for manifest in manifests):
        return []
    given = {path.resolve() for path in {manifest.source.path for manifest in manifests}}
    others = read_files(file for file in find_files([Path()], exclude) if file.path.resolve() not in given)
    return [manifest for manifest in others.manifests if manifest.kind in RUNTIMES]


def _fix(
    report: Report, checker_for: Callable[[Sequence[Manifest]], Callable[[Manifest], Admission]], through: Through
) -> list[Checked]:
    """Returns the objects as the fixes leave them. With `--fix`, the report then tells of those."""
    from trainguard.files.fixer.planner import Fixer
    from trainguard.files.fixer.saving import diff, is_writable, save

    options, inputs = report.options, report.inputs
    checked = [(manifest, admission) for manifest, admission, _ in report.results]
    fixable = [
        m for m, admission in checked if any(f.is_fixable(options.unsafe_fixes) for f in admission.verdict.findings)
    ]
    read_only = [manifest for manifest in fixable if options.fix and not is_writable(manifest.source.path)]
    for file in dict.fromkeys(manifest.file for manifest in read_only):
        inputs.errors.append(FileError(file, "is read-only, so it was not fixed"))
    fixer = Fixer(checker_for, options.unsafe_fixes, partial(through, "Fixing files"))
    revisions = fixer.revise(checked, set(read_only))
    changed = {revision.original.source: revision.manifest.source for revision in revisions if revision.fixed}
    left = [Checked(revision.manifest, revision.admission, revision.fixed) for revision in revisions]

    if options.diff:
        report.product = b"".join(diff(old, new) for old, new in changed.items())
        report.results = [old._replace(fixed=new.fixed) for old, new in zip(report.results, left, strict=True)]
        return left
    report.product, unsaved = inputs.piped, set()
    for old, new in through("Writing files", list(changed.items())):
        try:
            if old.path == STANDARD_INPUT:
                report.product = new.data
            else:
                save(old, new)
        except FileError as error:
            inputs.errors.append(error)
            unsaved.add(old)
    pairs = zip(report.results, left, strict=True)
    report.results = [old if old.manifest.source in unsaved else new for old, new in pairs]
    return report.results
