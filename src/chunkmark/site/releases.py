"""Which releases came with which snapshot."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cache
from itertools import pairwise

from packaging.version import Version

from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock


class Releases:
    def __init__(self, locks: Iterable[Lock], tracked: Sequence[str]) -> None:
        self.locks = {lock.date: lock for lock in sorted(locks, key=lambda lock: lock.date)}
        self.tracked = tracked
        self.package_changes = cache(self._package_changes)  # each workload's page asks for every month

    def pinned(self, day: date, package: str) -> str | None:
        return self.locks[day].pins.get(package) if day in self.locks else None

    def held_back(self, day: date) -> dict[str, str]:
        """For each package that is older than the day allowed, a sentence with the reason."""
        lock = self.locks.get(day)
        return (
            {
                name: f"{name} is held back to {lock.pins[name]} from {reason.rstrip('.')}."
                for name, reason in lock.held_back.items()
                if name in lock.pins
            }
            if lock
            else {}
        )

    def knows(self, *days: date) -> bool:
        return all(day in self.locks for day in days)

    def before(self, day: date) -> date | None:
        return max((other for other in self.locks if other < day), default=None)

    def _package_changes(self, before: date, after: date, *, tracked: bool = True) -> list[PackageChange]:
        """The changes of the tracked packages, in their order, or of all others.

        Empty if a lock is missing.
        """
        if not self.knows(before, after):
            return []
        differing = self.locks[before].differences(self.locks[after])
        names = [n for n in self.tracked if n in differing] if tracked else differing
        return [
            PackageChange(package=name, before=self.pinned(before, name), after=self.pinned(after, name))
            for name in names
            if (name in self.tracked) == tracked
        ]

    def first_with(self, releases: Mapping[str, Version]) -> date | None:
        """The first snapshot that holds all these releases, or later ones."""
        for day, lock in self.locks.items():
            if all(name in lock.pins and Version(lock.pins[name]) >= v for name, v in releases.items()):
                return day
        return None

    def majors(self, days: Sequence[date]) -> dict[date, str]:
        """A label for each of these snapshots that brings a major release of zarr or numpy."""
        marks: dict[date, list[str]] = {}
        for package in ("zarr", "numpy"):
            known = [(day, Version(pin).major) for day in days if (pin := self.pinned(day, package))]
            for (_, before), (day, major) in pairwise(known):
                if major != before:
                    marks.setdefault(day, []).append(f"{package} {major}")
        return {day: ", ".join(names) for day, names in sorted(marks.items())}
