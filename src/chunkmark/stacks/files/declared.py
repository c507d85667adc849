"""What a file declares, whatever its form."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from chunkmark.errors import InputError
from chunkmark.stacks import pythons


@dataclass(frozen=True)
class Source:
    """A package that comes from a folder or a URL, and not from the index."""

    place: str  # where the file says so, as in "line 3"
    name: str  # "" if the file does not give it
    location: str  # a path, a URL, or "" if the file gives neither
    is_root: bool = False  # whether it is the project that the file belongs to


@dataclass
class Declared:
    wanted: list[Requirement] = field(default_factory=list)
    constraints: list[Requirement] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    python: str = "*"  # a constraint, such as ">=3.11" or "3.12.5"
    # Whether it lists what some installer chose. Such pins may be absent from PyPI, or at odds with it.
    is_listing: bool = False
    # The conda name of each wanted package that may be no Python package, since the file gives no build.
    doubtful: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def require(self, text: str, place: str) -> None:
        wanted = requirement(text, place)
        if wanted.url:
            self.sources.append(Source(place, wanted.name, wanted.url))
        else:
            self.wanted.append(wanted)

    def pin(self, name: str, version: str) -> None:
        """Add a package of a listing. One whose version is no version gets a note."""
        try:
            self.wanted.append(Requirement(f"{name}=={version}"))
        except InvalidRequirement:
            self.sources.append(Source(f"{name} {version}", name, ""))

    def leave_out(self, things: Iterable[str], reason: str) -> None:
        if listed := ", ".join(dict.fromkeys(things)):
            self.notes.append(f"left out, {reason}: {listed}.")

    @property
    def pythons(self) -> list[str]:
        """The Pythons that it allows, in order of preference."""
        return [python for python in pythons.PREFERRED if pythons.allows(self.python, python)]


def requirement(text: str, place: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{place}: {text[:80]!r} is not a requirement: write it as name==version.") from None
