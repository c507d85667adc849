"""The curves in which `blame` looks for steps: recorded ones, or a rough survey."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome, combine
from chunkmark.results.timings import StoredResult
from chunkmark.runner import machine, rounds
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import NoValueError
from chunkmark.runner.tasks import Task
from chunkmark.stats.steps import Curve

_ROUNDS = 2
_SAMPLES = 3


def recorded_curves(
    results: Iterable[StoredResult], locks: Sequence[Lock], network: Network
) -> dict[str, list[StoredResult]]:
    """For each workload, a curve that one run recorded in all these stacks. This machine's is preferred."""
    runs: defaultdict[tuple[bool, str, str, str], dict[str, StoredResult]] = defaultdict(dict)
    own = machine.default_name()
    for result in results:
        if result.network == network:
            run = result.details.sitting if result.details else ""
            runs[result.machine == own, run, result.machine, result.workload.label][result.identity] = result
    return {
        key[-1]: [found[lock.identity] for lock in locks]
        for key, found in sorted(runs.items())
        if all(lock.identity in found for lock in locks)
    }


def survey(
    context: RunContext,
    locks: Sequence[Lock],
    tasks: Sequence[Task],
    on_failure: Callable[[Task, int, str], None],
) -> dict[Task, Curve]:
    """Rough curves, from two shuffled rounds of three samples."""
    outcomes: defaultdict[tuple[Task, str], list[Outcome]] = defaultdict(list)
    turns = rounds.turns(context, locks, tasks, lambda task: 1 if task.workload.is_count else _ROUNDS)
    with closing(turns):
        for turn in turns:
            lock = turn.side.lock
            context.progress(f"measuring {turn.tasks[0].workload.module} in {lock.name}")
            for task in turn.tasks:
                if all(done.status == "ok" for done in outcomes[task, lock.identity]):
                    outcome = turn.runner.measure(turn.side, task, _SAMPLES)
                    outcomes[task, lock.identity].append(outcome)
                    if outcome.status == "failed":
                        on_failure(task, locks.index(lock), str(NoValueError(lock, outcome)))

    def point(task: Task, lock: Lock) -> float | None:
        values = combine(outcomes[task, lock.identity]).values()
        return statistics.median(values) if values else None

    return {task: [point(task, lock) for lock in locks] for task in tasks}
