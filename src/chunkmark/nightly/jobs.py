"""The second stage: each job measures in a copy of the checkout, and writes its output for `store`."""

import json
import math
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from chunkmark.compare import blame_report
from chunkmark.compare.blame import Blame
from chunkmark.compare.comparison import compare
from chunkmark.compare.result import Rules
from chunkmark.compare.sampler import LiveSampler
from chunkmark.conformance import recording
from chunkmark.conformance.report import totals
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.explain.summary import summaries
from chunkmark.history.run import Observer, Run, RunRequest
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload, workloads_of
from chunkmark.nightly import groups
from chunkmark.nightly import plan as planning
from chunkmark.nightly.outputs import (
    CheckedFinding,
    ComparisonOutput,
    NightFolder,
    NightlyPlan,
    UnblamedRegression,
)
from chunkmark.render.markdown import code
from chunkmark.results import nightly_curves, records, sidecar
from chunkmark.results.nightly_curves import CurvePoint, NightlyCurves
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue, machine
from chunkmark.runner.context import RunContext, run_context
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import cache
from chunkmark.workspace import CONFIG, Workspace


class JobObserver(Observer, Protocol):
    def step(self, text: str) -> None: ...


@dataclass(frozen=True)
class JobRunner:
    checkout: Workspace
    night: NightFolder
    plan: NightlyPlan
    repository: str  # the path or URL of zarr-python's repository
    branch: str
    progress: JobObserver

    def run(self, job: str) -> str:
        """Run one job, and return a summary in Markdown."""
        catalogued = planning.workloads(self.checkout)
        with self._copy() as workspace:
            if job == planning.CONFORM:
                return self._conform(workspace)
            if workloads := groups.split(catalogued).get(job):
                return self._curves(workspace, job, workloads)
            if compared := planning.compared(catalogued).get(job):
                return self._changes(workspace, job, compared)
        raise InputError("the catalogue has no such job: plan the night again.")

    @contextmanager
    def _copy(self) -> Iterator[Workspace]:
        """A copy of the suite with tonight's locks and no results, so that no older curve is extended."""
        suite = self.checkout.suite
        with self.checkout.measuring(self.progress.say), cache.scratch() as scratch:
            workspace = Workspace(scratch / "checkout")
            for name in ("benchmarks", "envs"):
                shutil.copytree(suite / name, workspace.root / name)
            shutil.copy(suite / CONFIG, workspace.root)
            for lock in planning.locks(self.checkout, self.plan.day, self.plan.months):
                Snapshots(workspace).keep(lock)
            yield workspace

    def _curves(self, workspace: Workspace, job: str, listed: Sequence[Workload]) -> str:
        benchmarks = catalogue.discover(workspace.benchmarks, Snapshots(workspace).fixed_python())
        ResultsFolder(workspace.results).save_benchmarks(benchmarks)
        labels = {workload.label for workload in listed}
        workloads = [workload for workload in workloads_of(benchmarks) if workload.label in labels]
        locks = planning.locks(workspace, self.plan.day)
        # The job's copy is thrown away and its output has no counts, so none are taken.
        request = RunRequest(locks, workloads, nightly_curves.MACHINE, DEFAULT_NETWORK, counts=())
        run = Run(workspace, request, self.progress)
        run.run()
        points = []
        for lock in locks:
            unbuilt = run.unbuilt.get(lock.identity)
            for workload in workloads:
                outcome = (
                    Outcome("failed", message=_line(unbuilt)) if unbuilt else run.outcome(lock, workload)
                )
                points.append(point_of(lock, workload, outcome, request.rounds_of(workload)))
        here = machine.conditions(DEFAULT_NETWORK)
        curves = NightlyCurves(
            sitting=run.name,
            cpu=here.cpu,
            cores=here.cores,
            last=locks[-1].date,
            points=points,
            network="region",
        )
        self.night.put(job, curves)
        failed = sum(point.status == "failed" for point in points)
        return f"Measured from {locks[0].name} to {locks[-1].name}; {failed} of {len(points)} results failed."

    def _changes(self, workspace: Workspace, job: str, workloads: Sequence[Workload]) -> str:
        stacks = Stacks(Snapshots(workspace), self.progress.say)
        baseline = stacks.snapshot(self.plan.baseline)
        if job.startswith(planning.MAIN):
            commit = stacks.repository(self.repository).hash(self.branch)
            newest = stacks.get(f"{baseline.name}+git:{self.repository}@{commit[:12]}")
        else:
            newest = stacks.snapshot(self.plan.day)
        if not baseline.differences(newest):
            self.night.put(job, ComparisonOutput(findings=[], unblamed=[]))
            return f"Nothing has been released since {baseline.name}."
        with run_context(workspace, stacks, DEFAULT_NETWORK, self.progress.step) as context:
            context.python(newest)  # a failed install is reported once, not for each workload
            patterns = catalogue.compile_patterns(re.escape(w.label).join("^$") for w in workloads)
            search, unblamed = Blame(context, [baseline, newest], Rules(), explainer=summaries), []
            try:
                search.run(context.tasks(Selection(patterns), [baseline, newest]))
                unblamed = _confirmed_again(context, search, (baseline, newest))
            finally:  # a job that runs out of time still hands over what it has found
                found = [self._found(stacks, finding) for finding in search.findings]
                self.night.put(job, ComparisonOutput(findings=found, unblamed=unblamed))
        return blame_report.blame_markdown(
            search.findings, search.unresolved, machine.in_words(DEFAULT_NETWORK)
        )

    def _found(self, stacks: Stacks, finding: Finding) -> CheckedFinding:
        follows = None
        for culprit in finding.culprits:
            if culprit.after and culprit.is_commit:
                tag = stacks.repository(self.repository).last_release(culprit.after)
                follows = re.sub(r"^\D+", "", tag) if tag else None
        return CheckedFinding.model_validate_json(json.dumps(finding.as_dict() | {"follows": follows}))

    def _conform(self, workspace: Workspace) -> str:
        records.take(records.folder(self.checkout), records.folder(workspace))
        try:
            done = recording.record(workspace, self.progress.step, new=True)
        finally:
            records.take(records.folder(workspace), self.night.outputs / planning.CONFORM)
        if done.problems:
            raise ChunkmarkError(f"everything is recorded except {' '.join(done.problems)}")
        lines = [f"- {part}: {code(totals(runs))}" for part, runs in done.runs.items() if runs]
        return "\n".join(lines) or "Every release is recorded already."


def point_of(lock: Lock, workload: Workload, outcome: Outcome, rounds: int) -> CurvePoint:
    """A time is rounded to four digits, since further digits are noise that git cannot compress."""
    return CurvePoint(
        stack=lock.identity,
        workload=workload.label,
        version=workload.benchmark["version"],
        status=outcome.status,
        samples=[float(f"{sample:.4g}" if workload.is_timed else sample) for sample in outcome.values()],
        number=outcome.number,
        message=outcome.message,
        rounds=rounds,
        **sidecar.cpu_fields(outcome),
        **sidecar.server_fields(outcome),
    )


def _confirmed_again(context: RunContext, search: Blame, ends: tuple[Lock, Lock]) -> list[UnblamedRegression]:
    """The regressions without a culprit that a second comparison confirms.

    A finding has already passed two comparisons. With only one, chance would open an issue every few nights.
    """
    reasons = {step.task: reason for step, reason in search.unblamed if step.verdict == "worse"}
    results = compare(
        LiveSampler(context), list(map(Side, ends)), list(reasons), Rules(questions=10, budgets=math.inf)
    )
    return [
        UnblamedRegression(
            workload=result.task.workload.label,
            after=ends[1].name,
            values=(result.estimate.before, result.estimate.after),
            reason=_line(reasons[result.task]),
        )
        for result in results
        if result.verdict == "worse" and result.estimate
    ]


def _line(reason: object) -> str:
    """A reason as one short line. It will be published, so the cache's path is removed."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f]", " ", str(reason)).replace(str(cache.root()), "<cache>").split()
    )[:600]
