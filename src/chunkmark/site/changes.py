"""What got worse or better, and whether it still stands.

A finding is a confirmed change. A step in a curve that no finding explains is a suspected one.
"""

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from packaging.version import Version

from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.network import Network
from chunkmark.model.workload import is_floor
from chunkmark.site import words
from chunkmark.site.curves import THRESHOLD, WINDOW, Curve, History, level
from chunkmark.site.dating import DatedFinding
from chunkmark.site.releases import Releases
from chunkmark.stats import steps

_REMNANT = 0.1  # of a step, on a log scale: a loss of 200 times is undone once less than 1.7 is left


@dataclass(frozen=True)
class Change:
    label: str  # the workload's
    unit: str
    before: float
    after: float
    day: date | None  # the first snapshot that has it, if any has
    moves: Sequence[PackageChange]  # the culprits or, for a suspicion, the tracked packages that moved
    check: str
    finding: Finding | None = None
    stands: bool = True
    undone_by: "Change | None" = None
    latest: tuple[date, float, float] | None = None  # the curve's last month, with its level before and then

    @property
    def shift(self) -> float:
        return _shift(self.before, self.after)

    @property
    def is_worse(self) -> bool:
        return self.after > self.before

    @property
    def is_commit(self) -> bool:
        return any(move.is_commit for move in self.moves)


def _shift(before: float, after: float) -> float:
    """A step's size, which is above 0 for a loss."""
    return math.copysign(steps.size(before, after), after - before)


def _level(curve: Curve, days: Sequence[date]) -> float:
    """Of months that lead away from a step. Of two, neither can outvote the other, so the far one counts."""
    return curve.points[days[-1]] if len(days) == 2 else level(curve.points, days)


def _width(curve: Curve) -> int:
    return 1 if curve.workload.is_count else WINDOW


def _levels(curve: Curve | None, day: date | None) -> tuple[float, float] | None:
    """The curve's level before this snapshot, and from it on. None unless it has both sides."""
    if not curve or not day:
        return None
    before = [other for other in reversed(list(curve.points)) if other < day][: _width(curve)]
    after = [other for other in curve.points if other >= day][: _width(curve)]
    return (_level(curve, before), _level(curve, after)) if before and after else None


def suspected(curve: Curve, network: Network, releases: Releases) -> Iterator[Change]:
    """The steps that last: one odd month raises no suspicion, unless it is the newest."""
    workload, days, values = curve.workload, list(curve.points), list(curve.points.values())
    if is_floor(workload.name):
        return
    size = [] if workload.size == "small" else ["--size", workload.size]
    arguments = [*size, "--bench", workload.pattern, *network.arguments]
    for left, right, _ in steps.suspects(list(values), curve.threshold):
        levels = _levels(curve, days[right])
        assert levels
        if _shift(*levels) * math.copysign(1, values[right] - values[left]) > curve.noise:
            months = f"{words.month(days[left])}..{words.month(days[right])}"
            moves = releases.moves(days[left], days[right])
            check = shlex.join(["chunkmark", "blame", months, *arguments])
            yield Change(workload.label, workload.unit, *levels, days[right], moves, check)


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
        finding.check,
        finding,
        stands=not dated.is_superseded,
    )


def _order(change: Change) -> tuple[date, bool, list[Version], date]:
    """By snapshot; within one, or after the last, by release; then commits as they were found."""
    found = change.finding.found if change.finding else date.min
    versions = [move.release for move in change.moves if move.release]
    return change.day or date.max, change.is_commit, [] if change.is_commit else versions, found


def _judged(change: Change, later: Sequence[Change], curve: Curve | None) -> Change:
    """A change stands until a later one takes it back, or the curve has clearly returned without one."""
    size, sign = abs(change.shift), math.copysign(1, change.shift)
    threshold = math.log1p(curve.threshold if curve else THRESHOLD)
    least = max(min(threshold, size / 2), size * _REMNANT)
    # Users get nothing from a commit until it is released.
    later = [other for other in later if other.is_commit == change.is_commit and other.stands]
    levels, left = _levels(curve, change.day), change.shift
    if curve and levels and change.day:
        last_step = change.day
        while later and later[0].day and (then := _levels(curve, later[0].day)):
            last_step, other = later[0].day, later.pop(0)
            left = left + other.shift if other.day == change.day else _shift(levels[0], then[1])
            if other.is_worse != change.is_worse and sign * left < least:
                return replace(change, stands=False, undone_by=other)
        recent = [day for day in curve.points if day >= last_step][-_width(curve) :]
        now = _level(curve, recent)
        change = replace(change, latest=(recent[-1], levels[0], now))
        if size > curve.noise and sign * (left := _shift(levels[0], now)) < least:
            return replace(change, stands=False)
    for other in later:  # beyond the curve, only the findings' own factors are known
        left += other.shift
        if other.is_worse != change.is_worse and sign * left < least:
            return replace(change, stands=False, undone_by=other)
    return change


def _explains(finding: Change, step: Change, curve: Curve) -> bool:
    """A curve that lacks the finding's month shows its step in the next that it has."""
    shown = next((day for day in curve.points if finding.day and day >= finding.day), None)
    return (shown, finding.is_worse) == (step.day, step.is_worse)


def of_workload(
    curve: Curve | None, dated: Iterable[DatedFinding], network: Network, releases: Releases
) -> list[Change]:
    """Oldest first."""
    found = [_confirmed(one) for one in dated]
    if curve:
        found += [
            s for s in suspected(curve, network, releases) if not any(_explains(f, s, curve) for f in found)
        ]
    found.sort(key=_order)
    return [_judged(change, found[at + 1 :], curve) for at, change in enumerate(found)]


def of_history(
    history: History, others: Iterable[History], dated: Iterable[DatedFinding], releases: Releases
) -> list[Change]:
    """Largest first.

    A finding is a paired comparison, and holds beyond its machine. Whether it still stands is told by the
    longest curve of its workload, which may be another machine's.
    """
    dated = [one for one in dated if one.finding.network == history.network]
    peers = [history, *(other for other in others if other.network == history.network)]
    found: list[Change] = []
    for label in dict.fromkeys([*history.curves, *(one.finding.workload for one in dated)]):
        mine = [one for one in dated if one.finding.workload == label]
        own = history.curves.get(label)
        curves = [peer.curves[label] for peer in peers if label in peer.curves and peer.curves[label].points]
        witness = max(curves, key=lambda curve: (len(curve.points), max(curve.points)), default=own)
        changes = of_workload(own, mine, history.network, releases)
        if mine and witness is not own:
            judged = of_workload(witness, mine, history.network, releases)
            changes = [change for change in changes if not change.finding]
            changes += [replace(change, latest=None) for change in judged if change.finding]
        found += changes
    return sorted(found, key=lambda change: -abs(change.shift))
