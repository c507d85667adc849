"""The curves in which `blame` looks for steps: recorded ones, or a rough survey."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.results.timings import Cell
from chunkmark.runner import machine, pairs
from chunkmark.runner.context import RunContext, Task
from chunkmark.runner.pairs import NoValue, Sampler, Side
from chunkmark.stats.steps import Curve

_ROUNDS = 2
_SAMPLES = 3


def recorded_curves(cells: Iterable[Cell], locks: Sequence[Lock], network: Network) -> dict[str, list[Cell]]:
    """By workload, a curve over all these stacks from a single sitting; this machine's if there is one."""
    sittings: defaultdict[tuple[bool, str, str, str], dict[str, Cell]] = defaultdict(dict)
    own = machine.default_name()
    for cell in cells:
        if cell.network == network:
            key = (
                cell.machine == own,
                cell.note.sitting if cell.note else "",
                cell.machine,
                cell.workload.label,
            )
            sittings[key][cell.identity] = cell
    return {
        key[-1]: [found[lock.identity] for lock in locks]
        for key, found in sorted(sittings.items())
        if all(lock.identity in found for lock in locks)
    }


def survey(
    context: RunContext,
    locks: Sequence[Lock],
    tasks: Sequence[Task],
    on_failure: Callable[[Task, int, str], None],
) -> dict[Task, Curve]:
    """Rough curves, measured in shuffled rounds. Each point is its least sample, which noise moves least."""
    samples: defaultdict[tuple[Task, int], list[float]] = defaultdict(list)
    missing: set[tuple[Task, int]] = set()
    for group in pairs.modules(tasks):
        for _ in range(_ROUNDS if any(not task.workload.is_count for task in group) else 1):
            for place in random.sample(range(len(locks)), len(locks)):
                context.progress(f"measuring {group[0].workload.module} in {locks[place].name}")
                with closing(Sampler(context, Side(locks[place]), group[0])) as sampler:
                    for task in (task for task in group if (task, place) not in missing):
                        try:
                            for _ in range(_SAMPLES if task.workload.is_timed else 1):
                                samples[task, place].append(sampler.sample(task))
                        except NoValue as error:
                            missing.add((task, place))
                            if error.status == "failed":
                                on_failure(task, place, str(error))
    return {
        task: [None if (task, place) in missing else min(samples[task, place]) for place in range(len(locks))]
        for task in tasks
    }
