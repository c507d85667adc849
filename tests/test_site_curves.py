"""Which values may be compared, and the factors and advice that come of them."""

from dataclasses import replace

import pytest
from made_up import TIMED, cells, day, histories

from chunkmark.model.network import Network
from chunkmark.site import addresses, advice, curves, headline, table, words

LOAD = "xarray_workflow.Load.time_load('small', '{}')".format
TUNED = "tuned.Load.time_tuned('small', '{}')".format
PIPELINE = "settings.PipelineRead.time_read('{}')".format


@pytest.mark.parametrize(
    ("older", "newer", "months"),
    [(11, 1, range(1, 12)), (3, 9, range(4, 13)), (6, 6, range(7, 13))],
    ids=["a month added later", "a renewal of most", "equals"],
)
def test_the_whole_curve_is_the_run_with_most_months_and_the_newest_of_equals(older, newer, months):
    (history,) = histories(
        cells(TIMED, [1] * older, sitting="2026"), cells(TIMED, [5] * newer, start=older + 1, sitting="2027")
    )
    curve = history.curves[TIMED]
    assert list(curve.points) == list(map(day, months))
    assert len(curve.other_run_days) == 12 - len(months)
    assert {table.shade(curve, month) for month in curve.points} == {0}


def test_a_result_that_lost_its_lock_yields_to_one_that_has_it():
    lost, kept = (replace(cells(TIMED, [value])[0], identity=str(value)) for value in (1, 2))
    for order in ([lost, kept], [kept, lost]):
        assert curves.histories(order, {"2"})[0].curves[TIMED].points == {day(1): 2}


@pytest.mark.parametrize(
    ("github", "leader"),
    [
        (cells(TIMED, [1] * 2, start=11), "reference"),
        (cells(TIMED, [1] * 11), "reference"),
        (cells(TIMED, [1] * 12), "github"),
    ],
    ids=["newer but thin", "as whole and as new", "whole and newer"],
)
def test_the_reference_leads_until_another_history_is_as_whole_and_newer(github, leader):
    github = [replace(result, machine="github") for result in github]
    assert histories(github, cells(TIMED, [1] * 11, machine="reference"))[0].machine == leader


def test_shades_deepen_with_the_factor_against_the_first_months():
    (history,) = histories(cells(TIMED, [1, 9, 1, 1.1, 1.3, 2, 3, 20, 0.7, 0.01]))
    curve = history.curves[TIMED]
    assert [table.shade(curve, month) for month in curve.points] == [0, 3, 0, 0, 1, 2, 3, 4, -1, -4]


@pytest.mark.parametrize(
    ("sitting", "clients"), [("one", ([day(10), day(11), day(12)], 20, 5)), ("two", None)]
)
def test_obstore_has_its_own_trend_and_meets_s3fs_only_in_the_same_months_and_run(sitting, clients):
    (history,) = histories(
        cells(LOAD("s3fs"), [10, 30, 10] + [20] * 9),
        cells(LOAD("obstore"), ["skipped"] * 6 + [4, 4, 4, 5, 9, 5], sitting=sitting),
        cells(LOAD("local"), [10] * 6 + [9] * 6),
    )
    (panel,) = headline.steps(history)["small"]
    trends = [(trend.before, trend.after, trend.tone) for trend in panel.factors]
    assert trends == [(10, 20, "worse"), (4, 5, "worse"), (10, 9, "quiet")]
    assert panel.obstore_against_s3fs == clients


def test_one_month_has_no_factor_and_two_have_one():
    (history,) = histories(cells(LOAD("s3fs"), [1]), cells(LOAD("local"), [1, 2]))
    assert [f.store for f in headline.trends(headline.steps(history)["small"])] == ["local"]


def test_the_tuned_line_takes_each_months_fastest_candidate_of_its_place():
    (history,) = histories(
        cells(TUNED("s3fs"), [8, 8, 8, 8, 8, "failed", "failed"]),
        cells(TUNED("obstore"), ["skipped", "skipped", 2, 9, "failed", 2, "skipped"]),
        cells(TUNED("local"), [1] * 7),
        cells(TUNED("obstore+zarrs"), [0.1] * 3, sitting="two"),
    )
    (panel,) = headline.steps(history)["small"]
    line = panel.series["tuned, s3"]
    assert list(line.points.values()) == [8, 8, 2, 8, 8, 2]
    winners = [(len(days), winner.params["settings"]) for days, winner in line.stretches]
    assert winners == [(2, "s3fs"), (1, "obstore"), (2, "s3fs"), (1, "obstore")]
    assert line.results[day(7)].status == "failed"
    assert [len(joined) for joined in curves.lines(line.results.values())] == [6]
    assert not panel.factors and [trend.store for trend in panel.tuned] == ["tuned, s3", "tuned, local"]


@pytest.mark.parametrize(("sitting", "default"), [("one", ("obstore", 6)), ("two", None)])
def test_tuned_is_set_against_tuned_and_against_defaults_only_within_a_run(sitting, default):
    (history,) = histories(
        cells(LOAD("s3fs"), [10, 12]),
        cells(LOAD("obstore"), ["skipped", 6]),
        cells(LOAD("local"), [1, 1]),
        cells(TUNED("s3fs"), [4, 2], sitting=sitting),
    )
    (panel,) = headline.steps(history)["small"]
    (tuned,) = panel.tuned
    assert (tuned.before, tuned.after, panel.fastest_default(tuned)) == (4, 2, default)


@pytest.mark.parametrize(
    ("zarrs", "cpu", "expected"), [(1, "c", ("zarrs", 1)), (3, "c", ("threads", 2)), (1, "x", ("threads", 2))]
)
def test_the_floor_is_the_fastest_way_on_the_same_hardware(zarrs, cpu, expected):
    (history,) = histories(
        cells(LOAD("local"), [5]),
        cells("xarray_workflow.LoadFloor.time_floor('small', 'local')", [2]),
        cells("xarray_workflow.OtherLoadFloor.time_floor('small', 'local+zarrs')", [zarrs], cpu=cpu),
    )
    (panel,) = headline.steps(history)["small"]
    ((curve, median),) = panel.floors.values()
    assert (headline.way(curve), median) == expected


def advised(default, fused, zarrs, **of_zarrs):
    (history,) = histories(
        cells(PIPELINE("default"), default),
        cells(PIPELINE("fused"), fused),
        cells(PIPELINE("zarrs"), zarrs, **of_zarrs),
    )
    (answer,) = advice.answers(history)
    return answer


@pytest.mark.parametrize(
    ("values", "best", "is_gain"),
    [
        (([9], [4], [2]), ["zarrs"], True),
        (([9], [2.2], [2]), ["fused", "zarrs"], True),
        (([2.2], [9], [2]), ["default", "zarrs"], False),
        (([2], [9], [9]), ["default"], False),
        (([9], [4], ["failed"]), ["fused"], True),
        (([9, 9], [4, 2], [2, 4]), ["fused"], True),
        (([9] * 8, [3] * 8, [2.6, 2] * 4), ["fused", "zarrs"], True),
    ],
    ids=[
        "clear",
        "a tie",
        "a tie with the default",
        "the default",
        "a failure",
        "the newest",
        "a noisy curve",
    ],
)
def test_advice_calls_a_tie_a_tie(values, best, is_gain):
    answer = advised(*values)
    assert ([option.name for option in answer.best], answer.is_gain) == (best, is_gain)


def test_options_whose_quartiles_overlap_tie():
    assert [option.name for option in advised([9], [3], [2], spread=0.6).best] == ["fused", "zarrs"]


def test_advice_takes_the_newest_month_that_every_option_has():
    answer = advised([9, 9], [4, 1], [2])
    assert (answer.day, answer.best[0].name) == (day(1), "zarrs")


def test_advice_across_runs_is_marked_and_across_hardware_is_withheld():
    same_kind = advised([9], [4], [2], sitting="two")
    assert (same_kind.is_gain, same_kind.is_one_run) == (True, False)
    other = advised([9], [4], [2], sitting="two", cpu="faster")
    assert (other.is_comparable, other.best, other.is_gain) == (False, [], False)


def test_advice_needs_the_default_and_another_and_names_what_is_not_measured():
    fused, zarrs = cells(PIPELINE("fused"), [4]), cells(PIPELINE("zarrs"), [2])
    assert not advice.answers(histories(fused, zarrs)[0])
    assert not advice.answers(histories(cells(PIPELINE("default"), ["failed"]), fused, zarrs)[0])
    assert advice.answers(histories(cells(PIPELINE("default"), [9]), fused)[0])[0].unmeasured == ["zarrs"]


def test_a_network_into_asv_names_the_machine_network_and_parameters():
    usual, slow = every = histories(cells(LOAD("s3fs"), [1]), cells(LOAD("s3fs"), [1], network=Network(100)))
    start = "asv/index.html#xarray_workflow.Load.time_load?machine=box&env-CHUNKMARK_LATENCY_MS="
    end = "&p-size=%27small%27&p-store=%27s3fs%27&x-axis-scale=date"
    workload = usual.curves[LOAD("s3fs")].workload
    assert addresses.in_asv(workload, usual, every) == f"{start}%5Bnone%5D{end}"
    assert addresses.in_asv(workload, slow, every) == f"{start}100{end}"
    assert addresses.folder(usual) == "machines/box" != addresses.folder(slow)


def test_names_that_read_alike_get_pages_of_their_own_inside_the_folder():
    names = [addresses.workload_page(label) for label in ("a('b')", "a('B')", "a(b)", "../../a/b", "?#")]
    assert len({name.lower() for name in names}) == len(names)
    assert not any(set(name) & set("/?#") or name.startswith(".") for name in names)


@pytest.mark.parametrize(
    ("before", "after", "unit", "text"),
    [
        (1, 1.04, "seconds", "no change"),
        (1, 9.96, "seconds", "10x slower"),
        (3, 2, "seconds", "1.5x faster"),
        (2313, 1, "bytes", "2,313x smaller"),
        (0, 3, "copies", "up from 0"),
        (40, 20, "requests", "2.0x fewer requests"),
        (0, 0, "requests", "no change"),
        (230, 225, "requests", "2.2% fewer requests"),
        (17, 18, "requests", "5.9% more requests"),
        (100, 113, "requests", "13% more requests"),
    ],
)
def test_a_change_in_words(before, after, unit, text):
    assert words.change(before, after, unit) == text.replace("x ", f"{words.TIMES} ")
