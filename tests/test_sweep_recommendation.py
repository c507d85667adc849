"""The one layout that a sweep recommends, from tables of times."""

import random

import pandas as pd
import pytest

from chunkmark.sweep import BenchmarkConfig, BenchmarkResult, BenchmarkSuite, DaskConfig, tables, weights
from chunkmark.sweep.rankings import rank
from chunkmark.sweep.recommendation import recommend

FLAT, CUBE, LONG = (1, 8, 8), (4, 4, 4), (8, 1, 1)
NAMES = ["write", "read", "plane_0", "plane_1", "plane_2"]
# Flat chunks are the fastest for z planes, and 7 times slower than cubes for the other two.
VOLUME = {FLAT: [1.0, 0.5, 0.01, 0.14, 0.14], CUBE: [1.5, 0.5, 0.02, 0.02, 0.02]}


def rows_of(times, dask="threads:4", noise=(0.99, 1, 1.01), error=""):
    """A run for each layout and factor of `noise`, from each layout's times for the patterns in NAMES."""
    rows = []
    for chunks, means in times.items():
        config = BenchmarkConfig((8, 8, 8), "uint8", chunks, None, DaskConfig.of(dask))
        for repetition, factor in enumerate(noise):
            walls = {f"{name}_wall_s": mean * factor for name, mean in zip(NAMES, means, strict=False)}
            write, read = walls.pop("write_wall_s"), walls.pop("read_wall_s")
            rows.append(BenchmarkResult(config, repetition, write, read, error=error, more=walls).to_dict())
    return rows


def recommended(rows, mix=None):
    rankings = rank(tables.tidy(pd.DataFrame(rows)), [])
    measured = [one.name for one in rankings if one.name != "total"]
    return recommend(rankings, weights.shares(weights.weights_of(mix), measured, "zyx"))


def scores(found):
    return {one.layout.chunks: round(one.score, 2) for one in found.choices}


@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        (None, {CUBE: 1.25, FLAT: 2.18}),  # (1.5 * 2) ** (1 / 5), and (7 * 7) ** (1 / 5)
        ("plane-z", {FLAT: 1.0, CUBE: 2.0}),
        ("planes", {CUBE: 1.26, FLAT: 3.66}),
        ("plane-z=9 plane-y=1", {FLAT: 1.21, CUBE: 1.87}),
    ],
)
def test_the_mix_decides(mix, expected):
    found = recommended(rows_of(VOLUME), mix)
    assert list(scores(found).items()) == list(expected.items())
    assert (found.chosen.layout.chunks, found.verdict) == (next(iter(expected)), "clear winner")


def test_a_layout_that_wins_no_pattern_can_win_the_mix():
    found = recommended(rows_of({FLAT: [1, 9], CUBE: [2, 2], LONG: [9, 1]}))
    assert scores(found) == {CUBE: 2, FLAT: 3, LONG: 3} and found.chosen.layout.chunks == CUBE


def test_neither_a_patterns_size_nor_a_third_layout_changes_the_order():
    two = {FLAT: [1, 3], CUBE: [2, 2]}
    for times in (two, {FLAT: [1, 3000], CUBE: [2, 2000]}, two | {LONG: [900, 0.1]}):
        assert recommended(rows_of(times)).chosen.layout.chunks == FLAT


def test_opposite_strengths_tie_and_one_repetition_ranks_nothing():
    assert recommended(rows_of({FLAT: [1, 4], CUBE: [2, 2.02], LONG: [3, 3]})).verdict == "tie of 2"
    assert recommended(rows_of(VOLUME, noise=[1])).verdict == "not ranked"


def test_equal_layouts_tie_although_a_slow_process_slows_all_its_patterns():
    seeded = random.Random(0)

    def sweep():
        noises = {one: [seeded.lognormvariate(0, 0.2) for _ in range(3)] for one in (FLAT, CUBE)}
        return [row for one, noise in noises.items() for row in rows_of({one: [1] * 5}, noise=noise)]

    assert sum(recommended(sweep()).verdict != "tie of 2" for _ in range(20)) <= 2


def test_a_layout_gets_its_best_dask_setup_and_is_no_rival_to_itself():
    rows = rows_of({FLAT: [4, 4, 1], CUBE: [2, 2, 1]})
    rows += rows_of({FLAT: [1, 1, 1], CUBE: [3, 3, 1]}, "distributed:4:2")
    rows += rows_of({FLAT: [1.01, 1.01, 1], CUBE: [3, 3, 1]}, "distributed:4:1")
    found = recommended(rows)
    assert [one.dask.short_label for one in found.choices] == ["distributed:4:2", "threads:4"]
    assert [dask.short_label for dask in found.chosen.tied_dask] == ["distributed:4:1"]
    assert found.verdict == "clear winner"
    assert [one.dask for one in found.chosen.results.values()] == [found.chosen.dask] * 2 + [None]
    assert {one.dask.short_label for one in recommended(rows, "plane-z").choices} == {
        "distributed:4:2",
        "threads:4",
    }


def test_a_layout_with_a_failed_run_or_a_missing_pattern_is_left_out():
    rows = rows_of({FLAT: [1, 1, 1], CUBE: [2, 2, 2], LONG: [1, 1]})
    rows[0]["error"] = "timed out"
    found = recommended(rows)
    assert found.chosen.layout.chunks == CUBE and {one.chunks for one in found.left_out} == {FLAT, LONG}
    rows[3]["error"] = "timed out"
    assert (recommended(rows).chosen.layout.chunks, recommended(rows).chosen.failures) == (FLAT, 1)


@pytest.mark.parametrize(
    "typed",
    [
        "write=1 planes=3",
        ["Write = 25%,", "PLANE: 75%"],
        "write,plane-z,plane_1,Plane-X,line=0",
        {"write": 5e307, "planes": 1.5e308},
    ],
)
def test_weights_are_read_as_people_type_them(typed):
    found = weights.shares(weights.weights_of(typed), NAMES, "zyx")
    assert found == pytest.approx(dict.fromkeys(NAMES, 0.25) | {"read": 0})


def test_the_terminal_and_the_page_say_what_the_layout_gives_up(tmp_path, capsys):
    suite = BenchmarkSuite(output_dir=tmp_path, weights={"write": 1, "plane_z": 9})
    suite.generate_report(pd.DataFrame(rows_of(VOLUME)))
    printed, page = capsys.readouterr().out, (tmp_path / "benchmark_report.html").read_text()
    assert (
        "Recommended: chunks 1x8x8, no shards, zstd:3, threads:4 (clear winner)\n"
        "  It scores 1.00, and the next layout 1.94.\n\n"
        "  pattern                  share    time  gives up  to\n"
        "  Writing the array          10%     1 s  nothing\n"
        "  Reading the whole array     0%  500 ms  nothing\n"
        "  A plane at one z           90%   10 ms  nothing\n"
        "  A plane at one y            0%  140 ms  7.0x      chunks 4x4x4, no shards, zstd:3\n"
        "  A plane at one x            0%  140 ms  7.0x      chunks 4x4x4, no shards, zstd:3\n"
    ) in printed
    warning = "It is slower elsewhere: 7.0x for a plane at one y; 7.0x for a plane at one x."
    assert warning in printed.split("A plane at one z: clear winner")[1].split("\n\n")[0]
    assert warning in page.split('id="plane_0-1"')[1].split("</section>")[0]
    assert page.count('<td class="given-up worse">7.0x</td>') == 2
