"""The job that takes the counts which the curves lack, and those of new releases.

A count is valid on any machine, so unlike a timing it is taken once, and added to the stored ones.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import USUAL_COUNTS
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import SIZES, Workload
from chunkmark.nightly.outputs import CheckedCounts, CountsOutput, NewSnapshot, one_line
from chunkmark.results.counts import StoredCounts
from chunkmark.runner import counting
from chunkmark.runner.context import RunContext
from chunkmark.runner.counting import CountRequest
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks.environment import BuildError

_MOST_STACKS = 4  # a night counts this many times the catalogue at most, so that a long backlog fits a job

Stored = Callable[[Lock, Workload], StoredCounts]


def has_new_release(today: Lock, counted: Lock, tracked: Sequence[str]) -> bool:
    return today.date > counted.date and bool(set(tracked) & set(counted.differences(today)))


def due(locks: Sequence[Lock], tasks: Sequence[Task], stored: Stored) -> list[tuple[Lock, Task]]:
    """The newest stacks come first. Counts that failed before come last, so that they starve no others."""
    lacking = [
        (lock, task)
        for lock in sorted(locks, key=lambda lock: lock.date, reverse=True)
        for task in tasks
        if stored(lock, task.workload).lacking(USUAL_COUNTS)
    ]
    lacking.sort(key=lambda one: bool(stored(one[0], one[1].workload).failed.keys() & set(USUAL_COUNTS)))
    return lacking[: _MOST_STACKS * len(tasks)]


def run(
    context: RunContext,
    locks: Sequence[Lock],
    day: date,
    tasks: Sequence[Task],
    stored: Stored,
    put: Callable[[CountsOutput], None],
) -> str:
    """`locks` are the months, and the days on which new releases were counted. Returns a summary."""
    counts: dict[str, list[CheckedCounts]] = {}
    release, problem, lines = None, None, []
    try:
        today = context.stacks.snapshot(day)
        if has_new_release(today, max(locks, key=lambda lock: lock.date), context.stacks.tracked):
            context.python(today)
            release, locks = NewSnapshot.of(today), [*locks, today]
    except ChunkmarkError as error:
        problem = error
    chosen = due(locks, tasks, stored)
    try:
        for lock in {lock.identity: lock for lock, _ in chosen}.values():
            context.progress(f"counting in {lock.name}")
            taken = counts[lock.identity] = []
            _count(context, lock, [task for one, task in chosen if one is lock], taken.append)
            failed = sum(bool(one.failed) for one in taken)
            lines.append(f"- {lock.name}: {len(taken)} workloads, of which {failed} failed")
    finally:  # a job that runs out of time still hands over what it has counted
        put(CountsOutput(release=release, counts=counts))
    if problem:
        raise ChunkmarkError(f"the months are counted, but not today's releases: {problem}")
    return "\n".join(lines) or "Everything is counted already."


def _count(
    context: RunContext, lock: Lock, tasks: Sequence[Task], keep: Callable[[CheckedCounts], None]
) -> None:
    """The sizes are counted apart, since only small workloads may run side by side."""
    left = list(tasks)
    try:
        for size in SIZES:
            requests = [CountRequest(Side(lock), t, USUAL_COUNTS) for t in tasks if t.workload.size == size]
            with closing(counting.count(context, requests)) as outcomes:
                for request, outcome in outcomes:
                    keep(counts_of(request.task.workload, outcome))
                    left.remove(request.task)
    except BuildError as error:
        for task in left:
            keep(counts_of(task.workload, Outcome("failed", message=str(error))))


def counts_of(workload: Workload, outcome: Outcome) -> CheckedCounts:
    """A skip is stored as a reason for having no counts, or every night would try the workload again."""
    counts = StoredCounts.empty(workload).with_outcome(USUAL_COUNTS, outcome)
    missing, failed = (counts.failed, {}) if outcome.status == "skipped" else (counts.missing, counts.failed)
    return CheckedCounts(
        workload=counts.workload,
        version=counts.version,
        values=counts.values,
        missing={metric: one_line(reason) for metric, reason in missing.items()},
        failed={metric: one_line(reason) for metric, reason in failed.items()},
    )
