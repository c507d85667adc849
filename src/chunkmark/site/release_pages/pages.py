"""The pages in html/releases/: one for each release, one for changes that name none, and two indexes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import groupby
from typing import Any

from chunkmark.model.finding import as_release
from chunkmark.render import pages
from chunkmark.results.discoveries import Discovery
from chunkmark.site import addresses, words
from chunkmark.site.changes import Change
from chunkmark.site.curves import History
from chunkmark.site.release_pages import feed, from_conformance, from_discoveries, from_findings
from chunkmark.site.release_pages.entry import CHANGES, NOT_CHECKED, WRONG_VALUES, Entry, Release
from chunkmark.site.release_pages.months import months_of
from chunkmark.site.selection import Shown
from chunkmark.site.sources import BenchmarkSources

_STATES = ("stands", "unknown", "undone")  # in the order in which a page lists them


@dataclass
class Known:
    """All that is stored about one release."""

    entries: list[Entry] = field(default_factory=list)
    snapshot: date | None = None  # the first that has this release, or else one that came soon after it
    discoveries: list[Discovery] = field(default_factory=list)  # those of this release alone
    cases: int = 0  # how many conformance cases it was given as a writer

    @property
    def tally(self) -> Counter[str]:
        return Counter(entry.kind for entry in self.entries if entry.kind in CHANGES)

    @property
    def example(self) -> Entry:
        """Its gravest change, among those that were not undone if there are any."""
        changes = (entry for kind in CHANGES for entry in self.entries if entry.kind == kind)
        return min(changes, key=lambda entry: entry.standing.state == "undone")

    @property
    def regressions(self) -> list[Entry]:
        return [entry for kind in ("broke", "worse") for entry in self.entries if entry.kind == kind]

    @property
    def fates(self) -> Counter[str]:
        """How many of its regressions stand, were undone, or are not known to be either."""
        return Counter(entry.standing.state for entry in self.regressions)

    @property
    def buried(self) -> list[Entry]:
        """The regressions that still stand, if the page lists others before some of them."""
        standing = [entry for entry in self.regressions if entry.standing.state == "stands"]
        return [] if standing == self.regressions[: len(standing)] else standing


class ReleasePages:
    def __init__(
        self, shown: Shown, changes: Mapping[History, list[Change]], sources: BenchmarkSources
    ) -> None:
        """The first history of `changes` is that of the front page."""
        self._shown = shown
        self._front = next(iter(changes), None)
        self._suspected = [one for one in changes[self._front] if not one.finding] if self._front else []
        self._entries = [
            *from_findings.entries(changes, shown, sources),
            *from_conformance.writing(shown.conformance["releases"]),
            *from_discoveries.entries(shown.discoveries, shown.releases),
            *from_conformance.reading(shown.conformance["months"]),
        ]
        self._entries.sort(key=lambda one: (_STATES.index(one.standing.state), one.size != WRONG_VALUES))
        self.feed = feed.atom(self._entries)

    def _known(self) -> dict[Release, Known]:
        """The tracked packages come first, and each package's newest release."""
        known: dict[Release, Known] = defaultdict(Known)
        tracked = self._shown.releases.tracked
        for day, lock in reversed(self._shown.releases.locks.items()):
            for package in tracked:
                if version := as_release(lock.pins.get(package)):
                    known[Release(package, version)].snapshot = day
        for found in self._shown.discoveries:
            if release := from_discoveries.release_of(found):
                known[release].discoveries.append(found)
        for version, runs in from_conformance.by_release(self._shown.conformance["releases"]).items():
            known[Release("zarr", version)].cases = len({case for run in runs for case in run.outcomes})
        for entry in self._entries:
            for release in entry.releases:
                known[release].entries.append(entry)
        for release, one in known.items():
            one.snapshot = one.snapshot or self._first_after(release)
        packages = [*tracked, *sorted({release.package for release in known})]
        ordered = sorted(sorted(known, reverse=True), key=lambda release: packages.index(release.package))
        return {release: known[release] for release in ordered}

    def _first_after(self, release: Release) -> date | None:
        """The first snapshot with a later release of the same series. zarr 3.0.2 lacks what 2.18.7 did."""
        releases = self._shown.releases
        day = releases.first_with({release.package: release.version})
        later = as_release(releases.pinned(day, release.package)) if day else None
        return day if later and later.major == release.version.major else None

    def files(self) -> Iterator[tuple[str, str]]:
        """The address under html/ and the text of each page."""
        render = partial(
            pages.render,
            "chunkmark.site",
            root="../",
            views="../index.html",
            is_about_releases=True,
            has_feed=bool(self.feed),
            addresses=addresses,
            words=words,
            tallied=CHANGES,
            not_checked=NOT_CHECKED,
        )
        known = self._known()
        packages = {name: list(some) for name, some in groupby(known, lambda release: release.package)}
        unplaced = [entry for entry in self._entries if not entry.releases]
        index = render("front/releases/index.html", known=known, packages=packages, unplaced=unplaced)
        yield addresses.RELEASE_INDEX, index
        yield addresses.NO_RELEASE, render("front/releases/other.html", entries=unplaced)
        months = months_of(self._shown.releases, self._front, self._suspected)
        yield addresses.RELEASES_BY_MONTH, render("front/releases/months.html", known=known, months=months)
        for releases in packages.values():
            for newer, release, older in zip(
                [None, *releases], releases, [*releases[1:], None], strict=False
            ):
                day = known[release].snapshot
                context: dict[str, Any] = {
                    "known": known[release],
                    "month": months[day] if day else None,
                    "pinned": day and self._shown.releases.pinned(day, release.package),
                    "newer": newer,
                    "older": older,
                }
                yield release.page, render("front/releases/release.html", release=release, **context)
