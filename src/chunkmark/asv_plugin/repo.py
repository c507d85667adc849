"""The locks as a repository with one branch, whose commits are snapshots."""

import re
from collections.abc import Collection
from pathlib import Path

from asv import util
from asv.repo import NoSuchNameError, Repo

from chunkmark.asv_plugin.errors import as_asv_error
from chunkmark.model.lock import Lock
from chunkmark.results.timings import js_time
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

_TIPS = ("main", "master", "head")
# This marks the ranges that asv makes itself. They exclude their start, as in git; a user's range includes
# it.
_AFTER = "after:"


class UnknownSnapshotError(NoSuchNameError, util.UserError):
    """It has two bases because some of asv's commands catch NoSuchNameError, and the rest print UserError."""


class SnapshotRepo(Repo):
    dvcs = "snapshots"
    _default_branch = "main"

    @as_asv_error()
    def __init__(self, url: str, mirror_path: str) -> None:
        self.workspace = Workspace(Path(url).resolve().parent)
        self._snapshots = Snapshots(self.workspace)
        self.locks = {lock.identity: lock for lock in self._snapshots.all()}

    @classmethod
    def url_match(cls, url: str) -> bool:
        return False

    def pull(self) -> None:
        pass

    def _history(self) -> list[Lock]:
        return sorted(self.locks.values(), key=lambda lock: lock.date)

    @as_asv_error()
    def lock(self, name: str | None) -> Lock:
        """A snapshot by date, hash or branch, with git's `^` and `~N` for those before it."""
        name = (name or "main").strip()
        if back := re.fullmatch(r"(.+)(?:\^|~(\d*))", name):
            history = self._history()
            if (place := history.index(self.lock(back[1])) - int(back[2] or 1)) < 0:
                raise UnknownSnapshotError(f"{name} lies before the first snapshot, {history[0].name}")
            return history[place]
        if name.lower() in _TIPS:
            return self._history()[-1]
        if found := self._by_hash(name):
            return found
        if re.fullmatch(r"[0-9a-f]{7,40}", name) and not name.isdigit():
            raise UnknownSnapshotError(f"no lock in envs/ has the hash {name}")
        lock = self._snapshots.get(dates.parse(name))
        return self.locks.setdefault(lock.identity, lock)

    def _by_hash(self, name: str) -> Lock | None:
        matches = (lock for identity, lock in self.locks.items() if identity.startswith(name.lower()))
        return next(matches, None) if len(name) >= 7 else None

    @as_asv_error()
    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        """The hashes of a range's snapshots, newest first, as asv expects."""
        if range_spec.startswith(_AFTER):
            start, end = (self.lock(name).date for name in range_spec.removeprefix(_AFTER).split(".."))
            return [lock.identity for lock in reversed(self._history()) if start < lock.date <= end]
        if not (sides := dates.ends(range_spec)):
            return [self.lock(range_spec.removesuffix("^!")).identity]
        start, end = (
            self.lock(side).date if self._is_name(side) else dates.parse(side)
            for side in (sides[0] or dates.FIRST.isoformat(), sides[1] or "main")
        )
        return [self.lock(day.isoformat()).identity for day in reversed(dates.between(start, end))]

    def _is_name(self, text: str) -> bool:
        return text.lower() in _TIPS or bool(self._by_hash(text) or re.search(r"[~^]", text))

    def get_range_spec(self, commit_a: str, commit_b: str) -> str:
        return f"{_AFTER}{commit_a}..{commit_b}"

    def get_new_range_spec(self, latest_result: str, branch: str | None = None) -> str:
        return self.get_range_spec(latest_result, self.get_branch_name(branch))

    def get_date(self, commit: str) -> int:
        return js_time(self.lock(commit).date)

    get_date_from_name = get_date

    def get_hash_from_name(self, name: str | None) -> str:
        return self.lock(name).identity

    def get_hash_from_parent(self, name: str) -> str:
        return self.lock(f"{name}^").identity

    def get_name_from_hash(self, commit: str) -> str | None:
        return lock.name if (lock := self._by_hash(commit)) else None

    def get_tags(self) -> dict[str, str]:
        """The first snapshot with each minor release of zarr, which asv marks on its graphs."""
        tags: dict[str, str] = {}
        for lock in self._history():
            if version := lock.pins.get("zarr"):
                tags.setdefault(f"zarr {'.'.join(version.split('.')[:2])}", lock.identity)
        return tags

    def get_branch_commits(self, branch: str | None) -> list[str]:
        return [lock.identity for lock in reversed(self._history())]

    def get_new_branch_commits(self, branches: object, existing: Collection[str]) -> list[str]:
        """The monthly snapshots after the last one with a result, for asv's ALL and NEW."""
        commits = super().get_new_branch_commits(branches, existing)
        return [commit for commit in commits if self.locks[commit].date.day == 1]

    def get_revisions(self, commits: Collection[str]) -> dict[str, int]:
        if orphans := sorted(set(commits) - set(self.locks)):
            raise util.UserError(
                f"results/*/{orphans[0][:8]}-* were measured in a lock that envs/ no longer has: "
                "restore the lock, or move those results away."
            )
        return {
            lock.identity: place for place, lock in enumerate(self._history()) if lock.identity in commits
        }
