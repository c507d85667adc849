"""The open, load and write curves, and their overall factors."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.model.workload import SIZES, is_floor
from chunkmark.site import words
from chunkmark.site.curves import History, WorkloadCurve
from chunkmark.stats.levels import level
from chunkmark.stats.steps import size as step_size

DATASET = {"small": "64 MB", "full": "1 GB"}
_CHUNK = {"small": "17 MB", "full": "219 MB"}
_STEPS = {
    "Open": ("Open.time_open",),
    "Load": ("Load.time_load", "LoadFloor.time_floor"),
    "Write": ("Write.time_to_zarr", "WriteFloor.time_floor"),
}
_STORES = ("s3fs", "obstore", "local")


@dataclass(frozen=True)
class Trend:
    """A store's first months compared with its last. With a single month there is no `before`."""

    store: str
    curve: WorkloadCurve
    before: float | None
    after: float
    early: Sequence[date]
    late: Sequence[date]
    against: str  # the store whose curve gave `before`

    @property
    def periods(self) -> tuple[str, str]:
        return words.period(self.early), words.period(self.late)

    @property
    def tone(self) -> str:
        return words.tone(self.before or self.after, self.after)


@dataclass(frozen=True)
class Panel:
    title: str
    series: Mapping[str, WorkloadCurve]

    @property
    def factors(self) -> list[Trend]:
        return [self._factor(store) for store in _STORES if store in self.series]

    @property
    def floors(self) -> dict[str, tuple[WorkloadCurve, float]]:
        """Each floor's curve and its median."""
        floors = {name: curve for name, curve in self.series.items() if is_floor(curve.workload.name)}
        return {name: (curve, level(curve.points, curve.points)) for name, curve in floors.items()}

    @property
    def mixes_hardware(self) -> bool:
        return len({curve.run.hardware for curve in self.series.values() if curve.run}) > 1

    def _factor(self, store: str) -> Trend:
        """obstore came later than s3fs, so it is compared with s3fs's first months if one run
        measured both.
        """
        curve, s3fs, against = self.series[store], self.series.get("s3fs"), store
        if store == "obstore" and s3fs and s3fs.run == curve.run:
            against = "s3fs" if min(s3fs.points) < min(curve.points) else store
        early, late = self.series[against].ends[0], curve.ends[1]
        before = level(self.series[against].points, early) if early != late else None
        return Trend(store, curve, before, level(curve.points, late), early, late, against)


def _panel(title: str, history: History, benchmarks: Sequence[str], size: str, parameter: str) -> Panel:
    series = {
        f"{'floor, ' if is_floor(name) else ''}{curve.workload.params[parameter]}": curve
        for name in benchmarks
        for curve in history.of(name, size=size)
        if curve.points
    }
    return Panel(title, series)


def steps(history: History) -> dict[str, list[Panel]]:
    """The panels of each measured size. The size with more curves comes first, or else the larger size."""
    found = {}
    for size in reversed(SIZES):
        panels = (
            _panel(
                f"{step}, {DATASET[size]}", history, [f"xarray_workflow.{n}" for n in names], size, "store"
            )
            for step, names in _STEPS.items()
        )
        if drawn := [panel for panel in panels if panel.factors]:
            found[size] = drawn
    return dict(sorted(found.items(), key=lambda item: -sum(len(panel.factors) for panel in item[1])))


def own_panels(history: History) -> list[tuple[Panel, Trend]]:
    """A panel for each of the user's own curves, starting with the one that has changed most."""
    found = []
    for curve in history.own_curves:
        if curve.points:
            early, late = curve.ends
            before = level(curve.points, early) if early != late else None
            trend = Trend("", curve, before, level(curve.points, late), early, late, "")
            found.append((Panel(curve.workload.label, {"": curve}), trend))
    return sorted(
        found, key=lambda one: 0 if one[1].before is None else -step_size(one[1].before, one[1].after)
    )


def trends(panels: Sequence[Panel]) -> list[Trend]:
    return [factor for panel in panels for factor in panel.factors if factor.before is not None]


def usual_periods(factors: Sequence[Trend]) -> tuple[str, str] | None:
    """The two periods that most trends compare. The page names any others."""
    return statistics.mode(factor.periods for factor in factors) if factors else None


def picture_panels(history: History) -> list[Panel]:
    """The panels of the first size, and one for decoding a chunk."""
    size, panels = next(iter(steps(history).items()), ("small", []))
    decode = _panel(f"Decode, {_CHUNK[size]}", history, ["chunk_decode.Decode.time_decode"], size, "codec")
    return [*panels, decode] if decode.series else panels
