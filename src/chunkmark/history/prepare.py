"""Getting a workspace ready for a run: its locks, its list of benchmarks, and the workloads to measure."""

from collections.abc import Sequence
from contextlib import suppress

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import Lock
from chunkmark.model.workload import Benchmark, Workload, workloads_of
from chunkmark.results import benchmark_list, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner.context import RunContext
from chunkmark.runner.tasks import Selection, Task
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


def keep_snapshots(workspace: Workspace, locks: Sequence[Lock]) -> None:
    """Keep the lock of each snapshot that the workspace does not know, so that its results stay readable."""
    snapshots = Snapshots(workspace)
    for lock in locks:
        # asv's site knows nothing of a checkout around the workspace, so it needs copies of those locks too.
        if lock.is_snapshot and (workspace.checkout or not snapshots.find(lock.date)):
            snapshots.keep(lock)


def _folders(workspace: Workspace, locks: Sequence[Lock]) -> dict[ResultsFolder, dict[str, Benchmark]]:
    """The folders that will get results, each with its list.

    A list that is lost or corrupt is written anew.
    """
    found: dict[ResultsFolder, dict[str, Benchmark]] = {}
    for folder in map(ResultsFolder, dict.fromkeys(map(workspace.results_of, locks))):
        found[folder] = {}
        with suppress(ChunkmarkError):
            found[folder] = folder.benchmarks()
    return found


def list_catalogue(
    workspace: Workspace, locks: Sequence[Lock], catalogue: Sequence[Benchmark], chosen: Sequence[Workload]
) -> None:
    for folder, listed in _folders(workspace, locks).items():
        benchmark_list.merged(listed, (workload.benchmark for workload in chosen))  # it refuses a clash
        folder.save_benchmarks(benchmark_list.with_catalogue(listed, catalogue))


def own_tasks(context: RunContext, selection: Selection, locks: Sequence[Lock]) -> list[Task]:
    """The workloads that the oldest and the newest stack define. It is enough if the code imports in one."""
    ordered = sorted(locks, key=lambda lock: lock.date)
    ends = [ordered[-1], *ordered[:-1][:1]]
    try:
        return context.tasks(selection, ends)
    except (InputError, BuildError):
        for lock in ends if len(ends) > 1 else []:
            with suppress(InputError, BuildError):
                return context.tasks(selection, [lock])
        raise


def list_tasks(workspace: Workspace, locks: Sequence[Lock], tasks: Sequence[Task]) -> list[Task]:
    """Add the tasks' benchmarks to the list, and return the tasks with their workloads as listed there."""
    if workspace.checkout:
        findings.hide_from_git(workspace.root)
    folders = _folders(workspace, locks)
    new = [benchmark_list.entry(task) for task in tasks]
    for listed in folders.values():  # the folders must agree, since a workload's index refers to its entry
        together = benchmark_list.merged(listed, new)
        new = [together[name] for name in dict.fromkeys(one["name"] for one in new)]
    for folder, listed in folders.items():
        folder.save_benchmarks(benchmark_list.merged(listed, new).values())
    workloads = {workload.label: workload for workload in workloads_of(new)}
    return [Task(task.source, workloads[task.workload.label]) for task in tasks]
