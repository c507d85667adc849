"""The whole search of `blame` between two stacks, on a table of times and calls."""

import pytest
from cost_table import Index, Table, stack, task

from chunkmark.compare.attribution import Attributed, Attribution, Step
from chunkmark.compare.result import Rules
from chunkmark.compare.resume import ResumingSampler

ENDS = (stack(zarr=0, xarray=0, s3fs=0, fsspec=0), stack(zarr=40, xarray=9, s3fs=3, fsspec=3))
READ = task("work.time_read")


def step_at(package, release, after, before=1, until=99):
    return lambda name, **releases: after if release <= releases[package] < until else before


def blame(sampler, tasks=(READ,), newest=None, said=None, rules=None):
    reports, said = [], [] if said is None else said
    index = Index(lockstep=("s3fs", "fsspec"), newest=newest)
    attribution = Attribution(sampler, index, rules or Rules(), said.append, reports.append)
    try:
        attribution.attribute(ENDS, [Step(result, ENDS) for result in attribution.screen(ENDS, tasks)])
    except KeyboardInterrupt:
        return attribution.range_left
    return reports


def causes(reports):
    assert all(isinstance(report, Attributed) for report in reports), reports
    return [[(one.package, int(one.after)) for one in report.narrowed.culprits] for report in reports]


def timed_pairs(table):
    return {stacks for _, *stacks in table.timed for stacks in [tuple(stacks)]}


@pytest.mark.parametrize("release", [1, 13, 40])
def test_a_count_guides_the_search_and_only_the_ends_and_the_check_are_timed(release):
    table = Table(step_at("zarr", release, 0.5), 0.08, release, calls=step_at("zarr", release, 700, 1000))
    assert causes(blame(table)) == [[("zarr", release)]]
    assert len(timed_pairs(table)) == 2


def test_a_count_that_moved_for_another_reason_does_not_get_the_blame():
    table = Table(step_at("zarr", 30, 2), 0.03, calls=step_at("zarr", 5, 2000, 1000))
    assert causes(blame(table)) == [[("zarr", 30)]]


def test_a_count_that_moves_without_the_time_is_a_finding_only_in_its_own_metric():
    table = Table(lambda name, **_: 1, 0.005, calls=step_at("xarray", 5, 2000, 1000))
    assert blame(table) == []
    assert causes(blame(table, rules=Rules(metric="calls"))) == [[("xarray", 5)]]


def test_two_steps_in_one_month_are_both_found():
    def cost(name, zarr, xarray, **_):
        return (3 if zarr >= 7 else 1) * (2 if xarray >= 4 else 1)

    table = Table(cost, 0.02, calls=lambda name, **releases: 1000 * cost(name, **releases))
    assert sorted(causes(blame(table))) == [[("xarray", 4)], [("zarr", 7)]]


def test_steps_with_one_culprit_share_one_search():
    tasks = [task(f"work.time_{number}") for number in range(6)]
    table = Table(step_at("zarr", 13, 0.5), 0.02, calls=step_at("zarr", 13, 500, 1000))
    assert causes(blame(table, tasks)) == [[("zarr", 13)]] * 6
    stacks_counted = sorted(
        len({s for name, s in table.counted if name == one.workload.name}) for one in tasks
    )
    assert stacks_counted[:5] == [4] * 5  # the two ends, and the two sides of the culprit


def test_a_step_with_another_culprit_gets_its_own_search():
    def cost(name, zarr, **_):
        return 2 if zarr >= (13 if name == "work.time_read" else 29) else 1

    table = Table(cost, 0.02, calls=lambda name, **releases: 1000 * cost(name, **releases))
    assert causes(blame(table, [READ, task("work.time_write")])) == [[("zarr", 13)], [("zarr", 29)]]


@pytest.mark.parametrize("package", ["s3fs", "fsspec"])
def test_of_packages_that_move_together_only_the_guilty_one_is_named(package):
    assert causes(blame(Table(step_at(package, 2, 4), 0.02))) == [[(package, 2)]]


def test_packages_that_break_when_moved_apart_are_both_named():
    table = Table(lambda name, s3fs, fsspec, **_: None if s3fs != fsspec else 4 if s3fs >= 2 else 1, 0.02)
    assert causes(blame(table)) == [[("s3fs", 2), ("fsspec", 2)]]


def test_a_noisy_release_is_sampled_more_and_not_stepped_over():
    class NoisyAt20(Table):
        def pairs(self, sides, tasks):
            self.noise = 1.0 if sides[1].lock.pins["zarr"] == "20" and sides[0].lock is ENDS[0] else 0.02
            return super().pairs(sides, tasks)

    said, table = [], NoisyAt20(step_at("zarr", 21, 2))
    assert causes(blame(table, said=said)) == [[("zarr", 21)]]
    assert sum(after.endswith("zarr==20") for *_, after in table.timed) > Rules.pairs
    assert not any("stepped over" in line for line in said)


def test_each_step_says_the_release_the_ratio_and_the_steps_left():
    said = []
    blame(Table(step_at("zarr", 13, 0.5), calls=step_at("zarr", 13, 500, 1000)), said=said)
    assert "  zarr 20: calls 0.5x, with the change; at most 5 steps left" in said
    assert "  zarr 10: calls 1x, without the change; at most 4 steps left" in said


@pytest.mark.parametrize("calls_recover_at", [23, 12, 99])
def test_the_remedy_is_the_release_that_undoes_the_time(calls_recover_at):
    calls = step_at("xarray", 5, 3000, 1000, until=calls_recover_at)
    (report,) = blame(Table(step_at("xarray", 5, 3, until=23), 0.02, calls=calls), newest={"xarray": 30})
    assert (report.remedy.undone_in, report.remedy.pin) == ("23", "xarray>=23")


@pytest.mark.parametrize(
    ("newest", "fact"), [(30, "xarray 30 still has the change"), (9, "no later release")]
)
def test_otherwise_the_remedy_is_a_pin(newest, fact):
    (report,) = blame(Table(step_at("xarray", 9, 3), 0.02), newest={"xarray": newest})
    assert (report.remedy.undone_in, report.remedy.pin) == (None, "xarray<9")
    assert fact in report.remedy.text


def test_an_interrupted_search_says_what_is_left_and_measures_nothing_twice(tmp_path):
    class Interrupted(Table):
        def counts(self, requests):
            if any(request.side.lock.pins["zarr"] == "15" for request in requests):
                raise KeyboardInterrupt
            return super().counts(requests)

    world = {"cost": step_at("zarr", 13, 0.5), "noise": 0.02, "calls": step_at("zarr", 13, 500, 1000)}
    first, second = Interrupted(**world), Table(**world)
    assert (
        blame(ResumingSampler(first, tmp_path, "command"))
        == "work.time_read changed within zarr==10 to zarr==20"
    )
    assert causes(blame(ResumingSampler(second, tmp_path, "command"))) == [[("zarr", 13)]]
    assert not set(first.counted) & set(second.counted)
    assert not timed_pairs(first) & timed_pairs(second)
    assert not ResumingSampler(second, tmp_path, "another command").is_resumed
