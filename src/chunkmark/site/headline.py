"""The open, load and write curves, with default and with tuned settings, and their overall factors."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.model.outcome import NOTABLY_SLOW
from chunkmark.model.workload import SIZES, is_floor
from chunkmark.site import words
from chunkmark.site.curves import History, WorkloadCurve
from chunkmark.site.fastest import FastestCurve, fastest
from chunkmark.stats.levels import grade, level
from chunkmark.stats.steps import size as step_size

DATASET = {"small": "64 MB", "full": "1 GB"}
_CHUNK = {"small": "17 MB", "full": "219 MB"}
_STEPS = {"Open": "time_open", "Load": "time_load", "Write": "time_to_zarr"}
_STORES = ("s3fs", "obstore", "local")
_PLACES = ("local", "s3")


@dataclass(frozen=True)
class Trend:
    """A store's first months compared with its own last. With a single month there is no `before`."""

    store: str
    curve: WorkloadCurve
    before: float | None
    after: float
    early: Sequence[date]
    late: Sequence[date]

    @classmethod
    def of(cls, store: str, curve: WorkloadCurve) -> "Trend":
        early, late = curve.ends
        before = level(curve.points, early) if early != late else None
        return cls(store, curve, before, level(curve.points, late), early, late)

    @property
    def periods(self) -> tuple[str, str]:
        return words.period(self.early), words.period(self.late)

    @property
    def tone(self) -> str:
        """A change within the curve's threshold counts as neither slower nor faster."""
        is_slight = self.before is None or not grade(self.before, self.after, self.curve.threshold, ())
        return "quiet" if is_slight else words.tone(self.before or 0, self.after)


@dataclass(frozen=True)
class Panel:
    title: str
    series: Mapping[str, WorkloadCurve]

    @property
    def factors(self) -> list[Trend]:
        """The trend of each store with default settings."""
        return [Trend.of(store, self.series[store]) for store in _STORES if store in self.series]

    @property
    def tuned(self) -> list[Trend]:
        """The trends of the tuned lines. Both ends are tuned, so zarr 2's best meets zarr 3's best."""
        return [
            Trend.of(name, curve) for name, curve in self.series.items() if isinstance(curve, FastestCurve)
        ]

    def fastest_default(self, tuned: Trend) -> tuple[str, float] | None:
        """The fastest store with default settings in a tuned line's last months, and its time.

        None unless the tuned line's own run measured it in those months.
        """
        place = tuned.store.removeprefix("tuned, ")
        times = {
            store: level(curve.points, tuned.late)
            for store, curve in self.series.items()
            if store in _STORES and _place(store) == place
            if curve.run == tuned.curve.run and set(tuned.late) <= set(curve.points)
        }
        return min(times.items(), key=lambda item: item[1], default=None)

    @property
    def floors(self) -> dict[str, tuple[WorkloadCurve, float]]:
        """Each floor's curve and its median."""
        floors = {name: curve for name, curve in self.series.items() if is_floor(curve.workload.name)}
        return {name: (curve, level(curve.points, curve.points)) for name, curve in floors.items()}

    @property
    def mixes_hardware(self) -> bool:
        return len({curve.run.hardware for curve in self.series.values() if curve.run}) > 1

    @property
    def unequal_speed(self) -> float | None:
        """How many times slower the machine was in the slowest run than in the fastest, or None if slight.

        The reference task tells the speed. Virtual machines that name the same CPU can differ threefold.
        """
        by_run = defaultdict(list)
        for curve in self.series.values():
            for day in curve.points:
                if (details := curve.results[day].details) and details.reference_seconds:
                    by_run[curve.run].append(details.reference_seconds)
        medians = [statistics.median(times) for times in by_run.values()]
        factor = max(medians) / min(medians) if medians else 1
        return factor if factor >= NOTABLY_SLOW else None

    @property
    def obstore_against_s3fs(self) -> tuple[Sequence[date], float, float] | None:
        """obstore's last months, and the times of s3fs and obstore in them, if one run measured both."""
        s3fs, obstore = self.series.get("s3fs"), self.series.get("obstore")
        if not (s3fs and obstore and s3fs.run == obstore.run and set(obstore.ends[1]) <= set(s3fs.points)):
            return None
        late = obstore.ends[1]
        return late, level(s3fs.points, late), level(obstore.points, late)


def _series(history: History, benchmark: str, size: str, parameter: str) -> dict[str, WorkloadCurve]:
    return {c.workload.params[parameter]: c for c in history.of(benchmark, size=size) if c.points}


def _place(name: str) -> str:
    """Where a store, a candidate or a floor's way keeps its data: "obstore+zarrs" is on "s3"."""
    return "local" if name.startswith("local") else "s3"


def way(floor: WorkloadCurve) -> str:
    """How a floor does its work, as in "zarrs"."""
    return str(floor.workload.params.get("way", "+threads")).partition("+")[2].replace("-", " ")


def _step(history: History, step: str, size: str) -> Panel:
    defaults = _series(history, f"xarray_workflow.{step}.{_STEPS[step]}", size, "store")
    candidates = history.of(f"tuned.{step}.time_tuned", size=size)
    ways = _series(history, f"xarray_workflow.{step}Floor.time_floor", size, "store")
    ways |= _series(history, f"xarray_workflow.Other{step}Floor.time_floor", size, "way")
    hardware = {curve.run.hardware for curve in defaults.values() if curve.run}

    def rank(floor: WorkloadCurve) -> tuple[bool, float]:
        """A way that the defaults' hardware measured goes before a faster one from other hardware."""
        return not (floor.run and floor.run.hardware in hardware), level(floor.points, floor.points)

    series = dict(defaults)
    for place in reversed(_PLACES):
        if tuned := fastest([c for c in candidates if _place(c.workload.params["settings"]) == place]):
            series[f"tuned, {place}"] = tuned
    for place in _PLACES:
        if floors := [curve for name, curve in ways.items() if _place(name) == place]:
            series[f"floor, {place}"] = min(floors, key=rank)
    return Panel(f"{step}, {DATASET[size]}", series)


def steps(history: History) -> dict[str, list[Panel]]:
    """The panels of each measured size. The size with more curves comes first, or else the larger size."""
    found = {}
    for size in reversed(SIZES):
        panels = (_step(history, step, size) for step in _STEPS)
        if drawn := [panel for panel in panels if panel.factors or panel.tuned]:
            found[size] = drawn
    return dict(sorted(found.items(), key=lambda item: -sum(len(panel.factors) for panel in item[1])))


def own_panels(history: History) -> list[tuple[Panel, Trend]]:
    """A panel for each of the user's own curves, starting with the one that has changed most."""
    found = []
    for curve in history.own_curves:
        if curve.points:
            found.append((Panel(curve.workload.label, {"": curve}), Trend.of("", curve)))
    return sorted(
        found, key=lambda one: 0 if one[1].before is None else -step_size(one[1].before, one[1].after)
    )


def trends(panels: Sequence[Panel]) -> list[Trend]:
    return [factor for panel in panels for factor in panel.factors if factor.before is not None]


def tuned_trends(panels: Sequence[Panel]) -> list[Trend]:
    return [trend for panel in panels for trend in panel.tuned if trend.before is not None]


def tuned_on_s3(panels: Sequence[Panel]) -> dict[str, Trend]:
    """The tuned trends on S3, by "open", "load" and "write"."""
    return {
        panel.title.partition(",")[0].lower(): trend
        for panel in panels
        for trend in tuned_trends([panel])
        if trend.store == "tuned, s3"
    }


def usual_periods(factors: Sequence[Trend]) -> tuple[str, str] | None:
    """The two periods that most trends compare. The page names any others."""
    return statistics.mode(factor.periods for factor in factors) if factors else None


def picture_panels(history: History) -> list[Panel]:
    """The panels of the first size, and one for decoding a chunk."""
    size, panels = next(iter(steps(history).items()), ("small", []))
    decode = Panel(
        f"Decode, {_CHUNK[size]}", _series(history, "chunk_decode.Decode.time_decode", size, "codec")
    )
    return [*panels, decode] if decode.series else panels
