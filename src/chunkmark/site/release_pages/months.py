"""What the curves show of each snapshot that has been traced to none of its releases."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.site import addresses
from chunkmark.site.changes import Change
from chunkmark.site.curves import History, WorkloadCurve
from chunkmark.site.releases import Releases


@dataclass(frozen=True)
class Month:
    day: date
    is_first: bool  # no snapshot is earlier
    earlier: date | None  # the last month before it that was measured, if this one was measured too
    suspected: int
    failing: dict[str, str]  # the workloads that began to fail, each with its address under html/


def months_of(releases: Releases, history: History | None, suspected: Sequence[Change]) -> dict[date, Month]:
    """Every snapshot, newest first."""
    measured, curves = (history.days, history.curves) if history else ([], {})
    folder = addresses.folder(history) if history else ""
    return {
        day: Month(
            day,
            is_first=day == min(releases.locks),
            earlier=max((other for other in measured if other < day and day in measured), default=None),
            suspected=sum(change.days[0] <= day <= change.days[1] for change in suspected),
            failing={
                label: f"{folder}/{addresses.workload_month(label, day)}"
                for label, curve in curves.items()
                if _begins_to_fail(curve, day)
            },
        )
        for day in reversed(releases.locks)
    }


def _begins_to_fail(curve: WorkloadCurve, day: date) -> bool:
    if day not in curve.results or curve.results[day].status != "failed":
        return False
    return [result.status for other, result in curve.results.items() if other < day][-1:] == ["ok"]
