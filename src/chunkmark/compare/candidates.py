"""The stacks that a search for culprits can try: other releases and commits, swapped into a known stack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from packaging.version import Version

from chunkmark.model.lock import Commit, Lock
from chunkmark.stacks import index
from chunkmark.stacks.names import Stacks


class Candidates(Protocol):
    """A pin is written as after the `+` of a STACK, such as `zarr==3.0.0` or `git:PATH@HASH`."""

    @property
    def tracked(self) -> Sequence[str]:
        """The packages to suspect first. The first of them, zarr, moves only if it is named."""

    def changed(self, lock: Lock, pins: Mapping[str, str]) -> Lock:
        """A stack with these pins, and with whatever has to move with them.

        Raises InputError on a conflict.
        """

    def between(self, package: str, before: Lock, after: Lock) -> list[str]:
        """The pins that lie strictly between a package's versions in two stacks, in order."""

    def forced(self, lock: Lock, versions: Mapping[str, str]) -> Lock:
        """A stack with these releases and no other change, even if the packages' requirements forbid that."""

    def later(self, package: str, lock: Lock) -> list[str]:
        """The pins of the releases that came after a stack's version of a package and build on
        it, in order.
        """

    def subject(self, pin: str) -> str:
        """A pin for people: a release's name and version, or a commit's hash and subject."""


class IndexCandidates:
    """Releases from the package index, and commits from git."""

    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self.tracked = stacks.tracked

    def changed(self, lock: Lock, pins: Mapping[str, str]) -> Lock:
        return self._stacks.changed(lock, pins)

    def between(self, package: str, before: Lock, after: Lock) -> list[str]:
        start, end = before.commit, after.commit
        if start and end and start.package == package and _place(start) == _place(end):
            return self._commits(start.head or start.hash, end)
        old, new = before.pins[package], after.pins[package]
        pins = [f"{package}=={version}" for version in index.between(package, old, new)]
        if end and end.package == package and (newest := _in_git(end)) and Version(old) <= Version(new):
            # The way from a release to a commit leads over the releases, and then over the unreleased work.
            tag = self._stacks.repository(end.repository).last_release(newest)
            pins += self._commits(tag, end) if tag else []
        return pins

    def forced(self, lock: Lock, versions: Mapping[str, str]) -> Lock:
        changes = " and ".join(f"{name} {version}" for name, version in versions.items())
        label = f"{lock.name} with {changes} forced in"
        return replace(lock, pins={**lock.pins, **versions}, label=label, base=lock.base or lock)

    def later(self, package: str, lock: Lock) -> list[str]:
        newest = max(index.stable_before(index.releases(package), datetime.now(UTC)))
        if newest <= Version(lock.pins[package]):
            return []
        versions = [*map(Version, index.between(package, lock.pins[package], str(newest))), newest]
        if (commit := lock.commit) and commit.package == package:
            if commit.is_tree:  # no release has an uncommitted edit
                return []
            containing = self._stacks.repository(commit.repository).releases_containing(commit.hash)
            versions = [version for version in versions if version in containing]
        return [f"{package}=={version}" for version in versions]

    def subject(self, pin: str) -> str:
        if pin.startswith("dir:"):
            return "the uncommitted changes"
        if not pin.startswith("git:"):
            return pin.replace("==", " ")
        source, _, commit = pin.removeprefix("git:").rpartition("@")
        return f"{commit[:7]} {self._stacks.repository(source).subject(commit)}"

    def _commits(self, start: str, end: Commit) -> list[str]:
        if not (newest := _in_git(end)):
            return []
        repository = self._stacks.repository(end.repository)
        commits = repository.between(start, newest)
        if end.is_tree and repository.hash(start) != newest:  # a tree comes after its HEAD
            commits.append(newest)
        return [f"git:{end.repository}@{commit[:12]}" for commit in commits]


def _in_git(commit: Commit) -> str | None:
    """A commit's hash, or that of a working tree's HEAD. A tree outside git has none."""
    return commit.head if commit.is_tree else commit.hash


def _place(commit: Commit) -> Path:
    """The same for each spelling of a repository's path."""
    return Path(commit.repository).expanduser().resolve()
