"""Where a curve raises a suspicion. A step smaller than the curve's own scatter raises none."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import pairwise

from chunkmark.measure import machine, pairs
from chunkmark.measure.pairs import NoValue, Sampler, Side
from chunkmark.measure.results import Cell
from chunkmark.measure.rig import Rig, Task
from chunkmark.s3.link import LinkSettings
from chunkmark.stacks.lock import Lock

Curve = list[float | None]  # a value for each stack of a range

_LEAST_FOR_SCATTER = 6  # differences
_SCATTERS = 4.5  # times the median difference: three standard deviations
_ROUNDS = 2
_SAMPLES = 3


def size(before: float, after: float) -> float:
    """Of a step, as a logarithm that is never negative. Beside a zero, both count one more."""
    if min(before, after) > 0:
        return abs(math.log(after / before))
    return math.log1p(abs(after - before))


def _steps(curve: Curve) -> list[tuple[int, int, float]]:
    points = [(place, value) for place, value in enumerate(curve) if value is not None]
    return [(left, right, size(a, b)) for (left, a), (right, b) in pairwise(points)]


def least_step(curve: Curve, threshold: float) -> float:
    """The size up to which a step may be noise."""
    sizes, least = [step[2] for step in _steps(curve)], math.log1p(threshold)
    if threshold and len(sizes) >= _LEAST_FOR_SCATTER:
        return max(least, _SCATTERS * statistics.median(sizes))
    return least


def suspects(curve: Curve, threshold: float) -> list[tuple[int, int, float]]:
    """The places on both sides of each step, and its size. Gaps are bridged."""
    least = least_step(curve, threshold)
    return [step for step in _steps(curve) if step[2] > least]


def recorded(cells: Iterable[Cell], locks: Sequence[Lock], link: LinkSettings) -> dict[str, list[Cell]]:
    """By workload, a curve over all these stacks from a single sitting; this machine's if there is one."""
    sittings: defaultdict[tuple[bool, str, str, str], dict[str, Cell]] = defaultdict(dict)
    own = machine.default_name()
    for cell in cells:
        if cell.link == link:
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
    rig: Rig, locks: Sequence[Lock], tasks: Sequence[Task], on_failure: Callable[[Task, int, str], None]
) -> dict[Task, Curve]:
    """Rough curves, measured in shuffled rounds. Each point is its least sample, which noise moves least."""
    samples: defaultdict[tuple[Task, int], list[float]] = defaultdict(list)
    missing: set[tuple[Task, int]] = set()
    for group in pairs.modules(tasks):
        for _ in range(_ROUNDS if any(not task.workload.is_count for task in group) else 1):
            for place in random.sample(range(len(locks)), len(locks)):
                rig.progress(f"measuring {group[0].workload.module} in {locks[place].name}")
                with closing(Sampler(rig, Side(locks[place]), group[0])) as sampler:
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
