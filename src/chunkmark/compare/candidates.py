"""The stacks that a search for culprits can try: other releases and commits, swapped into a known stack."""

from collections.abc import Mapping, Sequence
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


class IndexCandidates:
    """Releases from the package index, and commits from git."""

    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self.tracked = list(stacks.snapshots.requirements.since)

    def changed(self, lock: Lock, pins: Mapping[str, str]) -> Lock:
        return self._stacks.changed(lock, pins)

    def between(self, package: str, before: Lock, after: Lock) -> list[str]:
        start, end = before.commit, after.commit
        if start and end and start.package == package and start.repository == end.repository:
            return self._commits(start.hash, end)
        old, new = before.pins[package], after.pins[package]
        pins = [f"{package}=={version}" for version in index.between(package, old, new)]
        if end and end.package == package and Version(old) <= Version(new):
            # The way from a release to a commit leads over the releases, and then over the unreleased work.
            tag = self._stacks.repository(end.repository).last_release(end.hash)
            pins += self._commits(tag, end) if tag else []
        return pins

    def _commits(self, start: str, end: Commit) -> list[str]:
        commits = self._stacks.repository(end.repository).between(start, end.hash)
        return [f"git:{end.repository}@{commit[:12]}" for commit in commits]
