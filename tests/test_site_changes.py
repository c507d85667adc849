"""Which changes the dashboard lists, and which of them it says still stand."""

import pytest
from made_up import BENCHMARKS, COUNTED, RELEASES, TIMED, cells, finding, histories

from chunkmark.model.network import Network
from chunkmark.site import changes, dating, words

FLAT = [1.0] * 12
OLD, NEW = "a" * 40, "b" * 40


def found(groups, findings=(), machine="box"):
    every = histories(*groups)
    history = next(one for one in every if one.machine == machine)
    return changes.of_history(history, every, dating.date_findings(findings, RELEASES, BENCHMARKS), RELEASES)


def listed(*arguments, **options):
    """The month (13 if none has it), kind, size and standing of each."""
    return sorted(
        (
            change.day.month if change.day else 13,
            "confirmed" if change.finding else "suspected",
            words.change(change.before, change.after, change.unit).replace(words.TIMES, "x"),
            change.stands,
        )
        for change in found(*arguments, **options)
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (FLAT, []),
        ([1] * 6 + [1.15] * 6, []),
        ([1] * 6 + [2] * 6, [(7, "2.0x slower", True)]),
        ([1] * 5 + [3] + [1] * 6, []),
        ([1] * 10 + [3, 1], []),
        ([1, 3] + [1] * 10, []),
        ([1] * 11 + [2], [(12, "2.0x slower", True)]),
        ([1, 1.3] * 3 + [1.5, 1.9] * 3, []),
        ([1] * 3 + ["failed", "skipped"] + [2] * 7, [(6, "2.0x slower", True)]),
        ([1] * 4 + [2] * 4 + [1] * 4, [(5, "2.0x slower", False), (9, "2.0x faster", True)]),
        ([1] * 4 + [8] * 4 + [4] * 4, [(5, "8.0x slower", True), (9, "2.0x faster", True)]),
        ([1] * 4 + [200] * 4 + [1.4] * 4, [(5, "200x slower", False), (9, "143x faster", True)]),
        (
            [1] * 3 + [2] * 3 + [1] * 3 + [3] * 3,
            [(4, "2.0x slower", False), (7, "2.0x faster", False), (10, "3.0x slower", True)],
        ),
    ],
    ids=[
        *(
            "flat",
            "small",
            "a step",
            "one odd month",
            "an odd month near the end",
            "one near the start",
            "the newest month",
            "within the scatter",
            "over a gap",
        ),
        *("undone", "partly undone", "all but undone", "undone and done again"),
    ],
)
def test_suspicions_of_a_timing(values, expected):
    assert listed([cells(TIMED, values)]) == [(month, "suspected", *rest) for month, *rest in expected]


def test_a_count_changes_in_a_single_month_and_down_to_zero():
    assert listed([cells(COUNTED, [20, 20, 22, 20, 20, 0, 0, 0])]) == [
        (3, "suspected", "10% more requests", False),
        (4, "suspected", "9.1% fewer requests", True),
        (6, "suspected", "down to 0", True),
    ]


def test_a_suspicion_has_the_command_that_selects_its_workload_size_and_network():
    label = "xarray_workflow.Load.time_load('full', 's3fs')"
    (change,) = found([cells(label, [1, 2], network=Network(latency_ms=5))])
    assert change.check == (
        "chunkmark blame 2025-01..2025-02 --size full "
        "--bench '^xarray_workflow.Load.time_load..full....s3fs..$' --latency-ms 5"
    )
    assert [words.both_versions(move) for move in change.package_changes] == [
        "zarr 3.1.0 \N{RIGHTWARDS ARROW} 3.2.0"
    ]


def test_no_step_is_seen_between_runs_or_machines_or_in_a_floor():
    first = cells(TIMED, [1] * 6)
    assert not listed([first, cells(TIMED, [5] * 6, start=7, sitting="two")])
    assert not listed([first, cells(TIMED, [5] * 6, start=7, machine="other")])
    assert not listed([cells("implementations.ReadFloor.time_floor", [1] * 6 + [5] * 6)])


def test_a_finding_takes_the_place_of_its_suspicion():
    curve = cells(TIMED, [1] * 6 + [2] * 6)
    assert listed([curve], [finding("3.6.0", "3.6.1", 1.9, 6, 7)]) == [(7, "confirmed", "1.9x slower", True)]


def test_a_finding_of_todays_releases_moves_to_the_snapshot_that_gets_them_and_counts_once():
    nights = [finding("3.6.0", "3.6.1", 1.9, 6, f"2025-06-{night}") for night in (20, 21)]
    assert listed([cells(TIMED, [1] * 6 + [2] * 6)], nights) == [(7, "confirmed", "1.9x slower", True)]


@pytest.mark.parametrize(
    ("old", "new", "month"), [("3.6.0", "3.6.1", 7), ("3.6.0", None, 12)], ids=["a release", "a package left"]
)
def test_a_finding_between_distant_snapshots_is_dated_by_its_culprit(old, new, month):
    assert [row[0] for row in listed([cells(COUNTED, [1])], [finding(old, new, 2, 1, 12)])] == [month]


def test_a_finding_explains_a_step_over_a_gap():
    curve = cells(TIMED, [1] * 6 + ["failed"] + [2] * 5)
    assert listed([curve], [finding("3.6.0", "3.6.1", 1.9, 6, 7)]) == [(7, "confirmed", "1.9x slower", True)]


@pytest.mark.parametrize("values", [FLAT, [1] * 10 + [2, 1]], ids=["within the month", "a month later"])
def test_a_finding_stands_no_more_once_the_curve_is_back(values):
    findings = [finding("3.10.0", "3.10.1", 2, 10, "2025-10-20")]
    assert listed([cells(TIMED, values)], findings) == [(11, "confirmed", "2.0x slower", False)]


def test_a_new_gain_is_set_against_all_that_the_curve_has_lost_since():
    findings = [finding("3.6.0", "3.6.1", 2, 6, 7), finding("3.12.0", "3.13.0", 0.5, 12, "2025-12-26")]
    assert [row[3] for row in listed([cells(TIMED, [1] * 6 + [6] * 6)], findings)] == [True, True]


def test_a_curve_cannot_refute_a_finding_that_is_smaller_than_its_noise():
    findings = [finding("3.6.0", "3.6.1", 1.1, 6, 7)]
    assert listed([cells(TIMED, FLAT)], findings) == [(7, "confirmed", "1.1x slower", True)]


def test_a_release_newer_than_every_snapshot_undoes_a_regression():
    curve = cells(TIMED, [1] * 6 + [2] * 6)
    loss, gain = found([curve], [finding("3.12.0", "3.13.0", 0.51, 12, "2025-12-26")])
    assert (loss.stands, loss.undone_by.package_changes[0].after, gain.day) == (False, "3.13.0", None)


def test_releases_undo_each_other_in_their_own_order_and_not_in_that_of_their_findings():
    gain = finding("3.12.9", "3.12.10", 0.5, 12, "2025-12-20")
    loss = finding("3.12.0", "3.12.9", 2, 12, "2025-12-21")
    assert [row[2:] for row in listed([cells(TIMED, FLAT)], [gain, loss])] == [
        ("2.0x faster", True),
        ("2.0x slower", False),
    ]


def test_a_commit_undoes_nothing_that_is_released():
    commit = finding(OLD, NEW, 0.5, 12, f"2025-12-01+git:repository@{NEW[:12]}")
    assert [row[3] for row in listed([cells(TIMED, [1] * 6 + [2] * 6)], [commit])] == [True, True]


@pytest.mark.parametrize(
    ("base", "follows", "stands"),
    [(12, None, True), (11, None, False), (11, "3.12.0", True), (11, "3.11.1", False), (12, "odd", True)],
)
def test_a_commit_stands_until_a_snapshot_has_a_later_release(base, follows, stands):
    commit = finding(OLD, NEW, 2, base, f"2025-{base}-01+git:repository@{NEW[:12]}", follows=follows)
    assert listed([cells(TIMED, FLAT)], [commit]) == [(13, "confirmed", "2.0x slower", stands)]


@pytest.mark.parametrize(
    "own", [cells(COUNTED, [1]), cells(TIMED, [1, 1, 2], start=3)], ids=["none", "short"]
)
def test_a_machine_without_the_whole_curve_takes_a_findings_fate_from_one_that_has_it(own):
    whole = cells(TIMED, [1] * 4 + [2] * 4 + [1] * 4, machine="other")
    assert listed([own, whole], [finding("3.4.0", "3.5.0", 2, 4, 5)]) == [
        (5, "confirmed", "2.0x slower", False)
    ]


@pytest.mark.parametrize(
    "stray",
    [
        finding("3.6.0", "3.7.0", 2, 6, 7, latency_ms=100.0),
        finding("3.7.0", "3.2.0", 2, 7, "2025-07-01+zarr==3.2.0"),
        finding("3.7.0", "3.6.0", 2, 7, 6),
        finding("3.7.0", "no version", 2, 7, "pins.txt"),
        finding("3.6.0", "3.7.0", 2, 6, 7, version="0"),
        finding("3.6.0", "3.7.0", 2, 6, 7, s3_url="s3://mine/x"),
        finding("3.6.0", "3.7.0", 2, 6, 7, check="chunkmark compare a b --file indexing.py"),
    ],
    ids=["network", "older release", "reversed", "no release", "version", "bucket", "own file"],
)
def test_a_finding_that_is_no_part_of_this_history_is_left_out(stray):
    assert not listed([cells(TIMED, FLAT)], [stray])


def test_a_finding_without_a_version_explains_only_the_first_version_of_its_benchmark():
    released = finding("3.6.0", "3.7.0", 2, 6, 7)
    assert "version" not in released.as_dict()
    raised = {TIMED: BENCHMARKS[TIMED] | {"version": "2"}}
    assert [len(dating.date_findings([released], RELEASES, listed)) for listed in (BENCHMARKS, raised)] == [
        1,
        0,
    ]
