"""Grouping results into curves. Two values are joined or compared only if the same run measured both."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from chunkmark.model.finding import Finding
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.model.network import DEFAULT_NETWORK, Network
from chunkmark.model.workload import Workload
from chunkmark.results import networks
from chunkmark.results.benchmark_list import source_of
from chunkmark.results.timings import StoredResult
from chunkmark.runner.machine import REFERENCE
from chunkmark.stats import levels, steps
from chunkmark.stats.levels import Points

WINDOW = 3  # a level is the median of so many months
THRESHOLD, COUNT_THRESHOLD = 0.2, 0.05  # the least change worth a reader's time
_NEARLY_COMPLETE = 0.8  # a history needs this fraction of the fullest one's values to be the front page


class RunKey(NamedTuple):
    name: str
    cpu: str
    cores: int

    @property
    def hardware(self) -> tuple[str, int]:
        return self.cpu, self.cores


def run_of(result: StoredResult) -> RunKey:
    """The run that measured a result. Plain asv records no run, so all its results count as one."""
    details = result.details
    return RunKey(details.sitting, details.cpu, details.cores) if details else RunKey("", "", 0)


def lines(results: Iterable[StoredResult]) -> Iterator[list[StoredResult]]:
    """The stretches that a chart may join: one workload in one run, with no skip or failure between."""
    ordered = sorted(results, key=lambda result: (result.workload.label, result.date))
    for (_, status, _), line in groupby(ordered, lambda c: (c.workload.label, c.status, run_of(c))):
        if status == "ok":
            yield list(line)


@dataclass(frozen=True, eq=False)
class WorkloadCurve:
    """The results of one workload on one machine and network."""

    workload: Workload
    results: Mapping[date, StoredResult]  # oldest first

    @cached_property
    def run(self) -> RunKey | None:
        """The curve's main run: the one that measured the most months, or the newest of those.

        A month that was added later, or a new run that was cut short, is drawn apart from the curve.
        """
        months = Counter(run_of(result) for result in self.results.values() if result.status == "ok")
        return max(months, key=lambda one: (months[one], one), default=None)

    @cached_property
    def points(self) -> Points:
        """The values of the main run."""
        whole = (result for result in self.results.values() if run_of(result) == self.run)
        return {result.date: result.value for result in whole if result.value is not None}

    @property
    def arguments(self) -> list[str]:
        """The options with which a command gets this workload alone."""
        size = [] if self.workload.size == "small" else ["--size", self.workload.size]
        return [*(source_of(self.workload.benchmark) or size), "--bench", self.workload.pattern]

    @property
    def other_run_days(self) -> list[date]:
        """The months whose values come from other runs."""
        return [
            day for day, result in self.results.items() if result.status == "ok" and day not in self.points
        ]

    @property
    def threshold(self) -> float:
        return COUNT_THRESHOLD if self.workload.is_exact else THRESHOLD

    @property
    def window(self) -> int:
        """How many months make a level. A count has no noise to smooth."""
        return 1 if self.workload.is_exact else WINDOW

    @cached_property
    def noise(self) -> float:
        """The size of step, as in `steps.size`, up to which two values do not differ."""
        return steps.least_step(list(self.points.values()), self.threshold)

    @cached_property
    def step_days(self) -> list[date]:
        """The first month after each lasting step."""
        return levels.lasting_steps(self.points, self.threshold, self.window)

    def levels_around(self, day: date | None) -> tuple[float, float] | None:
        """The levels before this day and from it on, each as far as the next step."""
        return levels.around(self.points, day, self.window, self.step_days) if day else None

    def is_noise(self, before: float, after: float) -> bool:
        return steps.size(before, after) <= self.noise

    @property
    def ends(self) -> tuple[list[date], list[date]]:
        """The first three and last three months, or fewer in a short curve. A single month is both."""
        days = list(self.points)
        count = max(1, min(WINDOW, len(days) // 2))
        return days[:count], days[-count:]


@dataclass(frozen=True, eq=False)
class History:
    """What one machine measured on one network, with one Python and one set of extras."""

    machine: str
    network: Network
    curves: Mapping[str, WorkloadCurve]  # by the workload's label
    python: str = DEFAULT_PYTHON
    extras: tuple[str, ...] = ()
    local: Collection[str] = ()  # the labels of the workloads that are known never to touch the server
    is_beside_plain: bool = False  # whether the same machine, Python and extras have a history under `plain`

    def admits(self, finding: Finding) -> bool:
        """Whether a finding holds under this history's network."""
        is_local = finding.uses_server is False or finding.workload in self.local
        is_shared = is_local and self.network.shares_local_results_with(finding.network)
        return finding.network == self.network or is_shared

    @cached_property
    def runs(self) -> set[RunKey]:
        return set(map(run_of, self.results))

    @property
    def arguments(self) -> list[str]:
        """The options with which a command gets this history's stacks and network."""
        return [*(word for extra in self.extras for word in ("--with", extra)), *self.network.arguments]

    @property
    def own_curves(self) -> list[WorkloadCurve]:
        """The curves of the user's own files, scripts and datasets."""
        return [curve for curve in self.curves.values() if source_of(curve.workload.benchmark)]

    @property
    def is_own(self) -> bool:
        return bool(self.extras or self.own_curves)

    @cached_property
    def results(self) -> list[StoredResult]:
        return [result for curve in self.curves.values() for result in curve.results.values()]

    @cached_property
    def days(self) -> list[date]:
        return sorted({result.date for result in self.results})

    @property
    def newest(self) -> date:
        """The month that most of the curves reach."""
        return statistics.median_low([max(curve.results) for curve in self.curves.values()])

    def of(self, benchmark: str, **params: object) -> list[WorkloadCurve]:
        named = (curve for curve in self.curves.values() if curve.workload.name == benchmark)
        return [curve for curve in named if params.items() <= curve.workload.params.items()]


# By machine, network, Python and extras, and then by a workload's label and by month.
_Grouped = dict[tuple[str, Network, str, tuple[str, ...]], dict[str, dict[date, StoredResult]]]


def histories(results: Iterable[StoredResult], locked: Collection[str]) -> Sequence[History]:
    """Group results by machine, network, Python and extras. The first history becomes the front page.

    It is the one that reaches the latest month among those that are nearly complete, unless another has the
    user's own workloads. Before that, the default network is preferred, and then `plain`. `locked` has the
    snapshots' identities: of two results for one month, the one whose lock still exists is used.
    """
    grouped: _Grouped = defaultdict(dict)
    stored = list(results)
    places = dict.fromkeys((one.machine, one.network, one.python, one.extras) for one in stored)
    for network in dict.fromkeys(place[1] for place in places):
        # Local curves may come from another network's files, so restore the order by name.
        for result in sorted(
            networks.under(stored, network), key=lambda r: (r.workload.name, r.workload.index)
        ):
            if (place := (result.machine, network, result.python, result.extras)) in places:
                months = grouped[place].setdefault(result.workload.label, {})
                if result.date not in months or result.identity in locked:
                    months[result.date] = result
    _drop_repeated(grouped)
    local = {label for label, uses in networks.server_use(stored).items() if not uses}
    found = [
        History(
            machine,
            network,
            {label: _curve(months) for label, months in workloads.items()},
            python,
            extras,
            local,
            (machine, Network(), python, extras) in grouped,
        )
        for (machine, network, python, extras), workloads in grouped.items()
    ]
    sizes = {history: sum(len(curve.points) for curve in history.curves.values()) for history in found}
    enough = _NEARLY_COMPLETE * max(sizes.values(), default=0)
    return sorted(
        found,
        key=lambda h: (
            bool(h.own_curves),
            sizes[h] >= enough,
            h.network == DEFAULT_NETWORK,
            h.network == Network(),
            h.newest,
            h.machine == REFERENCE,
            sizes[h],
        ),
        reverse=True,
    )


def _drop_repeated(grouped: _Grouped) -> None:
    """`plain` gets no pages of its own if it has only local curves, which the default network shows too."""
    for (machine, network, python, extras), curves in list(grouped.items()):
        default = grouped.get((machine, DEFAULT_NETWORK, python, extras), {})
        if network == Network() and curves.items() <= default.items():
            del grouped[machine, network, python, extras]


def _curve(months: Mapping[date, StoredResult]) -> WorkloadCurve:
    return WorkloadCurve(next(iter(months.values())).workload, dict(sorted(months.items())))
