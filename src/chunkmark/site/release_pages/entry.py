"""An entry: one change as a release's page and the feed show it, whichever command found it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from packaging.version import Version

from chunkmark.model.explanation import ExplanationSummary
from chunkmark.model.finding import PackageChange
from chunkmark.site import addresses, words

# The last two are conformance faults that were seen with a release, but are not known to be its doing.
Kind = Literal["broke", "worse", "fixed", "better", "beside", "reading"]
CHANGES: tuple[Kind, ...] = ("broke", "worse", "fixed", "better")
WRONG_VALUES, ERROR = "wrong values", "an error"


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
    script: str | None = None
    explanation: ExplanationSummary | None = None
    explain_command: str = ""
    link: tuple[str, str] | None = None  # an address under html/, and its text

    @property
    def outcome(self) -> str:
        """As in "2.0x slower", "an error" or "fixes an error"."""
        return f"fixes {self.size}" if self.kind == "fixed" else self.size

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
