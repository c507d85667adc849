"""What is known about the cause of each point of a curve, for its tooltip, its link and its month's card."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.site import addresses, metric_curves, words
from chunkmark.site.changes import Change, count_beside
from chunkmark.site.curves import History

_MOST_NAMED = 5  # packages in a tooltip


@dataclass(frozen=True)
class PointCause:
    text: str
    address: str | None = None  # under html/, of the finding on its release's page; None if not confirmed


class PointCauses:
    def __init__(self, history: History, changes: Sequence[Change]) -> None:
        """A change belongs to the first point that has it, unless the curve starts only there."""
        self._confirmed = [change for change in changes if change.finding]
        self._causes: dict[tuple[str, date, Metric], list[PointCause]] = defaultdict(list)
        beside = (count_beside(one, metric) for one in self._confirmed for metric in METRICS)
        for change in (*changes, *filter(None, beside)):
            if change.day and change.label in history.curves and not change.is_elsewhere:
                days = metric_curves.curve_of(history.curves[change.label], change.metric).points
                day = next((day for day in days if day >= change.day), None)
                if day and day != min(days):
                    cause = _confirmed(change, change.finding) if change.finding else self._hint(change)
                    self._causes[change.label, day, change.metric].append(cause)

    def at(self, label: str, day: date, metric: Metric = "time") -> Sequence[PointCause]:
        return self._causes.get((label, day, metric), ())

    def _hint(self, step: Change) -> PointCause:
        """A culprit that was confirmed in the same months and direction is likely, but is not proven."""
        first, last = step.days
        hints = dict.fromkeys(
            _named(one.package_changes, " with ")
            for one in self._confirmed
            if one.day and first <= one.day <= last and one.is_worse == step.is_worse
        )
        text = f"Not confirmed: {_size(step)}."
        if hints:
            named = "; ".join(hints)
            return PointCause(f"{text} Confirmed then for other workloads, metrics or machines: {named}.")
        if not step.package_changes:
            return PointCause(text)
        more = len(step.package_changes[_MOST_NAMED:])
        new = _named(step.package_changes[:_MOST_NAMED], ", ") + (f" and {more} more" if more else "")
        return PointCause(f"{text} New then: {new}.")


def _confirmed(change: Change, finding: Finding) -> PointCause:
    return PointCause(f"{_named(finding.culprits, ' with ')} ({_size(change)}).", addresses.finding(finding))


def _named(packages: Iterable[PackageChange], separator: str) -> str:
    return separator.join(map(words.new_version, packages))


def _size(change: Change) -> str:
    return words.change(change.before, change.after, change.unit, change.metric, is_sure=True)
