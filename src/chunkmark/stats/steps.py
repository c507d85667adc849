"""Where a curve raises a suspicion. A step smaller than the curve's own scatter raises none."""

import math
import statistics
from itertools import pairwise

Curve = list[float | None]  # a value for each stack of a range

_LEAST_FOR_SCATTER = 6  # differences
_SCATTERS = 4.5  # times the median difference: three standard deviations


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
