"""The second stage: each job measures in a copy of the checkout, and writes its output for `store`."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from chunkmark.conformance import recording
from chunkmark.conformance.report import totals
from chunkmark.discover.discovery import Settings
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.history.run import Observer, Run, RunRequest
from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock
from chunkmark.model.network import DEFAULT_NETWORK, Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import SIZES, Workload, workloads_of
from chunkmark.nightly import comparing, counting, discovering, groups
from chunkmark.nightly import plan as planning
from chunkmark.nightly.discovering import StackPair
from chunkmark.nightly.outputs import ComparisonOutput, DiscoveryOutput, NightFolder, NightlyPlan, one_line
from chunkmark.render.markdown import code
from chunkmark.results import discoveries, nightly_curves, records, sidecar
from chunkmark.results.nightly_curves import CurvePoint, NightlyCurves
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue, machine
from chunkmark.runner.context import RunContext, run_context
from chunkmark.runner.tasks import Selection, Task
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
    probes: int = Settings.probes

    def run(self, job: str) -> str:
        """Run one job, and return a summary in Markdown."""
        catalogued = planning.workloads(self.checkout)
        with self._copy() as workspace:
            if job == planning.CONFORM:
                return self._conform(workspace)
            if job == planning.COUNTS:
                return self._counts(workspace, planning.counted(catalogued))
            if job in planning.DISCOVER:
                return self._discover(workspace, job)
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
        request = RunRequest(locks, workloads, nightly_curves.MACHINE, DEFAULT_NETWORK, counts=())
        run = Run(workspace, request, self.progress)
        run.run()
        points = []
        for lock in locks:
            unbuilt = run.unbuilt.get(lock.identity)
            for workload in workloads:
                outcome = (
                    Outcome("failed", message=one_line(unbuilt)) if unbuilt else run.outcome(lock, workload)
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

    def _ends(self, stacks: Stacks, job: str) -> tuple[Lock, Lock]:
        """The baseline, and either main installed into it or today's releases."""
        baseline = stacks.snapshot(self.plan.baseline)
        if planning.MAIN not in job.split("-"):
            return baseline, stacks.snapshot(self.plan.day)
        repository = stacks.repository(self.repository)
        commit = repository.hash(self.branch)
        head = stacks.get(f"{baseline.name}+git:{self.repository}@{commit[:12]}")
        comparing.refuse_stale(head, repository.date(commit), baseline)
        return baseline, head

    def _follows(self, stacks: Stacks, culprits: Sequence[PackageChange]) -> str | None:
        commit = next((culprit.after for culprit in culprits if culprit.is_commit), None)
        tag = commit and stacks.repository(self.repository).last_release(commit)
        return re.sub(r"^\D+", "", tag) if tag else None

    def _changes(self, workspace: Workspace, job: str, workloads: Sequence[Workload]) -> str:
        stacks = Stacks(Snapshots(workspace), self.progress.say)
        ends = self._ends(stacks, job)
        if not ends[0].differences(ends[1]):
            self.night.put(job, ComparisonOutput(findings=[], unblamed=[]))
            return f"Nothing has been released since {ends[0].name}."
        with run_context(workspace, stacks, DEFAULT_NETWORK, self.progress.step) as context:
            for lock in ends:
                context.python(lock)  # a failed install is reported once, not for each workload
            tasks, follows = _tasks(context, workloads, ends), partial(self._follows, stacks)
            return comparing.run(context, ends, tasks, follows, partial(self.night.put, job))

    def _discover(self, workspace: Workspace, job: str) -> str:
        stacks = Stacks(Snapshots(workspace), self.progress.say)
        if job == planning.DISCOVER_RECORD:
            baseline, recorded = stacks.snapshot(self.plan.baseline), discoveries.read(self.checkout.results)
            due = discovering.for_the_record(
                baseline, planning.locks(workspace, self.plan.day), self.plan.day
            )
            pairs = [pair for pair in due if not discovering.is_recorded(pair.after, recorded)]
        else:
            before, after = self._ends(stacks, job)
            pairs = [StackPair(before.name, after.name)] if before.differences(after) else []
        if not pairs:
            self.night.put(job, DiscoveryOutput())
            return "No release is new."
        with run_context(workspace, stacks, Network(latency_ms=0), self.progress.step) as context:
            follows = partial(self._follows, stacks)
            return discovering.run(context, pairs, self.probes, follows, partial(self.night.put, job))

    def _counts(self, workspace: Workspace, workloads: Sequence[Workload]) -> str:
        stacks, day = Stacks(Snapshots(workspace), self.progress.say), self.plan.day
        locks = [*planning.locks(workspace, day), *nightly_curves.releases(self.checkout)[-1:]]
        files = nightly_curves.counts_files(self.checkout)
        with run_context(workspace, stacks, DEFAULT_NETWORK, self.progress.step) as context:
            return counting.run(
                context,
                locks,
                day,
                _tasks(context, workloads, []),
                lambda lock, workload: files(lock).of(workload),
                partial(self.night.put, planning.COUNTS),
            )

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


def _tasks(context: RunContext, workloads: Sequence[Workload], locks: Sequence[Lock]) -> list[Task]:
    tasks = []
    for size in SIZES:
        if patterns := [re.escape(w.label).join("^$") for w in workloads if w.size == size]:
            tasks += context.tasks(Selection(catalogue.compile_patterns(patterns), size), locks)
    return tasks
