"""The two CSV files. They begin with zarrnii's columns, and can also be made from rows that zarrnii wrote."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from chunkmark.errors import InputError
from chunkmark.render.spreadsheet import inert
from chunkmark.sweep.codecs import DEFAULT_CODEC
from chunkmark.system.files import naming, write_whole

RESULTS, SUMMARY = "benchmark_results.csv", "benchmark_summary.csv"
UNFINISHED = "benchmark_results.partial.csv"  # holds the rows so far, in case the sweep is killed

KEYS = [
    "shape",
    "dtype",
    "chunk_shape",
    "shard_shape",
    "scheduler",
    "n_threads",
    "threads_per_worker",
    "dask_label",
]
_OUR_KEYS = {"codec": DEFAULT_CODEC, "store": "local", "stack": "", "tmp_dir_root": ""}
_THEIR_FIGURES = [
    ("write_wall_s", "mean"),
    ("write_wall_s", "std"),
    ("read_wall_s", "mean"),
    ("read_wall_s", "std"),
    ("total_wall_s", "mean"),
    ("write_cpu_efficiency", "mean"),
    ("read_cpu_efficiency", "mean"),
    ("peak_memory_mb", "max"),
]
_COUNTS = ("stored_bytes", "n_objects", "write_requests", "read_requests")


def append(path: Path, row: Mapping[str, Any], *, anew: bool) -> None:
    with naming(path), path.open("w" if anew else "a", newline="", encoding="utf-8") as file:
        cells = ["" if pd.isna(value) else inert(value) for value in row.values()]
        csv.writer(file, lineterminator="\n").writerows([row, cells] if anew else [cells])


def tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """Give rows one form, whether they come from `run`, from `to_dict` or from a CSV file."""
    if missing := [
        name for name in (*KEYS, "repetition", *dict(_THEIR_FIGURES), "error") if name not in rows
    ]:
        raise InputError(f"these are no rows of a sweep: the column {missing[0]} is missing.")
    rows = rows.reset_index(drop=True)
    for name, usual in {"shard_shape": "", "error": "", "read_cache": "", **_OUR_KEYS}.items():
        rows[name] = rows[name].astype(object).fillna(usual).astype(str) if name in rows else usual
    return rows


def pattern_names(rows: pd.DataFrame) -> list[str]:
    times = [name.removesuffix("_wall_s") for name in rows if name.endswith("_wall_s")]
    return [name for name in times if name not in ("write", "read", "total")]


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each configuration, from its runs that did not fail. Figures are blank if all did."""
    keys = [*KEYS, *_OUR_KEYS]
    figures = [*_THEIR_FIGURES, *((name, "mean") for name in _COUNTS if name in rows)]
    for name in pattern_names(rows):
        figures += [(f"{name}_wall_s", "mean"), (f"{name}_wall_s", "std"), (f"{name}_requests", "mean")]
    named = {f"{column}_{how}": (column, how) for column, how in figures if column in rows}
    passed = rows["error"] == ""
    blanked = rows.assign(**{column: rows[column].where(passed) for column, _ in named.values()})
    counted = blanked.assign(passed=passed, failed=~passed).groupby(keys, dropna=False)
    table = counted.agg(**named, n_reps=("passed", "sum"), n_failed=("failed", "sum")).round(6).reset_index()
    first = [*KEYS, *list(named)[: len(_THEIR_FIGURES)], "n_reps", *_OUR_KEYS, "n_failed"]
    return table[[*first, *(name for name in table if name not in first)]]


def write(rows: pd.DataFrame, folder: Path) -> None:
    whole = {name: "Int64" for name in _COUNTS if name in rows}
    for name, table in ((RESULTS, rows.astype(whole)), (SUMMARY, summary(tidy(rows)))):
        texts = {column: table[column].map(inert) for column in table.select_dtypes(exclude="number")}
        write_whole(folder / name, table.assign(**texts).to_csv(index=False, lineterminator="\n"))
