"""The third stage: outputs that pass the checks are stored in the checkout. A bad one stops no other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import Lock
from chunkmark.model.workload import Workload
from chunkmark.nightly import cells, checks, discovering, groups, sections
from chunkmark.nightly import plan as planning
from chunkmark.nightly.outputs import (
    ComparisonOutput,
    CountsOutput,
    DiscoveryOutput,
    NewSnapshot,
    NightFolder,
)
from chunkmark.nightly.regressions import Regression
from chunkmark.results import counts, discoveries, findings, nightly_curves, records
from chunkmark.results.nightly_curves import NightlyCurves
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.git import GitError, git
from chunkmark.workspace import Workspace

_RESULTS = (findings.FILE_NAME, discoveries.FILE_NAME, counts.FOLDER, "conformance")
_KEPT = ("envs", *(f"results/{name}" for name in _RESULTS), nightly_curves.FOLDER)
_AUTHOR = ("-c", "user.name=Chunkmark nightly", "-c", "user.email=nightly@chunkmark.invalid")
_PUSHES = 3
_CELL_DAYS = 7  # a release's cells are run once, so a failure to open their issue needs later nights
_SKIP_CI = "[skip ci]"  # a push with a token other than GITHUB_TOKEN would start the other workflows


class OutputStore:
    """Checks a night's outputs and stores them. Storing them a second time changes nothing."""

    def __init__(self, checkout: Workspace, night: NightFolder, repository: str) -> None:
        self._checkout = checkout
        self._night = night
        self._repository = repository
        self.plan = night.plan()
        self._offered = planning.workloads(checkout)
        self._compared = planning.compared(self._offered)
        self.stored: list[str] = []  # one sentence for each thing stored
        self.problems: list[str] = []

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        try:
            yield
        except ChunkmarkError as error:
            self.problems.append(f"{name}: {error}")

    @property
    def baseline(self) -> Lock:
        if not (lock := Snapshots(self._checkout).find(self.plan.baseline)):
            raise InputError(f"envs/ has no lock of {self.plan.baseline}, which the night compared with.")
        return lock

    def regressions(self) -> list[Regression]:
        """All that got worse, by the outputs that pass the checks and by the stored conformance records."""
        found: list[Regression] = []
        for output in self._changes():
            found += sections.of_comparison(output, self.plan.baseline, self._offered)
        for job in filter(self.plan.jobs.__contains__, planning.DISCOVER):
            with self._part(job):
                found += sections.of_discoveries(self._discovered(job))
        with self._part(planning.CONFORM):
            runs = records.read(records.folder(self._checkout), "matrix")
            found += sections.of_cells(cells.newly_broken(runs, dates.today() - timedelta(_CELL_DAYS)))
        return found

    def _discovered(self, job: str) -> DiscoveryOutput:
        """The checked output of a job that runs `discover`."""
        output, plan = self._night.take(job, DiscoveryOutput), self.plan
        if job != planning.DISCOVER_RECORD:
            checks.reported_discoveries(output, plan.baseline, plan.day, self._repository)
        elif output.discoveries:
            locks = planning.locks(self._checkout, plan.day)
            checks.recorded_discoveries(output, discovering.for_the_record(self.baseline, locks, plan.day))
        return output

    def _changes(self) -> list[ComparisonOutput]:
        """The outputs of the comparing jobs that pass the checks."""
        passed = []
        for job in filter(self._compared.__contains__, self.plan.jobs):
            with self._part(job):
                output = self._night.take(job, ComparisonOutput)
                checks.changes(
                    output, self._compared[job], self.plan.baseline, self.plan.day, self._repository
                )
                passed.append(output)
        return passed

    def store(self, say: Callable[[str], None]) -> None:
        known = groups.split(self._offered)
        with self._checkout.measuring(say):
            for month in sorted(self.plan.months, key=lambda month: month.day):
                with self._part(f"the lock of {month.day}"):
                    self._store_month(month)
            for job in self.plan.jobs:
                with self._part(job):
                    if job in known:
                        self._store_curves(job, known[job])
                    elif job == planning.CONFORM:
                        self._store_conformance()
                    elif job == planning.COUNTS:
                        self._store_counts()
                    elif job == planning.DISCOVER_RECORD:
                        self._store_discoveries()
                    elif job in planning.DISCOVER:
                        self._discovered(job)  # only `report` uses it, but its loss fails the night
                    elif job not in self._compared:
                        raise InputError("the catalogue has no such job.")
            self._store_findings(self._changes())

    def _store_month(self, month: NewSnapshot) -> None:
        snapshots = Snapshots(self._checkout)
        if not snapshots.find(month.day):
            snapshots.keep(checks.month(month, self.plan.baseline, snapshots.requirements))
            self.stored.append(f"Add the lock of {month.day}.")

    def _store_curves(self, job: str, group: Sequence[Workload]) -> None:
        output, stored = self._night.take(job, NightlyCurves), nightly_curves.read(self._checkout, job)
        if output != stored:
            checks.curves(output, group, planning.locks(self._checkout, self.plan.day), stored)
            nightly_curves.write(self._checkout, job, output)
            self.stored.append(f"Renew {job}, up to {output.last}.")

    def _store_findings(self, outputs: Sequence[ComparisonOutput]) -> None:
        """A lasting change is found again each night, so only its first finding is kept."""
        known = {finding.identity for finding in findings.read_shared(self._checkout.results)}
        found = [one.model_copy(update={"shared": True}) for output in outputs for one in output.findings]
        if new := {one.identity: one for one in reversed(found) if one.identity not in known}:
            findings.add(self._checkout.results, list(new.values()))
            self.stored.append(f"Add {len(new)} to the findings.")

    def _store_discoveries(self) -> None:
        results = self._checkout.results
        for found in self._discovered(planning.DISCOVER_RECORD).discoveries:
            if not discovering.is_recorded(found.after, discoveries.read(results)):
                discoveries.add(results, found)
                self.stored.append(f"Add the discoveries of {found.after}.")

    def _store_counts(self) -> None:
        """A stored count, or reason for having none, is never replaced."""
        output, checkout = self._night.take(planning.COUNTS, CountsOutput), self._checkout
        releases, new = nightly_curves.releases(checkout), []
        if output.release and output.release.day not in {lock.date for lock in releases}:
            new.append(checks.release(output.release, self.plan.day, Snapshots(checkout).requirements))
        locks = {lock.identity: lock for lock in (*planning.locks(checkout, self.plan.day), *releases, *new)}
        workloads = {workload.label: workload for workload in planning.counted(self._offered)}
        checks.counts(output, list(workloads.values()), locks)
        for lock in new:
            nightly_curves.add_release(checkout, lock)
        files = nightly_curves.counts_files(checkout)
        for identity, lines in output.counts.items():
            file, has_changed = files(locks[identity]), False
            for line in lines:
                stored = file.of(workloads[line.workload])
                if (filled := stored.filled(line.values, line.missing, line.failed)) != stored:
                    file.put(filled)
                    has_changed = True
            if has_changed:
                self.stored.append(f"Add counts of {locks[identity].name}.")

    def _store_conformance(self) -> None:
        folder = records.folder(self._checkout)
        before = [records.read(folder, part) for part in records.PARTS]
        records.take(self._night.outputs / planning.CONFORM, folder)
        if before != [records.read(folder, part) for part in records.PARTS]:
            self.stored.append("Add to the conformance records.")


def push(checkout: Path, title: str, lines: Sequence[str]) -> None:
    """Commit the locks and results and push them, rebasing if others have pushed meanwhile."""
    kept = ["--", *(name for name in _KEPT if (checkout / name).exists())]
    try:
        git("-C", checkout, "add", *kept)
        if git("-C", checkout, "diff", "--cached", "--name-only", *kept):
            git("-C", checkout, *_AUTHOR, "commit", "-m", title, "-m", "\n".join([*lines, _SKIP_CI]), *kept)
        for left in reversed(range(_PUSHES)):
            try:
                git("-C", checkout, "push")
                return
            except GitError:
                if not left:
                    raise
                git("-C", checkout, *_AUTHOR, "pull", "--rebase", "--autostash")
    except GitError as error:
        raise ChunkmarkError(f"the night is stored in {checkout}, but not pushed: {error}") from None
