"""From pairs of processes to an interval, and from an interval to a verdict.

Each pair gives one log ratio, and the interval is Student's over those. It is worked out only at the numbers
of pairs in `looks`, and the allowed error is divided evenly among all looks at all workloads. The intervals
therefore hold together, wherever sampling stops. They do not hold for a difference between two
environments that has nothing to do with their packages, such as a slower disk under one.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from chunkmark.stats import steps
from chunkmark.stats.summary import Pair

Verdict = Literal["better", "worse", "unchanged", "inconclusive", "skipped", "failed"]

ERROR = 0.05  # the chance that any interval of a comparison misses its true ratio
DEFAULT_THRESHOLD = 0.05
DEFAULT_PAIRS = 24
COUNT_PAIRS = 2  # a count is exact if it repeats in so many processes

_LOOKS = (3, 4, 6, 8, 11, 16, 24, 32, 48, 64, 96, 128)
_FEWEST_TO_GIVE_UP = 8  # pairs
_LEEWAY = 1.5  # standard errors by which an estimate may yet move
_WIDEST_LOG = 50  # keeps a hopeless interval finite


@dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    low: float | None  # of the ratio
    high: float | None
    pairs: int
    exact: bool = False

    @property
    def ratio(self) -> float | None:
        return self.after / self.before if self.before else None


def looks(most_pairs: int) -> list[int]:
    return [*(pairs for pairs in _LOOKS if pairs < most_pairs), most_pairs]


def exact(pairs: Sequence[Pair]) -> Estimate | None:
    """The estimate of a value that was the same in every pair. None if it varied."""
    if len(pairs) < COUNT_PAIRS or len(set(pairs)) > 1:
        return None
    before, after = pairs[0]
    ratio = after / before if before else None
    return Estimate(before, after, ratio, ratio, len(pairs), exact=True)


def _quantile(freedom: int, error: float) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(freedom, 1 - error / 2))


def _half_width(pairs: int, error: float) -> float:
    """Half an interval's width, in standard deviations of one pair."""
    return _quantile(pairs - 1, error) / math.sqrt(pairs)


def _log_ratios(pairs: Sequence[Pair]) -> list[float]:
    return [math.log(after / before) for before, after in pairs]


def is_hopeless(pairs: Sequence[Pair], error: float, threshold: float, most: int) -> bool:
    """Whether even `most` pairs are unlikely to give a verdict. Giving up cannot cause a false one."""
    if len(pairs) < _FEWEST_TO_GIVE_UP or min(map(min, pairs)) <= 0:
        return False
    logs = _log_ratios(pairs)
    size, scatter, limit = abs(statistics.fmean(logs)), statistics.stdev(logs), math.log1p(threshold)
    margin = _half_width(most, error) * scatter
    may_be_a_change = size + _LEEWAY * scatter / math.sqrt(len(pairs)) > max(limit, margin)
    return not may_be_a_change and size + margin > limit


def estimate(pairs: Sequence[Pair], error: float) -> Estimate:
    """`error` is the chance that this one interval may miss."""
    befores, afters = zip(*pairs, strict=True)
    half_width = _half_width(len(pairs), error)
    if min(*befores, *afters) > 0:
        before, after = statistics.geometric_mean(befores), statistics.geometric_mean(afters)
        margin = min(half_width * statistics.stdev(_log_ratios(pairs)), _WIDEST_LOG)
        ratio = after / before
        return Estimate(before, after, ratio / math.exp(margin), ratio * math.exp(margin), len(pairs))
    # Zero has no logarithm, so the differences are used, as shares of the value before.
    before, after = statistics.fmean(befores), statistics.fmean(afters)
    if before <= 0:
        return exact(pairs) or Estimate(before, after, None, None, len(pairs))
    margin = half_width * statistics.stdev(a - b for b, a in pairs)
    return Estimate(before, after, (after - margin) / before, (after + margin) / before, len(pairs))


def estimate_unpaired(befores: Sequence[float], afters: Sequence[float], error: float) -> Estimate:
    """For counts, which do not drift and so need no pairing: Student's interval for two samples.

    With a single value on each side there is no interval.
    """
    size, freedom = min(len(befores), len(afters)), len(befores) + len(afters) - 2
    is_positive = min(*befores, *afters) > 0
    sides = [[math.log(one) if is_positive else one for one in side] for side in (befores, afters)]
    before, after = (
        side[0]
        if len(set(side)) == 1
        else statistics.geometric_mean(side)
        if is_positive
        else statistics.fmean(side)
        for side in (befores, afters)
    )
    if not freedom or not before:
        return Estimate(before, after, None, None, size)
    pooled = sum(statistics.pvariance(side) * len(side) for side in sides) / freedom
    margin = _quantile(freedom, error) * math.sqrt(pooled * (1 / len(befores) + 1 / len(afters)))
    if not is_positive:
        return Estimate(before, after, (after - margin) / before, (after + margin) / before, size)
    factor = math.exp(min(margin, _WIDEST_LOG))
    return Estimate(before, after, after / before / factor, after / before * factor, size)


def log_ratio(found: Estimate) -> float:
    return steps.signed_size(found.before, found.after)


def pairs_needed(pairs: Sequence[Pair], error: float, threshold: float, most: int) -> int | None:
    """The look at which there would be a verdict if the ratio and the scatter stayed as they are, if any."""
    if min(map(min, pairs)) <= 0:
        return most
    logs = _log_ratios(pairs)
    mean, scatter = statistics.fmean(logs), statistics.stdev(logs)
    for look in (look for look in looks(most) if look > len(pairs)):
        margin = min(_half_width(look, error) * scatter, _WIDEST_LOG)
        expected = Estimate(1, math.exp(mean), math.exp(mean - margin), math.exp(mean + margin), look)
        if judge(expected, threshold, last=look == most) != "inconclusive":
            return look
    return None


def judge(found: Estimate, threshold: float, last: bool) -> Verdict:
    """A change is an estimate beyond the threshold whose interval leaves out 1.

    Before the last look, the interval must also leave out half the threshold and be narrow. Narrow means
    within 10% of the ratio or, for a large change, within a quarter of its logarithm.
    """
    if found.exact and found.after == found.before:
        return "unchanged"
    if found.exact:
        return "worse" if found.after > found.before else "better"
    if found.ratio is None or found.low is None or found.high is None:
        return "inconclusive"
    limit = 1 + threshold
    if 1 / limit <= found.low and found.high <= limit:
        return "unchanged"
    clear = 1 if last else math.sqrt(limit)
    if not (last or _is_narrow(found.low, found.ratio)):
        return "inconclusive"
    if found.ratio > limit and found.low > clear:
        return "worse"
    if found.ratio < 1 / limit and found.high < 1 / clear:
        return "better"
    return "inconclusive"


def _is_narrow(low: float, ratio: float) -> bool:
    return low <= 0 or math.log(ratio / low) <= max(0.1, abs(math.log(ratio)) / 4)


def has_step(found: Estimate, step: Estimate) -> bool | None:
    """Whether a stack has a known step, judged by its ratio to the stack before the step. None if still
    unclear.

    It has the step once its whole interval is past a third of the way, and lacks it once its whole interval
    is short of half the way. For a step of 8x, those marks are at 2x and 2.8x.
    """
    if found.exact or not step.ratio or step.ratio < 0:
        share = (found.after - found.before) / (step.after - step.before)
        return share >= 1 / 3 if found.exact else None
    if not found.low or not found.high or found.low < 0:
        return None
    least, most = sorted(math.log(bound) / math.log(step.ratio) for bound in (found.low, found.high))
    return True if least > 1 / 3 else False if most < 1 / 2 else None
