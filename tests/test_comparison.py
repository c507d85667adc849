"""The error rates of a whole comparison, with its real looks and stopping rules, on a table of costs."""

from collections import Counter

from cost_table import Table, stack, task

from chunkmark.compare.comparison import Rules, compare
from chunkmark.runner.runner import Side

SIDES = [Side(stack(zarr=1)), Side(stack(zarr=2))]
TASKS = [task(f"work.time_{number}") for number in range(5)]


def comparisons(ratio, noise, runs):
    for seed in range(runs):
        table = Table(lambda name, zarr: ratio if zarr == 2 else 1, noise, seed)
        yield compare(table, SIDES, TASKS, Rules())


def test_equal_work_raises_a_false_alarm_in_at_most_one_comparison_in_twenty():
    runs = list(comparisons(1, noise=0.15, runs=200))
    assert sum(any(result.is_change for result in results) for results in runs) <= 10
    missed = [any(not r.estimate.low <= 1 <= r.estimate.high for r in results) for results in runs]
    assert sum(missed) <= 10


def test_a_tenth_more_work_is_caught_and_never_called_unchanged():
    verdicts = Counter(r.verdict for results in comparisons(1.1, noise=0.04, runs=40) for r in results)
    assert verdicts["worse"] >= 190
    assert set(verdicts) <= {"worse", "inconclusive"}


def test_equal_work_on_a_quiet_machine_is_unchanged():
    assert {r.verdict for results in comparisons(1, noise=0.005, runs=10) for r in results} == {"unchanged"}
