"""The first stage: which locks are due, and which jobs the night has."""

import shutil
from collections.abc import Callable, Sequence
from datetime import date

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import Lock
from chunkmark.model.workload import SIZES, Workload, is_floor, workloads_of
from chunkmark.nightly import groups
from chunkmark.nightly.outputs import NewSnapshot, NightFolder, NightlyPlan
from chunkmark.results import nightly_curves
from chunkmark.results.timings import ResultsFolder
from chunkmark.stacks import dates
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

RELEASES, MAIN, COUNTS, CONFORM = "releases", "main", "counts", "conform"
DISCOVER_RELEASES, DISCOVER_MAIN, DISCOVER_RECORD = "discover-releases", "discover-main", "discover-record"
DISCOVER = (DISCOVER_RELEASES, DISCOVER_MAIN, DISCOVER_RECORD)

_MOST_COMPARED = 70  # small workloads in one job: at worst an hour to compare, and 2 minutes to blame each


def workloads(workspace: Workspace) -> list[Workload]:
    """The workloads of the committed list, so that a stage that may write need not import the benchmarks."""
    if not (listed := ResultsFolder(workspace.results).benchmarks()):
        raise InputError(
            f"{workspace.results} has no benchmarks.json: run the nightly in a checkout, after any "
            "`chunkmark run`."
        )
    return workloads_of(listed.values())


def compared(catalogued: Sequence[Workload]) -> dict[str, Sequence[Workload]]:
    """The jobs that look for failures and changes. Each has an equal part of the workloads of each size."""
    sizes = {size: [w for w in catalogued if w.size == size and not is_floor(w.name)] for size in SIZES}
    count = -(-len(sizes["small"]) // _MOST_COMPARED)
    return {
        f"{target}-{part + 1}": [
            workload
            for chosen in sizes.values()
            for workload in chosen[part * len(chosen) // count : (part + 1) * len(chosen) // count]
        ]
        for target in (RELEASES, MAIN)
        for part in range(count)
    }


def counted(catalogued: Sequence[Workload]) -> list[Workload]:
    return [workload for workload in catalogued if workload.is_timed and not is_floor(workload.name)]


def locks(workspace: Workspace, day: date, months: Sequence[NewSnapshot] = ()) -> list[Lock]:
    """The snapshots that a night's curves cover, oldest first."""
    known = {month.day: month.lock for month in months}
    known |= {lock.date: lock for lock in Snapshots(workspace).all() if lock.date <= day}
    return [known[month] for month in sorted(known)]


def make(workspace: Workspace, night: NightFolder, day: date, say: Callable[[str], None]) -> NightlyPlan:
    """Write the plan, and remove an earlier night's outputs. The checkout is only read."""
    catalogued, stored = workloads(workspace), locks(workspace, day)
    if not stored:
        raise InputError(f"envs/ has no lock of {day} or before: write one with `chunkmark snapshot`.")
    # A month that is added tonight is not the baseline yet, or its last day's releases would go uncompared.
    baseline = stored[-1].date
    months = _due_months(workspace, baseline, day, say)
    stacks = [lock.identity for lock in locks(workspace, day, months)]
    ages = {
        name: groups.age(group, nightly_curves.read(workspace, name), stacks, day)
        for name, group in groups.split(catalogued).items()
    }
    curves = groups.due(ages, day)
    plan = NightlyPlan(
        day=day,
        baseline=baseline,
        months=months,
        jobs=[*curves, *compared(catalogued), *DISCOVER, COUNTS, CONFORM],
    )
    if night.plan_file.exists():
        shutil.rmtree(night.outputs, ignore_errors=True)
    write_whole(night.plan_file, plan.model_dump_json(indent=1))
    return plan


def _due_months(
    workspace: Workspace, baseline: date, day: date, say: Callable[[str], None]
) -> list[NewSnapshot]:
    """Resolve the missing months. One that fails is tried each night until a later one has been added."""
    stacks, months = Stacks(Snapshots(workspace), say), []
    for month in dates.months(baseline, day):
        if month > baseline:
            say(f"resolving {month}")
            try:
                lock = stacks.snapshot(month)
            except ChunkmarkError as error:
                say(f"warning: {error}")
            else:
                months.append(NewSnapshot.of(lock))
    return months
