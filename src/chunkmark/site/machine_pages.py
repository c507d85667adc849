"""The pages of one history: its five views, the heat map's data, and a page for each workload."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from chunkmark.model.metrics import METRICS
from chunkmark.render import pages
from chunkmark.site import (
    addresses,
    advice,
    change_groups,
    changes,
    charts,
    headline,
    metric_curves,
    table,
    tags,
    words,
)
from chunkmark.site.curves import COUNT_THRESHOLD, THRESHOLD, History, WorkloadCurve
from chunkmark.site.dating import DatedFinding
from chunkmark.site.newer_counts import NewerCounts
from chunkmark.site.point_causes import PointCauses
from chunkmark.site.releases import Releases
from chunkmark.site.sources import BenchmarkSources

_UP = "../../"  # from a history's folder to html/


class MachinePages:
    def __init__(
        self,
        history: History,
        histories: Sequence[History],
        findings: Sequence[DatedFinding],
        releases: Releases,
        sources: BenchmarkSources,
        has_stacks: bool,
        newer_counts: NewerCounts,
    ) -> None:
        self._history = history
        self._releases = releases
        self._sources = {label: sources.of(curve.workload) for label, curve in history.curves.items()}
        self.changes = changes.of_history(history, histories, findings, releases)
        self._causes = PointCauses(history, self.changes)
        self._render = partial(
            pages.render,
            "chunkmark.site",
            history=history,
            hardware=words.hardware(history.results),
            histories=histories,
            releases=releases,
            sources=self._sources,
            addresses=addresses,
            words=words,
            tags=tags,
            has_stacks=has_stacks,
            newer_counts=partial(newer_counts.of, history),
        )

    def files(self) -> Iterator[tuple[str, str]]:
        """The name and text of each file in the history's folder."""
        yield "index.html", self.views(root=_UP, folder="")
        summaries = {label: source.summary for label, source in self._sources.items()}
        yield "table.js", table.script(self._history, self._releases, summaries)
        for label, curve in self._history.curves.items():
            yield addresses.workload_page(label), self._workload(curve)

    def views(self, *, root: str, folder: str, has_recorded: bool = False) -> str:
        """The page of views.

        `root` and `folder` are the relative paths to html/ and to the history's folder.
        """
        return self._render(
            "front/index.html", root=root, folder=folder, views="", has_recorded=has_recorded, **self._facts
        )

    @cached_property
    def _facts(self) -> dict[str, Any]:
        of_time = [change for change in self.changes if change.metric == "time"]
        here = [change for change in self.changes if not change.is_elsewhere]
        return {
            "sizes": headline.steps(self._history),
            "own_panels": headline.own_panels(self._history),
            "headline": headline,
            "panel_chart": partial(charts.panel_chart, releases=self._releases, causes=self._causes),
            "styles": charts.STYLES,
            "losses": change_groups.StandingChanges.of(of_time, is_worse=True),
            "gains": change_groups.StandingChanges.of(of_time, is_worse=False),
            "past": [change for change in here if change.metric == "time" and not change.stands],
            "of_other_metrics": [change for change in here if change.metric != "time" and change.finding],
            "count_steps": change_groups.steps_in_counts(self.changes),
            "facets": tags.offered(curve.workload for curve in self._history.curves.values()),
            "elsewhere": [change for change in self.changes if change.is_elsewhere],
            "failures": change_groups.failures(self._history),
            "answers": advice.answers(self._history),
            "shades": table.SHADES,
            "thresholds": [round(100 * share) for share in (THRESHOLD, COUNT_THRESHOLD)],
        }

    def _workload(self, curve: WorkloadCurve) -> str:
        own_changes = [change for change in self.changes if change.label == curve.workload.label]
        shown = {*metric_curves.recorded(curve), *(change.metric for change in own_changes)}
        return self._render(
            "front/workload.html",
            root=_UP,
            folder="",
            views="index.html",
            curve=curve,
            metrics={metric: metric_curves.curve_of(curve, metric) for metric in METRICS if metric in shown},
            workload_chart=partial(charts.workload_chart, releases=self._releases, causes=self._causes),
            causes=self._causes,
            changes=own_changes,
            message=table.message,
        )
