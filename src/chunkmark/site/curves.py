"""From cells to curves. Two values are joined or divided only if one sitting on one machine measured both."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby

from chunkmark.model.network import Network
from chunkmark.model.workload import Workload
from chunkmark.results.timings import StoredResult
from chunkmark.runner.machine import REFERENCE
from chunkmark.stats import steps
from chunkmark.stats.levels import Points

Sitting = tuple[str, str, int]  # its name, CPU and cores

WINDOW = 3  # a level is the median of so many months
THRESHOLD, COUNT_THRESHOLD = 0.2, 0.05  # the least change worth a reader's time
_ENOUGH = 0.8  # of the values that the fullest history has, for another to lead


def sitting(cell: StoredResult) -> Sitting:
    """Plain asv records none, so its results count as one."""
    return (cell.details.sitting, cell.details.cpu, cell.details.cores) if cell.details else ("", "", 0)


def lines(cells: Iterable[StoredResult]) -> Iterator[list[StoredResult]]:
    """Stretches that may be joined: one workload in one sitting, with no skip or failure between."""
    ordered = sorted(cells, key=lambda cell: (cell.workload.label, cell.date))
    for (_, status, _), line in groupby(ordered, lambda c: (c.workload.label, c.status, sitting(c))):
        if status == "ok":
            yield list(line)


@dataclass(frozen=True, eq=False)
class Curve:
    """One workload on one machine and link."""

    workload: Workload
    cells: Mapping[date, StoredResult]  # oldest first

    @cached_property
    def sitting(self) -> Sitting | None:
        """That of the whole curve. Results keep one value a month, so it is the one that still holds the
        most months, and the newest of equals. A month added later, or a renewal cut short, stands apart."""
        months = Counter(sitting(cell) for cell in self.cells.values() if cell.status == "ok")
        return max(months, key=lambda one: (months[one], one), default=None)

    @cached_property
    def points(self) -> Points:
        """The values of the whole curve."""
        whole = (cell for cell in self.cells.values() if sitting(cell) == self.sitting)
        return {cell.date: cell.value for cell in whole if cell.value is not None}

    @property
    def apart(self) -> list[date]:
        """The months whose values come from other sittings."""
        return [day for day, cell in self.cells.items() if cell.status == "ok" and day not in self.points]

    @property
    def threshold(self) -> float:
        return COUNT_THRESHOLD if self.workload.is_count else THRESHOLD

    @property
    def window(self) -> int:
        """How many months make a level. A count has no noise to smooth."""
        return 1 if self.workload.is_count else WINDOW

    @cached_property
    def noise(self) -> float:
        """The size of step, as in `steps.size`, up to which two values do not differ."""
        return steps.least_step(list(self.points.values()), self.threshold)

    def is_noise(self, before: float, after: float) -> bool:
        return steps.size(before, after) <= self.noise

    @property
    def ends(self) -> tuple[list[date], list[date]]:
        """The first and the last months, which overlap only if there is just one."""
        days = list(self.points)
        count = max(1, min(WINDOW, len(days) // 2))
        return days[:count], days[-count:]


@dataclass(frozen=True, eq=False)
class History:
    """What one machine measured under one link."""

    machine: str
    network: Network
    curves: Mapping[str, Curve]  # by the workload's label

    @cached_property
    def cells(self) -> list[StoredResult]:
        return [cell for curve in self.curves.values() for cell in curve.cells.values()]

    @cached_property
    def days(self) -> list[date]:
        return sorted({cell.date for cell in self.cells})

    @property
    def newest(self) -> date:
        """The month that most of its curves have got to."""
        return statistics.median_low([max(curve.cells) for curve in self.curves.values()])

    def of(self, benchmark: str, **params: object) -> list[Curve]:
        named = (curve for curve in self.curves.values() if curve.workload.name == benchmark)
        return [curve for curve in named if params.items() <= curve.workload.params.items()]


def histories(cells: Iterable[StoredResult], locked: Collection[str]) -> Sequence[History]:
    """The front page's comes first: of those that are about complete, the one that reaches furthest.

    `locked` has the identities of the snapshots. A result that lost its lock yields to one that has it.
    """
    grouped: defaultdict[tuple[str, Network], dict[str, dict[date, StoredResult]]] = defaultdict(dict)
    for cell in cells:
        months = grouped[cell.machine, cell.network].setdefault(cell.workload.label, {})
        if cell.date not in months or cell.identity in locked:
            months[cell.date] = cell
    found = [
        History(*place, {label: _curve(months) for label, months in workloads.items()})
        for place, workloads in grouped.items()
    ]
    sizes = {history: sum(len(curve.points) for curve in history.curves.values()) for history in found}
    enough = _ENOUGH * max(sizes.values(), default=0)
    return sorted(
        found,
        key=lambda h: (
            sizes[h] >= enough,
            not h.network.variables,
            h.newest,
            h.machine == REFERENCE,
            sizes[h],
        ),
        reverse=True,
    )


def _curve(months: Mapping[date, StoredResult]) -> Curve:
    return Curve(next(iter(months.values())).workload, dict(sorted(months.items())))
