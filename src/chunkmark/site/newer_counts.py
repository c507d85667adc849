"""The counts that the nightly took of new releases, which continue a curve after its last month."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.model.metrics import Metric
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.results import nightly_curves
from chunkmark.site.curves import History, WorkloadCurve
from chunkmark.site.releases import Releases
from chunkmark.workspace import Workspace


@dataclass(frozen=True)
class NewerCount:
    day: date
    value: float
    changes: Sequence[PackageChange]  # of the tracked packages, since the count before


class NewerCounts:
    def __init__(self, workspace: Workspace, releases: Releases) -> None:
        locks = [*releases.locks.values(), *nightly_curves.releases(workspace)]
        self._releases = Releases(locks, releases.tracked)
        files = nightly_curves.counts_files(workspace)
        self._files = {day: files(lock) for day, lock in self._releases.locks.items()}

    def of(self, history: History, curve: WorkloadCurve, metric: Metric) -> list[NewerCount]:
        """`curve` is that of the metric. A new month is listed too, until its timing puts it on the curve."""
        is_local = curve.workload.label in history.local
        holds = history.network == DEFAULT_NETWORK or (
            is_local and history.network.shares_local_results_with(DEFAULT_NETWORK)
        )
        if not (holds and curve.points) or history.extras or history.python != DEFAULT_PYTHON:
            return []
        found, earlier, last = [], max(curve.points), max(curve.results)
        for day, file in self._files.items():
            if day > last and (value := file.of(curve.workload).values.get(metric)) is not None:
                found.append(NewerCount(day, value, self._releases.package_changes(earlier, day)))
                earlier = day
        return found
