"""The level of a monthly curve, and whether a step in it lasts or is undone. Sizes are as in `steps`."""

import math
import statistics
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise

from chunkmark.stats import steps

Points = Mapping[date, float]  # oldest first

_REMAINDER = 0.1  # of a step's size: a 200-fold loss is undone once a factor below 1.7 is left
_LONG_GAP = timedelta(days=100)  # months that lie farther apart than a quarter do not share a level
_FEWEST, _MOST = 3, 6  # the months on each side that can show a step in a noisy curve
_LEAST_HIDDEN = 1.5  # such a step must be so many times the threshold, which makes 20% about 31%
_PART_WAY = 0.4  # a month that has come so far towards the next level may have the step already


def level(points: Points, days: Iterable[date]) -> float:
    return statistics.median(points[day] for day in days)


def level_beside_step(points: Points, days: Sequence[date]) -> float:
    """The level of months that lead away from a step. Two have no majority, so the farther one counts."""
    return points[days[-1]] if len(days) == 2 else level(points, days)


def stretch(days: Sequence[date], width: int, cuts: Collection[date] = ()) -> list[date]:
    """The first `width` of these months, which may run backwards, up to a long gap or a step.

    `cuts` has the first month after each step.
    """
    kept = list(days[:1])
    for near, far in pairwise(days[:width]):
        if abs(far - near) > _LONG_GAP or max(near, far) in cuts:
            break
        kept.append(far)
    return kept


def _sides(points: Points, day: date, width: int, cuts: Collection[date]) -> tuple[list[date], list[date]]:
    """The months that lead away from a day on each side. The day itself is on the later side."""
    before = [other for other in reversed(list(points)) if other < day]
    return stretch(before, width, cuts), stretch([other for other in points if other >= day], width, cuts)


def around(points: Points, day: date, width: int, cuts: Collection[date] = ()) -> tuple[float, float] | None:
    """The levels of up to `width` months before this day and from it on. None if either side is empty.

    No level reaches over another step, so each step of 4, 6, 9 is 1.5x.
    """
    before, after = _sides(points, day, width, cuts)
    return (level_beside_step(points, before), level_beside_step(points, after)) if before and after else None


def lasting_steps(points: Points, threshold: float, width: int) -> list[date]:
    """The first month after each lasting step, oldest first."""
    noise = steps.least_step(list(points.values()), threshold)
    cuts = _sharp_steps(points, threshold, width, noise)
    while hidden := max(_hidden_steps(points, threshold, noise, cuts), default=None):
        cuts.append(_first_after(points, hidden[1], width, cuts))
    for day in list(cuts):  # a wobble beside a large step may owe its levels to that step
        levels = around(points, day, width, cuts)
        if levels and steps.size(*levels) <= math.log1p(threshold):
            cuts.remove(day)
    return sorted(cuts)


def _way(value: float, levels: tuple[float, float]) -> float:
    """How far a value has come from one level to the next: 0 on the first, and 1 on the second."""
    return steps.signed_size(levels[0], value) / (steps.signed_size(*levels) or math.inf)


def _first_after(points: Points, day: date, width: int, cuts: Collection[date]) -> date:
    """The first month that clearly has the step at this day: the day itself, unless it is only partway."""
    _, after = _sides(points, day, _FEWEST, cuts)
    levels = around(points, day, width, cuts)
    return after[1] if levels and _way(points[day], levels) < 1 - _PART_WAY else day


def last_before(points: Points, day: date, width: int, cuts: Collection[date], noise: float) -> date:
    """The last month that clearly lacks the step at this day.

    In 1, 1, 1, 1.4, 1.9, 1.9 with a noise of 1.5x, the month of 1.4 may be on either level, so it is the one
    before that.
    """
    before, _ = _sides(points, day, width, cuts)
    levels = around(points, day, width, cuts)
    if not levels or len(before) < _FEWEST or steps.size(points[before[0]], points[day]) > noise:
        return before[0]
    return before[1] if _way(points[before[0]], levels) > _PART_WAY else before[0]


def _sharp_steps(points: Points, threshold: float, width: int, noise: float) -> list[date]:
    """The steps that exceed the noise both between two months and between the levels around them.

    With a width of 3, the curve 1, 1, 2, 2, 2 has such a step and the curve 1, 1, 1, 2, 1, 1, 1 has none.
    """
    days, values = list(points), list(points.values())
    found: list[date] = []
    for left, right, _ in steps.suspects(list(values), threshold):
        # The month before a long gap may have a step of its own, and then no later month shows it to be odd.
        levels = around(points, days[right], width, found if days[right] - days[left] > _LONG_GAP else ())
        if levels and steps.signed_size(*levels) * math.copysign(1, values[right] - values[left]) > noise:
            found.append(days[right])
    return found


def _hidden_steps(
    points: Points, threshold: float, noise: float, cuts: Collection[date]
) -> Iterator[tuple[float, date]]:
    """The months at which the level moves, though the noise of single months may hide it. Each has a score.

    The median of several months is steadier than one month, so the medians of m and n months need differ
    only by the noise times sqrt(1/m + 1/n). Where single months may differ by 2x, six and six must differ
    by 1.5x. The months next to a step pass this test too, and the step itself has the highest score.
    """
    least = math.log1p(threshold)
    for earlier, day in pairwise(points):
        sides = [[points[one] for one in side] for side in _sides(points, day, _MOST, cuts)]
        if day in cuts or min(map(len, sides)) < _FEWEST or min(map(min, sides)) <= 0:
            continue
        before, after = ([math.log(value) for value in side] for side in sides)
        spread = math.sqrt(1 / len(before) + 1 / len(after))
        direction = math.copysign(1, points[day] - points[earlier])
        shift, near_shift = (
            direction * (statistics.median(after[:months]) - statistics.median(before[:months]))
            for months in (_MOST, _FEWEST)
        )
        if shift > max(noise * spread, _LEAST_HIDDEN * least) and near_shift > least:
            yield direction * (statistics.fmean(after) - statistics.fmean(before)) / spread, day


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
