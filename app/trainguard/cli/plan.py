from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from trainguard.check import Checker
from trainguard.cli import common
from trainguard.cli.check import printing
from trainguard.cli.common import PATH, Exit, fail
from trainguard.engine import Admission, admit
from trainguard.files.manifests import InputRuntimes, Manifest
from trainguard.findings import merged
from trainguard.plan import Plan, plan_of
from trainguard.policy import Policy
from trainguard.reports.check import admission_json
from trainguard.reports.plan import MAX_PODS, listed_pod_count, plan_json, plan_lines
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBSET, RUNTIMES, TRAIN_JOB
from trainguard.resources.replicas import Replicated
from trainguard.text import plain, quote


class _Planned(NamedTuple):
    manifest: Manifest
    admission: Admission
    # None if the job is malformed, or its runtime is not at hand.
    plan: Plan | None


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--from", "old", type=PATH, metavar="OLD", help="Show what changes from this running job.")
@common.output_option("text", "json")
@click.option("--cluster-domain", default="", help="The operator's CUSTOM_CLUSTER_DOMAIN.")
@common.config_option
@common.cluster_options
def plan(
    files: tuple[Path, ...],
    old: Path | None,
    output: str,
    cluster_domain: str,
    namespace: str,
    config: Path | None,
    kubeconfig: Path | None,
    context: str | None,
    rehearse: bool,
) -> None:
    """Show the pods, Services and variables that the controller will make of a job."""
    cluster = common.cluster_if_given(kubeconfig, context, rehearse)
    policy, manifests = common.policy_from(config, cluster), common.require_manifests(files)
    checker = Checker(policy, cluster, namespace)
    checker.runtimes = InputRuntimes(manifests)
    stored = common.require_manifests([old]) if old else None
    jobs = [manifest for manifest in manifests if manifest.kind not in RUNTIMES]
    if not jobs:
        fail("only runtimes were found; add a TrainJob that uses one")

    planned = []
    for job in jobs:
        before = _stored_version(job, stored, policy) if stored else None
        admission = checker.admit(job, before)
        planned.append(_Planned(job, admission, _plan_of(admission, cluster_domain)))
    with printing(checker):
        (_print_json if output == "json" else _print_text)(planned)

    common.require_no_failures(entry.admission for entry in planned)
    if not all(entry.admission.allowed for entry in planned):
        raise SystemExit(Exit.DENIED)
    if unplanned := [entry.manifest.name for entry in planned if entry.plan is None]:
        fail(
            f"{quote(unplanned[0])} cannot be planned without its runtime; add the runtime's file, or give --kubeconfig"
        )


def _stored_version(job: Manifest, stored: Sequence[Manifest], policy: Policy) -> dict[str, Any]:
    if job.kind in (TRAIN_JOB, JOBSET):
        fail(f"--from applies only to jobs with roles, and not to a {job.kind.name}")
    for old in stored:
        if (old.kind, old.name) == (job.kind, job.name):
            return admit(old.kind, old.value, policy).stored
    fail(f"--from has no {job.kind.name} named {quote(job.name)}")


def _plan_of(admission: Admission, cluster_domain: str) -> Plan | None:
    outcome, old = admission.outcome(), admission.submission.old
    if not isinstance(outcome, Replicated):
        return None
    return plan_of(outcome, cluster_domain, old if isinstance(old, Job) else None)


def _print_json(planned: Sequence[_Planned]) -> None:
    jobs = []
    for manifest, admission, job_plan in planned:
        if job_plan and (count := listed_pod_count(job_plan)) > MAX_PODS:
            fail(f"{quote(manifest.name)} has {count:,} pods, and JSON lists at most {MAX_PODS:,}; use --output text")
        unknown: dict[str, Any] = {"distributed": None, "termination": None}
        unknown |= {"launches": [], "services": [], "roles": [], "pods": []}
        jobs.append(admission_json(admission, manifest.name) | (plan_json(job_plan) if job_plan else unknown))
    common.print_json({"jobs": jobs})


def _print_text(planned: Sequence[_Planned]) -> None:
    for position, (manifest, admission, job_plan) in enumerate(planned):
        lines = list(plan_lines(job_plan)) if job_plan else ["no plan"]
        lines[0] = f"{manifest.kind.name} {plain(manifest.name)}: {lines[0]}"
        findings = [f"Denied:   {f}" for f in merged(admission.verdict.denials)]
        findings += [f"Warning:  {f}" for f in merged(admission.verdict.warnings)]
        click.echo("\n".join([*([""] if position else []), lines[0], *findings, *lines[1:]]))
