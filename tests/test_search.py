import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.stats import search, steps

NAMES = list("abcdefghijklmnopqrst")


@given(st.sets(st.sampled_from(NAMES), min_size=1, max_size=3))
def test_exactly_the_needed_packages_are_found(culprits):
    assert search.needed(NAMES, lambda names: culprits <= set(names)) == sorted(culprits)


def test_nobody_is_blamed_if_all_together_show_nothing():
    assert search.needed(NAMES, lambda names: False) == []
    assert search.needed([], lambda names: True) == []


def test_the_likeliest_package_costs_one_stack():
    asked = set()
    search.needed(NAMES, lambda names: asked.add(tuple(names)) or True)
    assert asked == {("a",)}


@given(st.integers(1, 19), st.sets(st.integers(1, 18)))
def test_bisecting_steps_over_what_is_broken_and_never_guesses(first, broken):
    without, having = search.bisect(20, lambda place, *_: None if place in broken else place >= first)
    assert without == max(set(range(first)) - broken)
    assert having == min(set(range(first, 20)) - broken)


@pytest.mark.parametrize(
    ("curve", "threshold", "expected"),
    [
        ([20, 20, 40, 40, 20], 0, [(1, 2), (3, 4)]),
        ([4, None, 0], 0, [(0, 2)]),
        ([1, 1.04, 1.2], 0.05, [(1, 2)]),
        ([1, 1.1, 1, 1.1, 1, 3, 3.3, 3], 0.05, [(4, 5)]),
        ([None, 1], 0.05, []),
    ],
)
def test_suspects(curve, threshold, expected):
    assert [step[:2] for step in steps.suspects(curve, threshold)] == expected
