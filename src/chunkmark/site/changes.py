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
from chunkmark.model.metrics import LEAST_MEMORY_BYTES, METRICS, Metric
from chunkmark.model.network import Network
from chunkmark.model.workload import is_floor
from chunkmark.runner.machine import REFERENCE
from chunkmark.site import metric_curves, words
from chunkmark.site.curves import THRESHOLD, History, WorkloadCurve
from chunkmark.site.dating import DatedFinding
from chunkmark.site.releases import Releases
from chunkmark.stats import levels, steps

_LEAST_EXPLAINED = 1 / 3  # of a step's size: a finding of 1.1x does not explain a step of 3x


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
    # If a gap or noise hides the month of a suspected step, the first snapshot that may have it.
    earliest: date | None = None
    is_elsewhere: bool = False  # another machine confirmed it, so it says nothing of this one's curve
    metric: Metric = "time"

    @property
    def days(self) -> list[date]:
        """The first and the last snapshot that may have brought it. A finding has only one."""
        return [self.earliest or self.day, self.day] if self.day else []

    @property
    def shift(self) -> float:
        """The size of the change as in `steps.signed_size`, which is positive for a regression."""
        return steps.signed_size(self.before, self.after)

    @property
    def is_worse(self) -> bool:
        return self.after > self.before

    @property
    def is_commit(self) -> bool:
        return any(package.is_commit for package in self.package_changes)

    @property
    def undone_in(self) -> str | None:
        """The release that `blame` found to undo it, which may be newer than the curve."""
        return self.finding.remedy.undone_in if self.finding and self.finding.remedy else None


def suspected(
    curve: WorkloadCurve, network: Network, releases: Releases, metric: Metric = "time"
) -> Iterator[Change]:
    """The lasting steps of one metric's curve. One odd month raises no suspicion, unless it is the newest."""
    workload = curve.workload
    if is_floor(workload.name):
        return
    result = next(iter(curve.results.values()))
    extras = [word for extra in result.extras for word in ("--with", extra)]
    arguments = [*curve.arguments, *extras, *network.arguments]
    arguments += [] if metric == "time" else ["--metric", metric]
    least = LEAST_MEMORY_BYTES if metric == "memory" else 0
    for day in curve.step_days:
        if (around := curve.levels_around(day)) and abs(around[1] - around[0]) >= least:
            earlier = levels.last_before(curve.points, day, curve.window, curve.step_days, curve.noise)
            months = f"{words.month(earlier)}..{words.month(day)}"
            yield Change(
                workload.label,
                workload.unit,
                *around,
                day,
                releases.package_changes(earlier, day),
                shlex.join(["chunkmark", "blame", months, *arguments]),
                earliest=next((other for other in releases.locks if earlier < other < day), None),
                metric=metric,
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
        metric=finding.metric,
    )


def count_beside(change: Change, metric: Metric) -> Change | None:
    """How a count moved together with a confirmed change of another metric, if it did."""
    if not change.finding or metric == change.metric or metric not in change.finding.counts:
        return None
    before, after = change.finding.counts[metric]
    return replace(change, unit=METRICS[metric].unit, before=before, after=after, metric=metric)


def _order(change: Change) -> tuple[date, bool, list[Version], date]:
    """Sort by snapshot, then by release. Commits come last, in the order in which they were found."""
    found = change.finding.found if change.finding else date.min
    versions = [package.release for package in change.package_changes if package.release]
    return change.day or date.max, change.is_commit, [] if change.is_commit else versions, found


def _judged(change: Change, later: Sequence[Change], curve: WorkloadCurve | None) -> Change:
    """Decide whether a change stands: a later change or release may undo it, or the curve may return."""
    is_undone = partial(levels.is_undone, change.shift, threshold=curve.threshold if curve else THRESHOLD)
    # Users get nothing from a commit until it is released.
    later = [other for other in later if other.is_commit == change.is_commit and other.stands]
    around, left = curve.levels_around(change.day) if curve else None, change.shift
    if curve and around and change.day:
        last_step = change.day
        while later and later[0].day and (then := curve.levels_around(later[0].day)):
            last_step, other = later[0].day, later.pop(0)
            left = left + other.shift if other.day == change.day else steps.signed_size(around[0], then[1])
            if other.is_worse != change.is_worse and is_undone(left):
                return replace(change, stands=False, undone_by=other)
        recent = levels.stretch([day for day in curve.points if day >= last_step][::-1], curve.window)[::-1]
        now = levels.level_beside_step(curve.points, recent)
        change = replace(change, latest=(recent[-1], around[0], now))
        if abs(change.shift) > curve.noise and is_undone(left := steps.signed_size(around[0], now)):
            return replace(change, stands=False)
    for other in later:  # after the curve's last month, only the findings' ratios are known
        left += other.shift
        if other.is_worse != change.is_worse and is_undone(left):
            return replace(change, stands=False, undone_by=other)
    return replace(change, stands=False) if change.undone_in else change


def _is_explained(step: Change, findings: Iterable[Change], curve: WorkloadCurve) -> bool:
    """Whether the findings of a step's months and direction add up to a fair part of it."""
    first, last = step.days
    explained = sum(
        abs(one.shift)
        for one in findings
        if one.day and first <= one.day <= last and one.is_worse == step.is_worse
    )
    return explained > 0 and explained >= min(
        abs(step.shift) * _LEAST_EXPLAINED, abs(step.shift) - curve.noise
    )


def of_workload(
    curve: WorkloadCurve | None,
    dated: Iterable[DatedFinding],
    network: Network,
    releases: Releases,
    metric: Metric = "time",
) -> list[Change]:
    """The changes of one metric of one workload, oldest first.

    A finding about another metric explains a step only by the counts that it has measured, and so never
    a step in time: more calls can be faster. A step in CPU time is not suspected, since it mostly repeats one
    in time.
    """
    confirmed = [_confirmed(one) for one in dated]
    found = [change for change in confirmed if change.metric == metric]
    curve = curve and metric_curves.curve_of(curve, metric)
    if curve and metric != "cpu-time":
        known = [*found, *filter(None, (count_beside(change, metric) for change in confirmed))]
        lasting = suspected(curve, network, releases, metric)
        found += [step for step in lasting if not _is_explained(step, known, curve)]
    found.sort(key=_order)
    return [_judged(change, found[at + 1 :], curve) for at, change in enumerate(found)]


def _was_measured_on(finding: Finding, history: History, histories: Sequence[History]) -> bool:
    """Whether a finding is this machine's. It names only its hardware and its day.

    Where two machines have that hardware, it is not the one whose first run came after that day.
    """
    began: dict[str, str] = {}
    for one in (history, *histories):
        for run in one.runs:
            if run.hardware == (finding.cpu, finding.cores):
                began[one.machine] = min(run.name[:8], began.get(one.machine, run.name[:8]))  # as in 20250131
    return history.machine in began and began[history.machine] <= max(
        f"{finding.found:%Y%m%d}", min(began.values())
    )


def of_history(
    history: History, histories: Sequence[History], dated: Iterable[DatedFinding], releases: Releases
) -> list[Change]:
    """All changes of a history, largest first. The first of `histories` is the front page.

    The reference machine and the catalogue's front page are the project's record, and list every finding as
    confirmed. On any other machine, the findings that it did not measure are marked, and explain no step. The
    longest curve of a finding's workload, which may be another machine's, decides whether it still stands.
    """
    is_record = history.machine == REFERENCE or (history in histories[:1] and not history.own_curves)
    dated = [one for one in dated if history.admits(one.finding)]
    here = [one for one in dated if is_record or _was_measured_on(one.finding, history, histories)]
    peers = [
        history,
        *(
            other
            for other in histories
            if other.arguments == history.arguments and other.python == history.python
        ),
    ]
    found: list[Change] = []
    for label in dict.fromkeys([*history.curves, *(one.finding.workload for one in dated)]):
        every = [one for one in dated if one.finding.workload == label]
        mine = [one for one in every if one in here]
        own = history.curves.get(label)
        curves = [peer.curves[label] for peer in peers if label in peer.curves and peer.curves[label].points]
        longest = max(curves, key=lambda curve: (len(curve.points), max(curve.points)), default=own)
        metrics = {*(metric_curves.recorded(own) if own else ()), *(one.finding.metric for one in every)}
        for metric in [metric for metric in METRICS if metric in metrics]:
            changes = of_workload(own, mine, history.network, releases, metric)
            if every and (longest is not own or mine != every):
                measured = [one.finding for one in mine]
                changes = [change for change in changes if not change.finding]
                changes += [
                    replace(change, latest=None, is_elsewhere=change.finding not in measured)
                    for change in of_workload(longest, every, history.network, releases, metric)
                    if change.finding
                ]
            found += changes
    return sorted(found, key=lambda change: -abs(change.shift))
