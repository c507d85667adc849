"""Which candidates cannot be told from the fastest.

A candidate is slower only if it takes over 5% longer, and a t-test on the logarithms of the times says so.
The allowed error is divided among all pairs, since any two could have come out first and last. The scatter is
that of all candidates together, or the pair's own if that is wider. Each of a candidate's times must come
from another process, since times from one process agree too well. The test knows only the noise between
repetitions: what stays the same throughout a sweep, such as a busy neighbour, goes unnoticed.
"""

import math
import statistics
from collections.abc import Sequence

from scipy.special import stdtrit

from chunkmark.stats import steps

Quartiles = tuple[float, float, float]  # the lower quartile, the median and the upper quartile

ERROR = 0.05  # the chance that any of several equal candidates is called slower
THRESHOLD = 0.05

SHORTEST = 1e-6  # seconds; a time that was rounded to zero has no logarithm


def tied_by_quartiles(first: Quartiles, second: Quartiles, noise: float) -> bool:
    """Whether two medians differ by no more than the noise, a step's size, or their quartiles overlap."""
    (_, faster, faster_high), (slower_low, slower, _) = sorted((first, second), key=lambda one: one[1])
    return steps.size(faster, slower) <= noise or faster_high >= slower_low


def tied(times: Sequence[Sequence[float]]) -> list[bool]:
    """For each candidate's times, whether it is the fastest or ties with the fastest."""
    logs = [[math.log(max(one, SHORTEST)) for one in each] for each in times]
    freedom = sum(len(each) - 1 for each in logs)
    if len(logs) < 2 or not freedom:
        return [True] * len(logs)
    pooled = sum(statistics.pvariance(each) * len(each) for each in logs) / freedom
    reach = float(stdtrit(freedom, 1 - ERROR / (len(logs) * (len(logs) - 1))))
    best = logs[min(range(len(logs)), key=lambda index: statistics.fmean(times[index]))]

    def margin(other: list[float]) -> float:
        own = sum((statistics.variance(each) if each[1:] else pooled) / len(each) for each in (best, other))
        shared = pooled * (1 / len(best) + 1 / len(other))
        return max(math.log1p(THRESHOLD), reach * math.sqrt(max(own, shared)))

    return [statistics.fmean(each) - statistics.fmean(best) <= margin(each) for each in logs]
