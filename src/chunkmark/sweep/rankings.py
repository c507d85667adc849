"""From rows to a ranking of the candidates for each way of using the array."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
    by_round: dict[int, float]  # the mean time in each repetition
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
        return f"{self.layout}, {self.dask.short_label}" if self.dask else str(self.layout)


@dataclass(frozen=True)
class Ranking:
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
        """The winner: among the tied candidates with the fewest failed runs, that of the lowest mean."""
        return min(self.tied, key=lambda one: one.failures)

    @property
    def verdict(self) -> str:
        return verdict(len(self.candidates), len(self.tied), is_repeated=self.is_repeated)

    @cached_property
    def _by_layout(self) -> dict[ChunkLayout, list[Candidate]]:
        found = defaultdict(list)
        for one in self.candidates:
            found[one.layout].append(one)
        return found

    def results(self, layout: ChunkLayout) -> list[Candidate]:
        """The candidates with this layout, the fastest first."""
        return self._by_layout.get(layout, [])

    def result(self, layout: ChunkLayout, dask: DaskConfig | None) -> Candidate | None:
        """The candidate with this layout and Dask setup. Without a setup, it is the layout's fastest."""
        return next(
            (one for one in self.results(layout) if not (dask and one.dask) or one.dask == dask), None
        )

    def slowdown(self, one: Candidate) -> float:
        return max(one.mean, ties.SHORTEST) / max(self.candidates[0].mean, ties.SHORTEST)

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


def verdict(candidates: int, tied: int, *, is_repeated: bool) -> str:
    if candidates == 1:
        return "only one candidate"
    if not is_repeated:
        return "not ranked"
    return "clear winner" if tied == 1 else f"tie of {tied}"


def times_as_long(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}x"


def layout_of(chunks: str, shards: str, codec: str) -> ChunkLayout:
    return ChunkLayout(arrays.shape_of(chunks, "the chunk"), arrays.shard_of(shards or None), codec)


def rank(rows: pd.DataFrame, patterns: Sequence[Pattern]) -> list[Ranking]:
    """A ranking for writing, reading and each pattern, from the tidy rows of one array in one store.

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
        found.append(Ranking(name, *subjects.get(name, (name, "")), ranked, is_repeated))
    return found


def _candidates(rows: pd.DataFrame, name: str) -> Iterator[Candidate]:
    for key, runs in rows.groupby([*_LAYOUT, *_DASK] if name in _WHOLE else _LAYOUT):
        passed = runs[runs["error"] == ""]
        if times := passed[f"{name}_wall_s"].dropna().tolist():
            requests = passed[f"{name}_requests"].mean() if f"{name}_requests" in passed else math.nan
            dask = DaskConfig(*key[3:]) if name in _WHOLE else None
            by_round = passed.groupby("repetition")[f"{name}_wall_s"].mean().dropna().to_dict()
            yield Candidate(layout_of(*key[:3]), dask, times, by_round, requests, len(runs) - len(passed))
