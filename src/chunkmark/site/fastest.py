"""The tuned line: for each month, the fastest of several candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

from chunkmark.model.workload import Workload
from chunkmark.results.timings import StoredResult
from chunkmark.site.curves import WorkloadCurve, run_of


@dataclass(frozen=True, eq=False)
class FastestCurve(WorkloadCurve):
    """Its `workload` is the winner of the newest month."""

    winners: Mapping[date, Workload]

    @property
    def stretches(self) -> list[tuple[list[date], Workload]]:
        """Each run of months with the same winner, oldest first."""
        runs = (list(days) for _, days in groupby(self.winners, lambda day: self.winners[day].label))
        return [(days, self.winners[days[0]]) for days in runs]


def fastest(candidates: Sequence[WorkloadCurve]) -> FastestCurve | None:
    """None if no candidate has a value.

    Only the results of one run compete: the run of the longest curve, or the newest of those. A month in
    which no candidate has a value is a failure if any of them failed.
    """
    measured = [curve for curve in candidates if curve.points]
    if not measured:
        return None
    run = max(measured, key=lambda curve: (len(curve.points), curve.run)).run
    results = [result for curve in candidates for result in curve.results.values() if run_of(result) == run]
    best: dict[date, StoredResult] = {}
    for result in sorted(
        results, key=lambda r: (r.date, r.value is None, r.status != "failed", r.value or 0)
    ):
        best.setdefault(result.date, result)
    winners = {day: result.workload for day, result in best.items() if result.value is not None}
    newest = winners[max(winners)]
    # A chart joins only the results of one workload into a line.
    return FastestCurve(newest, {day: replace(one, workload=newest) for day, one in best.items()}, winners)
