import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.stats import verdict
from chunkmark.stats.summary import median_turn
from chunkmark.stats.verdict import Estimate


def interval(low, ratio, high):
    return Estimate(1, ratio, low, high, pairs=8)


def test_the_interval_is_students_over_log_ratios():
    found = verdict.estimate([(2, 2 * math.exp(log)) for log in (0.1, 0.2, 0.3)], error=0.05)
    margin = 4.3027 * 0.1 / math.sqrt(3)  # from a table of t, two degrees of freedom
    expected = [math.exp(0.2 + step * margin) for step in (-1, 0, 1)]
    assert [found.low, found.ratio, found.high] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("bounds", "early", "last"),
    [
        ((0.96, 1.0, 1.04), "unchanged", "unchanged"),
        ((1.01, 1.03, 1.049), "unchanged", "unchanged"),
        ((0.99, 1.03, 1.07), "inconclusive", "inconclusive"),
        ((1.01, 1.04, 1.07), "inconclusive", "inconclusive"),
        ((0.9, 1.2, 1.6), "inconclusive", "inconclusive"),
        ((1.01, 1.08, 1.15), "inconclusive", "worse"),
        ((2, 10, 50), "inconclusive", "worse"),
        ((1.04, 1.1, 1.16), "worse", "worse"),
        ((0.45, 0.5, 0.55), "better", "better"),
    ],
)
def test_verdicts(bounds, early, last):
    assert [verdict.judge(interval(*bounds), 0.05, last=flag) for flag in (False, True)] == [early, last]


@pytest.mark.parametrize(
    ("pair", "ratio", "expected"),
    [
        ((1000, 1001), 1.001, "worse"),
        ((4, 0), 0, "better"),
        ((0, 4), None, "worse"),
        ((0, 0), None, "unchanged"),
    ],
)
def test_counts_are_compared_exactly(pair, ratio, expected):
    found = verdict.exact([pair, pair])
    assert (found.ratio, found.low, found.high) == (ratio, ratio, ratio)
    assert verdict.judge(found, 0.05, last=True) == expected


@pytest.mark.parametrize(
    ("size", "scatter", "most", "expected"),
    [(0, 0.08, 24, True), (0, 0.08, 128, False), (0, 0.02, 24, False), (0.07, 0.08, 24, False)],
)
def test_sampling_is_given_up_only_where_no_verdict_is_in_reach(size, scatter, most, expected):
    pairs = [(1, math.exp(size + sign * scatter)) for sign in (1, -1) * 4]
    assert verdict.is_hopeless(pairs, 0.0002, 0.05, most) is expected


def test_a_count_that_varies_is_not_exact():
    assert verdict.exact([(20, 20), (20, 21)]) is None
    assert verdict.exact([(20, 21)]) is None
    assert verdict.judge(verdict.estimate([(4, 0), (4, 0), (5, 0)] * 4, 0.01), 0.05, last=True) == "better"


def test_the_error_rate_holds_over_all_looks_at_many_workloads():
    noise, looks = random.Random(1), verdict.looks(24)

    def misses(error):
        drawn = [(1, math.exp(noise.gauss(0, 0.1))) for _ in range(24)]
        return any(
            not found.low <= 1 <= found.high for found in (verdict.estimate(drawn[:n], error) for n in looks)
        )

    def runs_with_a_miss(error):
        return sum(any(misses(error) for _ in range(10)) for _ in range(100))

    assert runs_with_a_miss(verdict.ERROR / len(looks) / 10) <= 9
    assert runs_with_a_miss(verdict.ERROR) > 50


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [((3, 8, 20), True), ((0.5, 1, 2), False), ((0.5, 3, 18), None), ((0.01, 0.1, 1), False)],
)
def test_whether_a_stack_shows_a_step(bounds, expected):
    assert verdict.has_step(interval(*bounds), interval(9, 10, 11)) is expected
    inverse = [1 / bound for bound in reversed(bounds)]
    assert verdict.has_step(interval(*inverse), interval(0.09, 0.1, 0.11)) is expected


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99)), min_size=1, max_size=6))
def test_swapping_the_sides_inverts_a_pair(turns):
    (before, after), (after_again, before_again) = (
        median_turn(turns),
        median_turn([turn[::-1] for turn in turns]),
    )
    assert after / before == pytest.approx(after_again / before_again)


def test_a_pair_is_its_middle_turns():
    assert median_turn([(1, 9), (2, 2), (8, 18), (9, 1)]) == (4, 6)
