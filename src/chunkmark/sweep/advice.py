"""From rows to a recommendation for each way of using the array."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from chunkmark.render.units import human
from chunkmark.stats import ties
from chunkmark.sweep import arrays, tables
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.patterns import Pattern

_LAYOUT = ["chunk_shape", "shard_shape", "codec"]
_DASK = ["scheduler", "n_threads", "threads_per_worker", "dask_label"]
_WHOLE = {
    "write": ("Writing the array", "creating it and storing every block through Dask"),
    "read": ("Reading the whole array", "opening it and decoding every block through Dask"),
    "total": ("Writing and reading", "the sum of the two"),
}
_MOST_PRINTED = 4


@dataclass(frozen=True)
class Candidate:
    layout: ChunkLayout
    dask: DaskConfig | None  # None for a pattern, which is read without Dask
    times: list[float]
    requests: float
    failures: int
    is_tied: bool = True  # whether it is the fastest, or cannot be told from it

    @property
    def mean(self) -> float:
        return statistics.fmean(self.times)

    @property
    def spread(self) -> str:
        if len(self.times) < 2:
            return "one run"
        return f"{human(min(self.times), 'seconds')} to {human(max(self.times), 'seconds')}"

    def __str__(self) -> str:
        return f"{self.layout}, {self.dask.label}" if self.dask else str(self.layout)


@dataclass(frozen=True)
class Recommendation:
    name: str
    title: str
    detail: str
    candidates: list[Candidate]  # sorted by mean time
    is_repeated: bool

    @property
    def tied(self) -> list[Candidate]:
        return [one for one in self.candidates if one.is_tied]

    @property
    def chosen(self) -> Candidate:
        """The candidate to recommend: among the tied ones with the fewest failed runs, that of the lowest
        mean.
        """
        return min(self.tied, key=lambda one: one.failures)

    @property
    def verdict(self) -> str:
        if len(self.candidates) == 1:
            return "only one candidate"
        if not self.is_repeated:
            return "not ranked"
        return "clear winner" if len(self.tied) == 1 else f"tie of {len(self.tied)}"

    @property
    def reason(self) -> str:
        """The verdict in a sentence or two."""
        if len(self.candidates) == 1:
            return "There is nothing to compare it with."
        if not self.is_repeated:
            return (
                "One repetition cannot tell a difference from noise, so this one merely had the lowest time."
            )
        slower = [one for one in self.candidates if not one.is_tied]
        if len(self.tied) == 1:
            return f"The next takes {slower[0].mean / self.chosen.mean:.2f} times as long."
        others = len(self.tied) - 1
        return (
            f"These runs cannot tell it from {others} other{'s' * (others > 1)}, which may do just as well."
        )

    def lines(self) -> Iterator[str]:
        yield f"{self.title}: {self.verdict}"
        others = [one for one in self.tied if one is not self.chosen and self.is_repeated]
        for one in [self.chosen, *others][:_MOST_PRINTED]:
            yield f"  {human(one.mean, 'seconds'):>8}  {one}  ({one.spread})"
        if (more := len(others) + 1 - _MOST_PRINTED) > 0:
            yield f"  {'':>8}  and {more} more"


def layout_of(chunks: str, shards: str, codec: str) -> ChunkLayout:
    return ChunkLayout(arrays.shape_of(chunks, "the chunk"), arrays.shard_of(shards or None), codec)


def advise(rows: pd.DataFrame, patterns: Sequence[Pattern]) -> list[Recommendation]:
    """A recommendation for writing, reading and each pattern, from the tidy rows of one array in one store.

    Patterns are read without Dask, so a layout's runs under all Dask setups count together.
    """
    subjects = _WHOLE | {one.name: (one.title, one.detail) for one in patterns}
    found = []
    for name in (*_WHOLE, *tables.pattern_names(rows)):
        if not (candidates := sorted(_candidates(rows, name), key=lambda one: one.mean)):
            continue
        passed = rows[rows["error"] == ""]
        is_repeated = passed["repetition"].nunique() > 1 and any(one.times[1:] for one in candidates)
        tied = ties.tied([one.times for one in candidates]) if is_repeated else [True] * len(candidates)
        ranked = [replace(one, is_tied=flag) for one, flag in zip(candidates, tied, strict=True)]
        found.append(Recommendation(name, *subjects.get(name, (name, "")), ranked, is_repeated))
    return found


def _candidates(rows: pd.DataFrame, name: str) -> Iterator[Candidate]:
    for key, runs in rows.groupby([*_LAYOUT, *_DASK] if name in _WHOLE else _LAYOUT):
        passed = runs[runs["error"] == ""]
        if times := passed[f"{name}_wall_s"].dropna().tolist():
            requests = passed[f"{name}_requests"].mean() if f"{name}_requests" in passed else math.nan
            dask = DaskConfig(*key[3:]) if name in _WHOLE else None
            yield Candidate(layout_of(*key[:3]), dask, times, requests, len(runs) - len(passed))
