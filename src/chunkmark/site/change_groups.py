"""A history's changes and failures, grouped as the front page lists them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.site import words
from chunkmark.site.changes import Change
from chunkmark.site.curves import History
from chunkmark.site.table import message


@dataclass(frozen=True)
class ChangeGroup:
    """Changes that came together, largest first."""

    changes: Sequence[Change]
    hints: Sequence[Change] = ()  # if suspected: a finding for each culprit of its months and direction

    @property
    def largest(self) -> Change:
        return self.changes[0]


def _groups(changes: Iterable[Change], hints: Sequence[ChangeGroup] = ()) -> list[ChangeGroup]:
    """Group changes by their months and, where they are known, by culprits. The newest come first.

    A step after a gap may be due to any release in the gap, so it does not join the steps of its last month.
    """
    grouped = defaultdict(list)
    for change in changes:
        culprits = tuple(map(words.new_version, change.package_changes)) if change.finding else ()
        first, last = change.days or (date.max, date.max)
        grouped[last, first, culprits].append(change)
    return [
        ChangeGroup(
            members, [hint.largest for hint in hints if first <= (hint.largest.day or date.max) <= last]
        )
        for (last, first, _), members in sorted(grouped.items(), reverse=True)
    ]


@dataclass(frozen=True)
class StandingChanges:
    """The regressions, or the gains, that still stand."""

    confirmed: Sequence[ChangeGroup]
    suspected: Sequence[ChangeGroup]

    @classmethod
    def of(cls, changes: Iterable[Change], *, is_worse: bool) -> "StandingChanges":
        alike = [change for change in changes if change.is_worse == is_worse]
        confirmed = [change for change in alike if change.finding]
        standing = [change for change in confirmed if change.stands and not change.is_elsewhere]
        suspected = [change for change in alike if not change.finding and change.stands]
        return cls(_groups(standing), _groups(suspected, _groups(confirmed)))

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of confirmed and of suspected changes."""
        return sum(len(g.changes) for g in self.confirmed), sum(len(g.changes) for g in self.suspected)

    @property
    def largest(self) -> Change | None:
        """The largest confirmed change that came with a release."""
        released = (group.largest for group in self.confirmed if not group.largest.is_commit)
        return max(released, key=lambda change: abs(change.shift), default=None)

    @property
    def highlights(self) -> list[ChangeGroup]:
        """Four groups of confirmed changes, largest first. The newest is always among them."""

        def rank(group: ChangeGroup) -> float:
            return -abs(group.largest.shift)

        return sorted([*self.confirmed[:1], *sorted(self.confirmed[1:], key=rank)[:3]], key=rank)

    @property
    def suspected_by_count(self) -> list[ChangeGroup]:
        """The months with suspected changes, starting with the one that has the most workloads."""
        return sorted(self.suspected, key=lambda group: -len(group.changes))


def steps_in_counts(changes: Sequence[Change]) -> list[ChangeGroup]:
    """The suspected steps in counts, by their months and direction. The newest come first."""
    groups = []
    for is_worse in (True, False):
        alike = [change for change in changes if change.is_worse == is_worse]
        steps = [change for change in alike if not change.finding and change.metric != "time"]
        groups += _groups(steps, _groups(change for change in alike if change.finding))
    return sorted(groups, key=lambda group: group.largest.days[::-1], reverse=True)


@dataclass(frozen=True)
class Failure:
    label: str
    message: str
    days: Sequence[date]
    is_current: bool  # it fails in its curve's last month


def failures(history: History) -> list[Failure]:
    """One failure for each workload and message. Those that still happen come first."""
    found = []
    for label, curve in history.curves.items():
        days = defaultdict(list)
        for result in curve.results.values():
            if result.status == "failed":
                days[message(result)].append(result.date)
        found += [Failure(label, text, when, when[-1] == max(curve.results)) for text, when in days.items()]
    return sorted(found, key=lambda failure: (failure.is_current, failure.days[-1]), reverse=True)
