"""An entry: one change as a release's page and the feed show it, whichever command found it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from packaging.version import Version

from chunkmark.model.explanation import ExplanationSummary
from chunkmark.model.finding import PackageChange
from chunkmark.model.relocation import without_relocated
from chunkmark.site import addresses, words

# What is "faulty" is no regression, since the release before did not support it at all. The last two are
# conformance faults that were seen with a release, but are not known to be its doing.
Kind = Literal["broke", "worse", "faulty", "fixed", "better", "beside", "reading"]
# The kinds that count as a release's changes, each with the words that follow its number.
CHANGES: dict[Kind, str] = {
    "broke": "broken",
    "worse": "worse",
    "faulty": "new but faulty",
    "fixed": "fixed",
    "better": "better",
}
WRONG_VALUES, ERROR = "wrong values", "an error"
_TO = "\N{RIGHTWARDS ARROW}"


class Release(NamedTuple):
    package: str
    version: Version

    def __str__(self) -> str:
        return f"{self.package} {self.version}"

    @property
    def page(self) -> str:
        return addresses.release_page(self.package, self.version)


class Standing(NamedTuple):
    state: Literal["stands", "undone", "unknown"]
    text: str


NOT_CHECKED = Standing("unknown", "Not checked in any later release.")


@dataclass(frozen=True)
class Entry:
    key: str  # the same on every later day, since the entry's address and its id in the feed come from it
    kind: Kind
    found_by: Literal["catalogue", "discover", "conform"]
    title: str
    size: str  # as in "2.0x slower" or "wrong values"
    facts: Sequence[str]
    standing: Standing
    releases: Sequence[Release]  # whose pages show it; none for a commit, or if the cause is not known
    command: str  # repeats the measurement
    day: date | None  # when it was measured, if that is stored
    origin: str  # the culprits, or else the two stacks
    conditions: str = ""
    message: str = ""  # what a failure said
    script: str | None = None
    explanation: ExplanationSummary | None = None
    explain_command: str = ""
    link: tuple[str, str] | None = None  # an address under html/, and its text

    @property
    def outcome(self) -> str:
        """As in "2.0x slower", "an error" or "fixed"."""
        return "fixed" if self.kind == "fixed" else self.size

    @property
    def tone(self) -> str:
        """The CSS class that colours it."""
        if self.kind not in CHANGES:
            return "quiet"
        return "better" if self.kind in ("fixed", "better") else "worse"

    @property
    def gist(self) -> str:
        """The explanation in a line: the requests if they differ, and a function of a culprit's own.

        The functions that moved most are often asyncio's or botocore's, and only follow from the cause.
        """
        if not self.explanation:
            return ""
        requests, parts = self.explanation.requests, []
        if requests and requests.changes:
            is_same_tally = requests.before == requests.after
            parts.append(
                requests.changes[0] if is_same_tally else f"{requests.before} {_TO} {requests.after}"
            )
        folders = tuple(f"{release.package}/" for release in self.releases)
        # An explanation stored by an earlier Chunkmark may list functions that only changed their file.
        functions = without_relocated(self.explanation.functions or ())
        if own := [one for one in functions if one.file.startswith(folders)]:
            parts.append(f"calls of {own[0].name} {own[0].before:,} {_TO} {own[0].after:,}")
        return "; ".join(parts)

    @property
    def anchor(self) -> str:
        return addresses.anchor(self.key)

    @property
    def address(self) -> str:
        return f"{self.releases[0].page if self.releases else addresses.NO_RELEASE}#{self.anchor}"


def releases_of(culprits: Sequence[PackageChange]) -> list[Release]:
    return [Release(package, version) for package, version in addresses.blamed_releases(culprits)]


def named(culprits: Sequence[PackageChange]) -> str:
    """As in "s3fs 2026.3.0 with fsspec 2026.3.0"."""
    return " with ".join(map(words.new_version, culprits))


def cause(culprits: Sequence[PackageChange]) -> str:
    return f"Cause: {' together with '.join(map(words.both_versions, culprits))}."
