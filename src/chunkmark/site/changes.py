"""What got worse or better, and whether it still stands.

A finding is a confirmed change. A step in a curve that no finding explains is a suspected one.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from packaging.version import Version

from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.network import Network
from chunkmark.model.workload import is_floor
from chunkmark.site import metric_curves, words
from chunkmark.site.curves import THRESHOLD, History, WorkloadCurve
from chunkmark.site.dating import DatedFinding
from chunkmark.site.releases import Releases
from chunkmark.stats import levels, steps


@dataclass(frozen=True)
class Change:
    label: str  # the workload's
    unit: str
    before: float
    after: float
    day: date | None  # the first snapshot that has it, if any has
    package_changes: Sequence[
        PackageChange
    ]  # the culprits, or if suspected, the tracked packages that changed
    check: str
    finding: Finding | None = None
    stands: bool = True
    undone_by: "Change | None" = None
    # The curve's last month, its level before the change, and its level in the last months.
    latest: tuple[date, float, float] | None = None

    @property
    def shift(self) -> float:
        """The size of the change as in `steps.signed_size`, which is positive for a regression."""
        return steps.signed_size(self.before, self.after)

    @property
    def metric(self) -> Metric:
        return self.finding.metric if self.finding else "time"

    @property
    def is_worse(self) -> bool:
        return self.after > self.before

    @property
    def is_commit(self) -> bool:
        return any(package.is_commit for package in self.package_changes)


def _levels(curve: WorkloadCurve | None, day: date | None) -> tuple[float, float] | None:
    return levels.around(curve.points, day, curve.window) if curve and day else None


def suspected(curve: WorkloadCurve, network: Network, releases: Releases) -> Iterator[Change]:
    """The lasting steps of a curve. One odd month raises no suspicion, unless it is the newest."""
    workload = curve.workload
    if is_floor(workload.name):
        return
    size = [] if workload.size == "small" else ["--size", workload.size]
    result = next(iter(curve.results.values()))
    extras = [word for extra in result.extras for word in ("--with", extra)]
    arguments = [*(result.source or size), "--bench", workload.pattern, *extras, *network.arguments]
    for earlier, day, before, after in levels.lasting_steps(curve.points, curve.threshold, curve.window):
        check = shlex.join(["chunkmark", "blame", f"{words.month(earlier)}..{words.month(day)}", *arguments])
        yield Change(
            workload.label, workload.unit, before, after, day, releases.package_changes(earlier, day), check
        )


def _confirmed(dated: DatedFinding) -> Change:
    finding = dated.finding
    before, after = finding.values
    return Change(
        finding.workload,
        finding.unit,
        before,
        after,
        dated.day,
        finding.culprits,
        finding.command,
        finding,
        stands=not dated.is_superseded,
    )


def _order(change: Change) -> tuple[date, bool, list[Version], date]:
    """Sort by snapshot, then by release. Commits come last, in the order in which they were found."""
    found = change.finding.found if change.finding else date.min
    versions = [package.release for package in change.package_changes if package.release]
    return change.day or date.max, change.is_commit, [] if change.is_commit else versions, found


def _judged(change: Change, later: Sequence[Change], curve: WorkloadCurve | None) -> Change:
    """Decide whether a change stands: a later change may undo it, or the curve may return by itself."""
    is_undone = partial(levels.is_undone, change.shift, threshold=curve.threshold if curve else THRESHOLD)
    # Users get nothing from a commit until it is released.
    later = [other for other in later if other.is_commit == change.is_commit and other.stands]
    around, left = _levels(curve, change.day), change.shift
    if curve and around and change.day:
        last_step = change.day
        while later and later[0].day and (then := _levels(curve, later[0].day)):
            last_step, other = later[0].day, later.pop(0)
            left = left + other.shift if other.day == change.day else steps.signed_size(around[0], then[1])
            if other.is_worse != change.is_worse and is_undone(left):
                return replace(change, stands=False, undone_by=other)
        recent = [day for day in curve.points if day >= last_step][-curve.window :]
        now = levels.level_beside_step(curve.points, recent)
        change = replace(change, latest=(recent[-1], around[0], now))
        if abs(change.shift) > curve.noise and is_undone(left := steps.signed_size(around[0], now)):
            return replace(change, stands=False)
    for other in later:  # after the curve's last month, only the findings' ratios are known
        left += other.shift
        if other.is_worse != change.is_worse and is_undone(left):
            return replace(change, stands=False, undone_by=other)
    return change


def _explains(finding: Change, step: Change, curve: WorkloadCurve) -> bool:
    """Whether a finding accounts for a step. If the curve lacks its month, the next month shows the step."""
    shown = next((day for day in curve.points if finding.day and day >= finding.day), None)
    return (shown, finding.is_worse) == (step.day, step.is_worse)


def of_workload(
    curve: WorkloadCurve | None,
    dated: Iterable[DatedFinding],
    network: Network,
    releases: Releases,
    metric: Metric = "time",
) -> list[Change]:
    """The changes of one metric of one workload, oldest first. Only steps in time are suspected.

    A finding about another metric says nothing of this one: more calls can be faster.
    """
    found = [_confirmed(one) for one in dated if one.finding.metric == metric]
    curve = curve and metric_curves.curve_of(curve, metric)
    if curve and metric == "time":
        found += [
            s for s in suspected(curve, network, releases) if not any(_explains(f, s, curve) for f in found)
        ]
    found.sort(key=_order)
    return [_judged(change, found[at + 1 :], curve) for at, change in enumerate(found)]


def of_history(
    history: History, others: Iterable[History], dated: Iterable[DatedFinding], releases: Releases
) -> list[Change]:
    """All changes of a history, largest first.

    A finding is a paired comparison, so it holds on other machines too. The longest curve of its workload,
    which may be another machine's, decides whether it still stands.
    """
    dated = [one for one in dated if history.admits(one.finding)]
    peers = [
        history,
        *(
            other
            for other in others
            if other.arguments == history.arguments and other.python == history.python
        ),
    ]
    found: list[Change] = []
    for label in dict.fromkeys([*history.curves, *(one.finding.workload for one in dated)]):
        mine = [one for one in dated if one.finding.workload == label]
        own = history.curves.get(label)
        curves = [peer.curves[label] for peer in peers if label in peer.curves and peer.curves[label].points]
        longest = max(curves, key=lambda curve: (len(curve.points), max(curve.points)), default=own)
        for metric in [m for m in METRICS if m == "time" or any(one.finding.metric == m for one in mine)]:
            changes = of_workload(own, mine, history.network, releases, metric)
            if mine and longest is not own:
                judged = of_workload(longest, mine, history.network, releases, metric)
                changes = [change for change in changes if not change.finding]
                changes += [replace(change, latest=None) for change in judged if change.finding]
            found += changes
    return sorted(found, key=lambda change: -abs(change.shift))
