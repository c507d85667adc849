"""The output of a sweep: the two tables, the HTML page, and the text that is printed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from chunkmark.render import pages
from chunkmark.render.units import human
from chunkmark.sweep import arrays, chart, patterns, rankings, recipe, tables, weights, wording
from chunkmark.sweep.arrays import Array, Shape, spelled
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.plan import SweepPlan
from chunkmark.sweep.rankings import Candidate, Ranking
from chunkmark.sweep.recommendation import Choice, Recommendation, recommend
from chunkmark.system.files import write_whole

PAGE = "benchmark_report.html"

_SUBJECT = ["shape", "dtype", "store", "stack", "tmp_dir_root"]
_READS = {
    "cold": "Reads were cold: the files were dropped from the system's cache, and came from the disk.",
    "warm": "Reads were warm: they could not be shown to come from a disk, and not from the system's cache.",
    "remote": "Reads came from S3, with nothing cached in the client. The server's own cache was left alone.",
}


@dataclass(frozen=True)
class Section:
    """The report on one array in one store. Rows of different arrays or stores are never ranked together."""

    rows: pd.DataFrame
    plan: SweepPlan
    weights: Mapping[str, float]

    @property
    def title(self) -> str:
        array = self.plan.array
        return f"{spelled(array.shape)} {array.dtype}, {human(array.nbytes, 'bytes')}"

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings.rank(self.rows, self.plan.patterns)

    @cached_property
    def recommendation(self) -> Recommendation | None:
        if not (measured := [one.name for one in self.rankings if one.name != "total"]):
            return None
        return recommend(self.rankings, weights.shares(self.weights, measured, self.plan.array.names))

    def trade_off(self, found: Ranking) -> str:
        return wording.trade_off(found, [one for one in self.rankings if one.name != "total"])

    @cached_property
    def configurations(self) -> list[dict[str, Any]]:
        records = tables.summary(self.rows).to_dict("records")
        return [one | {"layout": _layout(one), "dask": _dask(one)} for one in records]

    @property
    def failures(self) -> list[str]:
        failed = self.rows[self.rows["error"] != ""].to_dict("records")
        return [
            f"{_layout(one)}, {_dask(one)}, repetition {one['repetition']}: {one['error']}" for one in failed
        ]

    @property
    def reads(self) -> str:
        kinds = self.rows.loc[self.rows["error"] == "", "read_cache"].value_counts()
        if len(kinds) > 1:
            counts = " and ".join(f"{kind or 'unknown'} in {runs}" for kind, runs in kinds.items())
            return f"Reads were {counts} of the runs, which favours the warm ones; see the column read_cache."
        return "" if kinds.empty else _READS.get(kinds.index[0], "")

    @property
    def cautions(self) -> list[str]:
        found = list(self.plan.cautions)
        if self.failures:
            found.append(
                f"{len(self.failures)} of {len(self.rows)} runs failed, and are left out of the figures."
            )
        if any(not one.is_repeated and one.candidates[1:] for one in self.rankings):
            found.append("With one repetition the noise is unknown, so nothing is ranked: ask for 3 or more.")
        return found

    def label(self, one: Candidate | Choice) -> str:
        """A candidate's label in a chart.

        It leaves out the codec and Dask setup if all candidates share them.
        """
        layout = one.layout
        parts = [spelled(layout.chunks) + (f" in {spelled(layout.shards)}" if layout.shards else "")]
        parts += [layout.codec] if self.rows["codec"].nunique() > 1 else []
        parts += [one.dask.short_label] if one.dask and self.rows["dask_label"].nunique() > 1 else []
        return ", ".join(parts) + (" (present)" if layout == self.plan.present else "")

    def chart(self, found: Ranking) -> dict[str, Any]:
        return chart.chart(found, self.label)

    def code(self, one: Candidate | Choice) -> str:
        """The complete code that writes the Dask array `data` to `store` with this candidate's settings."""
        array, address = self.plan.array, self.plan.address
        parts = [recipe.group_code(array), recipe.layout_code(array, one.layout)]
        if one.dask:
            parts.insert(
                0, recipe.dask_code(one.dask, address if one.dask.label == f"cluster({address})" else None)
            )
        return "\n".join(parts)

    def against_present(self, found: Ranking) -> str:
        if not found.is_repeated or not found.candidates[1:]:
            return ""
        for one in found.candidates:
            if one.layout == self.plan.present:
                if one.is_tied:
                    return "Your present layout is tied with the fastest."
                return f"Your present layout takes {one.mean / found.chosen.mean:.2f} times as long."
        return ""

    def lines(self) -> Iterator[str]:
        yield f"Best configurations for {self.title}; {self.plan.facts['Store']}"
        for found in self.rankings:
            yield ""
            yield from found.lines()
            yield from (f"  {text}" for text in (self.trade_off(found), self.against_present(found)) if text)
        if self.recommendation:
            yield ""
            yield from wording.lines(self.recommendation, self.plan.present, is_even=not self.weights)
        yield ""
        yield from filter(None, [self.reads, *self.plan.skipped, *self.cautions])


def write(
    rows: pd.DataFrame, folder: Path, plan: SweepPlan | None, patch: Shape | None, mix: Mapping[str, float]
) -> str:
    """Write the tables and the page, and return the text to print.

    `plan` is that of the suite's last sweep. It is used only if the rows belong to that sweep.
    """
    tables.write(rows, folder)
    groups = tables.tidy(rows).groupby(_SUBJECT, sort=False)
    sections = [
        Section(own, _plan_of(own, plan if len(groups) == 1 else None, patch), mix) for _, own in groups
    ]
    context = {"sections": sections, "human": human, "spelled": spelled, "most_bars": chart.MOST_BARS}
    context |= {"wording": wording, "times_as_long": rankings.times_as_long, "tables": tables}
    write_whole(folder / PAGE, pages.render("chunkmark.sweep", "report.html", standalone=True, **context))
    return "\n".join([*(line for one in sections for line in one.lines()), f"Report: {folder / PAGE}"])


def _plan_of(rows: pd.DataFrame, plan: SweepPlan | None, patch: Shape | None) -> SweepPlan:
    shape, dtype, store, stack, root = rows[_SUBJECT].iloc[0]
    array = Array(arrays.shape_of(shape, "the shape"), arrays.dtype_of(dtype))
    if plan and (plan.array.shape, plan.array.dtype, plan.subject) == (
        array.shape,
        array.dtype,
        (store, stack, root),
    ):
        return plan
    found = patterns.patterns(array, patterns.KINDS, patch if len(patch or ()) == len(array.shape) else None)
    facts = {"Store": f"{store} {root}".strip()} | ({"Stack": stack} if stack else {})
    return SweepPlan(array, [], found, facts=facts)


def _layout(record: dict[str, Any]) -> ChunkLayout:
    return rankings.layout_of(record["chunk_shape"], record["shard_shape"], record["codec"])


def _dask(record: dict[str, Any]) -> str:
    fields = ("scheduler", "n_threads", "threads_per_worker", "dask_label")
    return DaskConfig(*(record[name] for name in fields)).short_label
