"""Which changes the dashboard lists, and which of them it says still stand."""

import math
import random

import pytest
from made_up import BENCHMARKS, COUNTED, RELEASES, TIMED, cells, day, finding, histories

from chunkmark.model.network import Network
from chunkmark.site import change_groups, changes, dating, words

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


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([406, 611, 895], ["1.5x", "1.5x"]),
        ([406, 611, *["skipped"] * 9, 895], ["1.5x", "1.5x"]),
        ([406, 611, *["skipped"] * 9, 720], ["1.5x"]),
        ([406, 611, *["skipped"] * 9, 406], ["1.5x", "1.5x"]),
        ([1] * 4 + [2] + [6] * 2 + [24] * 5, ["2.0x", "3.0x", "4.0x"]),
        ([1] * 6 + [5, 3.5, 4.6, 5, 5, 5], ["4.6x"]),
    ],
    ids=["three months", "far apart", "a drift later", "undone later", "a staircase", "a wobble"],
)
def test_a_steps_size_takes_nothing_from_other_steps_or_from_distant_months(values, sizes):
    assert [row[2].split()[0] for row in listed([cells(TIMED, values)])] == sizes


def test_what_remains_of_a_step_is_measured_from_the_level_just_before_it():
    first, second = sorted(found([cells(TIMED, [406, 611, 895])]), key=lambda change: change.day)
    assert (first.latest, second.latest) == ((day(3), 406, 895), (day(3), 611, 895))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([4.23, 3.99, 4.79, 3.67, 5.75, 4.93, 4.74, 7.92, 10.4, 8.37, 10.7, 9.96], (8, "1.7x slower")),
        ([4.2, 3.6, 4.6, 6.3, 4.89, 3.9, 10.4, 9.28, 11.4, 9.6, 10.5, 11.7], (7, "2.1x slower")),
    ],
    ids=["two months differ by less than the noise", "three months do"],
)
def test_a_lasting_step_is_found_in_a_noisy_curve(values, expected):
    assert [(row[0], row[2]) for row in listed([cells(TIMED, values)])] == [expected]


def test_most_steps_of_twice_the_time_are_found_in_noise_and_few_are_made_up():
    noise = random.Random(0)

    def months(factor):
        values = [math.exp(noise.gauss(0, 0.12)) * (factor if month > 6 else 1) for month in range(1, 13)]
        return [row[0] for row in listed([cells(TIMED, values)])]

    assert sum(7 in months(2) for _ in range(100)) >= 90
    assert sum(bool(months(1)) for _ in range(100)) <= 10


@pytest.mark.parametrize(
    "values",
    [[1] * 6 + ["failed"] + [2] * 5, [0.9, 1, 0.9, 1, 0.9, 1, 1.4, 1.9, 2.1, 1.9, 2.1, 1.9]],
    ids=["a failed month", "a month halfway"],
)
def test_a_step_whose_month_is_not_known_is_filed_under_all_that_may_have_it(values):
    other = "indexing.Iterate.time_iterate"
    curves = [cells(TIMED, values), cells(other, [1] * 7 + [9] * 5)]
    hint = finding("3.6.0", "3.7.0", 2, 6, 7, label=COUNTED)
    groups = change_groups.StandingChanges.of(found(curves, [hint]), is_worse=True).suspected
    assert [
        (words.period(group.largest.days), group.largest.package_changes[0].before, len(group.hints))
        for group in groups
    ] == [("2025-08", "3.7.0", 0), ("2025-07 to 2025-08", "3.6.0", 1)]
    assert " 2025-06..2025-08 " in groups[1].largest.check


def test_a_slight_finding_does_not_hide_a_large_step():
    assert listed([cells(TIMED, [1] * 6 + [3] * 6)], [finding("3.6.0", "3.6.1", 1.1, 6, 7)]) == [
        (7, "confirmed", "1.1x slower", True),
        (7, "suspected", "3.0x slower", True),
    ]


@pytest.mark.parametrize(
    ("cpu", "found_on", "is_elsewhere"),
    [("c", "2025-07-01", True), ("mine", "2025-07-01", False), ("mine", "2025-09-01", False)],
    ids=["other hardware", "before its first run", "after it"],
)
def test_a_machine_takes_only_its_own_findings_as_confirmed(cpu, found_on, is_elsewhere):
    recorded = cells(TIMED, [1] * 6 + [2] * 6, machine="reference", sitting="20250601")
    own = cells(TIMED, [1, 3], start=6, cpu="mine", sitting="20250801")
    given = [finding("3.6.0", "3.7.0", 2, 6, 7, cpu=cpu, found=found_on)]
    sizes = [(change.after, change.is_elsewhere) for change in found([recorded, own], given)]
    assert sizes == ([(3, False), (2, True)] if is_elsewhere else [(2, False)])
    assert [change.is_elsewhere for change in found([recorded, own], given, "reference")] == [False]


@pytest.mark.parametrize(("found_on", "counts"), [("2025-07-31", (0, 1)), ("2025-08-01", (1, 0))])
def test_a_machine_with_the_recorded_hardware_has_no_finding_from_before_its_first_run(found_on, counts):
    recorded = cells(TIMED, [1] * 6 + [2] * 6, machine="reference", sitting="20250601T000000Z-0000")
    own = cells(TIMED, [1, 3], start=6, sitting="20250801T120000Z-0000")
    shown = found([recorded, own], [finding("3.6.0", "3.7.0", 2, 6, 7, found=found_on)])
    assert change_groups.StandingChanges.of(shown, is_worse=True).counts == counts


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


@pytest.mark.parametrize(("undone_in", "stands"), [("99.0", False), (None, True)])
def test_a_release_that_is_newer_than_the_curve_can_undo_a_finding(undone_in, stands):
    remedy = {"undone_in": undone_in, "newest_tried": "99.0", "pin": None, "text": ""}
    blamed = finding("3.3.0", "3.4.0", 2, 3, 4, remedy=remedy)
    (change,) = [one for one in found([cells(TIMED, [1] * 3 + [2] * 9)], [blamed]) if one.finding]
    assert change.stands is stands


def test_an_interval_whose_ends_read_alike_is_given_once():
    narrow = finding("3.3.0", "3.4.0", 2, 3, 4, low=1.99, high=2.01)
    assert words.evidence(narrow).startswith(f"The interval rounds to 2.0{words.TIMES}, over 4 pairs")
