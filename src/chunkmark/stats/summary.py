"""Reducing the samples of one process, or of one pair of processes, to a single value."""

import math
from collections.abc import Sequence

Pair = tuple[float, float]  # a workload's value before and after, from one pair of processes


def median_turn(turns: Sequence[Pair]) -> Pair:
    """The turn with the median ratio, or the geometric mean of the middle two.

    The two samples of a turn are taken back to back, so the machine's drift cancels out of their ratio.
    """
    ordered = sorted(turns, key=lambda turn: math.atan2(turn[1], turn[0]))
    lower, upper = ordered[(len(turns) - 1) // 2], ordered[len(turns) // 2]
    return math.sqrt(lower[0] * upper[0]), math.sqrt(lower[1] * upper[1])
