"""Finding steps in a curve. A step that is smaller than the curve's own scatter is taken for noise."""

import math
import statistics
from itertools import pairwise

Curve = list[float | None]  # a value for each stack of a range

_LEAST_FOR_SCATTER = 6  # with fewer differences between neighbours, the scatter is not estimated
_SCATTERS = 4.5  # so many median differences are about three standard deviations


def size(before: float, after: float) -> float:
    """The size of a step: the absolute logarithm of its ratio, so 1 to 2 and 2 to 1 are both 0.69.

    If either value is zero, there is no ratio, and the size is log(1 + the difference).
    """
    if min(before, after) > 0:
        return abs(math.log(after / before))
    return math.log1p(abs(after - before))


def signed_size(before: float, after: float) -> float:
    """A step's size, positive for a rise and negative for a fall."""
    return math.copysign(size(before, after), after - before)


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
    """The positions on both sides of each step beyond the noise, and its size. Gaps are skipped."""
    least = least_step(curve, threshold)
    return [step for step in _steps(curve) if step[2] > least]
