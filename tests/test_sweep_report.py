"""Ties, and what the report makes of given rows."""

import random
import re

import pandas as pd
import pytest

from chunkmark.stats import ties
from chunkmark.sweep import BenchmarkConfig, BenchmarkResult, BenchmarkSuite, DaskConfig, recipe


def test_noise_is_seldom_ranked_and_a_real_difference_mostly_is():
    seeded = random.Random(0)

    def sweeps(means):
        times = (
            [[mean * seeded.lognormvariate(0, 0.1) for _ in range(3)] for mean in means] for _ in range(200)
        )
        return list(map(ties.tied, times))

    assert sum(not all(level) for level in sweeps([1] * 8)) <= 200 * ties.ERROR
    assert sum(level == [True, False, False, False] for level in sweeps([1, 2, 2, 3])) >= 190


def test_a_small_or_unrepeated_difference_is_a_tie():
    assert ties.tied([[1.0, 1.0], [1.04, 1.04], [1.06, 1.06]]) == [True, True, False]
    assert ties.tied([[1.0], [9.0]]) == [True, True]


def rows_of(times, shape=(8, 8), label="", error=""):
    configs = [BenchmarkConfig(shape, "uint8", (size, 8), None, DaskConfig(label=label)) for size in times]
    return [
        BenchmarkResult(config, turn, seconds, seconds, error=error).to_dict()
        for config, each in zip(configs, times.values(), strict=True)
        for turn, seconds in enumerate(each)
    ]


@pytest.fixture
def reported(tmp_path, capsys):
    def report(rows):
        BenchmarkSuite(output_dir=tmp_path / "new").generate_report(pd.DataFrame(rows))
        return capsys.readouterr().out

    return report


def test_the_report_calls_a_tie_a_tie(reported):
    assert reported(rows_of({1: [1.0, 1.1, 1.2], 2: [1.1, 1.2, 1.15], 4: [3.0, 3.1, 3.2]})).startswith(
        "Best configurations for 8x8 uint8, 64 B; local\n\n"
        "Writing the array: tie of 2\n"
        "     1.1 s  chunks 1x8, no shards, zstd:3, threads:4  (1 s to 1.2 s)\n"
        "    1.15 s  chunks 2x8, no shards, zstd:3, threads:4  (1.1 s to 1.2 s)\n\n"
    )
    assert "Writing the array: clear winner\n" in reported(rows_of({1: [1.0, 1.1], 4: [3.0, 3.1]}))
    assert "nothing is ranked" in reported(rows_of({1: [1.0], 4: [3.0]}))


def test_failed_runs_and_other_arrays_are_not_ranked(reported, tmp_path):
    failed = rows_of({2: [0.0, 0.0]}, error="boom")  # zarrnii's failed rows hold zeros
    printed = reported([*rows_of({1: [1.0, 1.1]}), *failed, *rows_of({1: [9.0, 9.1]}, shape=(80, 8))])
    assert printed.count("Writing the array: only one candidate") == 2 and "2 of 4 runs failed" in printed
    summary = pd.read_csv(tmp_path / "new" / "benchmark_summary.csv")
    assert list(summary.n_reps) == [2, 0, 2] and list(summary.write_wall_s_mean.isna()) == [
        False,
        True,
        False,
    ]
    assert "2 of 2 runs failed" in reported(failed)


def test_the_report_spells_a_dask_setup_one_way_and_links_its_tables(reported, tmp_path):
    printed = reported([*rows_of({1: [1.0, 1.1], 4: [3.0, 3.1]}), *rows_of({2: [0.0]}, error="boom")])
    page = (tmp_path / "new" / "benchmark_report.html").read_text()
    assert "threads:4, repetition 0: boom" in page and "threads(n=" not in page + printed
    assert set(pd.read_csv(tmp_path / "new" / "benchmark_results.csv").dask_label) == {"threads(n=4)"}
    links = re.findall(r'href="([^"]+\.csv)"', page)
    assert sorted(links) == sorted(path.name for path in (tmp_path / "new").glob("*.csv")) != []


def test_a_label_stays_text_and_a_table_can_be_read_back(reported, tmp_path):
    first = reported(rows_of({1: [1.0, 1.1]}, label="=<script>alert(1)</script>"))
    rows = pd.read_csv(tmp_path / "new" / "benchmark_results.csv")
    assert set(rows.dask_label) == {"'=<script>alert(1)</script>"}
    assert "<script>alert" not in (tmp_path / "new" / "benchmark_report.html").read_text()
    assert reported(rows).replace("'=", "=") == first


@pytest.mark.parametrize("dask", [DaskConfig("threads", 3), DaskConfig("distributed", 6, 2)])
def test_the_dask_lines_ask_for_the_same_threads(dask):
    asked = {"threads": "num_workers=3)", "distributed": "Client(n_workers=3, threads_per_worker=2)"}
    assert recipe.dask_code(dask).endswith(asked[dask.scheduler])
