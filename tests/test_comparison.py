"""The error rates of a whole comparison, with its real looks and stopping rules, on a table of costs."""

from collections import Counter

import pytest
from cost_table import Table, stack, task

from chunkmark.compare.comparison import compare
from chunkmark.compare.counts import Counts
from chunkmark.compare.report import Comparison
from chunkmark.compare.result import Rules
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


def with_counts(table, tasks=TASKS, **rules):
    return compare(table, SIDES, tasks, Rules(**rules), Counts(table))


def test_counts_give_a_verdict_where_the_time_is_too_noisy():
    table = Table(lambda name, zarr: 1, noise=0.1, calls=lambda name, zarr: 1180 if zarr == 2 else 1000)
    report = Comparison(SIDES[0].lock, SIDES[1].lock, with_counts(table), 0.05, "", []).text()
    assert report.count("time unclear, 18% more calls") == len(TASKS)


@pytest.mark.parametrize(("more", "verdict"), [(0, "unchanged"), (30, "worse"), (-30, "better")])
def test_three_percent_of_calls_are_caught_whatever_the_timing_noise(more, verdict):
    table = Table(lambda name, zarr: 1, noise=0.2, calls=lambda name, zarr: 1000 + more * (zarr == 2))
    assert {result.verdict for result in with_counts(table, metric="calls", threshold=0.02)} == {verdict}
    assert not table.timed


def test_the_budget_goes_to_the_workloads_that_look_changed():
    tasks = [task(f"work.time_{number}") for number in range(100)]
    changed = {one.workload.name for one in tasks[::20]}

    def cost(name, zarr):
        return 1.2 if zarr == 2 and name in changed else 1

    table = Table(cost, noise=0.04, calls=lambda name, zarr: 1000 * cost(name, zarr))
    results = with_counts(table, tasks, seconds=20)
    assert {result.task.workload.name for result in results if result.is_change} == changed
    assert 0.1 * (len(table.timed) - len(tasks)) <= 20 * Rules.budgets / 2 + 0.01


@pytest.mark.parametrize(
    ("unit", "verdict"), [*((u, "unchanged") for u in ("bytes", "MB", "s", "ms")), ("rows", "better")]
)
def test_a_size_or_a_time_needs_the_threshold_even_if_it_repeats(unit, verdict):
    table = Table(lambda name, zarr: 67_168_184 if zarr == 2 else 67_168_232)
    assert with_counts(table, [task("work.track_peak", "track", unit)])[0].verdict == verdict


def test_among_many_workloads_only_a_value_that_differs_is_measured_again():
    tasks = [task(f"work.track_{number}", "track", "rows") for number in range(50)]
    table = Table(lambda name, zarr: 8 if zarr == 2 and name == "work.track_0" else 7)
    assert Counter(result.verdict for result in with_counts(table, tasks)) == {"unchanged": 49, "worse": 1}
    assert len(table.timed) == 51
