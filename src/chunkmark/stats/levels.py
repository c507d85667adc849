"""The level of a monthly curve, and whether a step in it lasts or is undone. Sizes are as in `steps`."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from chunkmark.stats import steps

Points = Mapping[date, float]  # oldest first

_REMAINDER = 0.1  # of a step's size: a 200-fold loss is undone once a factor below 1.7 is left


def level(points: Points, days: Iterable[date]) -> float:
    return statistics.median(points[day] for day in days)


def level_beside_step(points: Points, days: Sequence[date]) -> float:
    """The level of months that lead away from a step. Two have no majority, so the farther one counts."""
    return points[days[-1]] if len(days) == 2 else level(points, days)


def around(points: Points, day: date, width: int) -> tuple[float, float] | None:
    """The levels of `width` months before this day and from it on. None if either side is empty."""
    before = [other for other in reversed(list(points)) if other < day][:width]
    after = [other for other in points if other >= day][:width]
    return (level_beside_step(points, before), level_beside_step(points, after)) if before and after else None


def lasting_steps(points: Points, threshold: float, width: int) -> Iterator[tuple[date, date, float, float]]:
    """The months and levels on both sides of each step that also moves the level by more than the noise.

    With a width of 3, the curve 1, 1, 2, 2, 2 has such a step and the curve 1, 1, 1, 2, 1, 1, 1 has none.
    """
    days, values = list(points), list(points.values())
    noise = steps.least_step(list(values), threshold)
    for left, right, _ in steps.suspects(list(values), threshold):
        levels = around(points, days[right], width)
        if levels and steps.signed_size(*levels) * math.copysign(1, values[right] - values[left]) > noise:
            yield days[left], days[right], *levels


def is_undone(step: float, remaining: float, threshold: float) -> bool:
    """Whether so little remains of a step that it no longer stands. Both are signed sizes.

    The bound is the threshold, but half of a very small step and a tenth of a very large one.
    """
    bound = max(min(math.log1p(threshold), abs(step) / 2), abs(step) * _REMAINDER)
    return math.copysign(1, step) * remaining < bound


def grade(before: float, after: float, threshold: float, factors: Sequence[float]) -> int:
    """0 within the threshold, and otherwise 1 plus the number of factors reached. A fall is negative."""
    if (size := steps.size(before, after)) <= math.log1p(threshold):
        return 0
    return int(math.copysign(1 + sum(size >= math.log(factor) for factor in factors), after - before))
