"""Reading a git repository, and building wheels from its commits. The repository is never changed."""

import hashlib
import re
import tempfile
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property, partial
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from chunkmark.errors import InputError
from chunkmark.model.lock import Commit, Lock
from chunkmark.stacks import dates, wheels
from chunkmark.system import cache
from chunkmark.system.files import locked
from chunkmark.system.git import GitError, git


def tagged_version(tag: str, package: str) -> Version | None:
    """The version of `package` that a tag names, if it names one.

    For zarr, `v3.3.0`, `3.3.0`, `zarr-v3.3.0` and `release/3.3.0` do. `zarr_metadata-v0.5.0` belongs to
    another package in the same repository, and `before-3.0` is no release at all.
    """
    parts = re.fullmatch(r"(?:(.+?)[-_/@])??v?(\d+\.\d.*)", tag, re.IGNORECASE)
    if parts and (not parts[1] or canonicalize_name(parts[1]) in (package, "release", "releases")):
        with suppress(InvalidVersion):
            return None if Version(parts[2]).local else Version(parts[2])
    return None


class Repository:
    def __init__(self, source: str) -> None:
        if re.match(r"https?://[^/]*@", source):  # a stack's name is printed and stored, URL included
            raise InputError(
                "the repository's URL holds a user name or password: use a git credential helper instead."
            )
        self.source = source

    @cached_property
    def _path(self) -> Path:
        """The repository itself if it is local, else a mirror that is brought up to date."""
        try:
            if (local := Path(self.source).expanduser()).is_dir():
                return Path(git("-C", local, "rev-parse", "--absolute-git-dir"))
            folder = cache.folder("commits") / hashlib.sha1(self.source.encode()).hexdigest()
            with locked(folder):
                if (folder / "mirror").exists():
                    git("-C", folder / "mirror", "fetch", "--prune")
                else:
                    cache.empty(folder)
                    git("clone", "--mirror", "--", self.source, folder / "staged")
                    (folder / "staged").rename(folder / "mirror")
            return folder / "mirror"
        except GitError as error:
            raise InputError(f"cannot read the git repository {self.source}: {error}") from None

    def hash(self, revision: str) -> str:
        try:
            return git(
                "-C", self._path, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
            )
        except GitError:
            raise InputError(f"{self.source} has no commit {revision!r}.") from None

    def date(self, commit: str) -> date:
        seconds = git("-C", self._path, "show", "--no-patch", "--format=%ct", commit)
        if (day := datetime.fromtimestamp(int(seconds), UTC).date()) < dates.FIRST:
            raise InputError(
                f"the commit {commit[:12]} dates from {day}, before the first snapshot, {dates.FIRST}."
            )
        return min(day, dates.today())

    def between(self, start: str, end: str) -> list[str]:
        """The commits after `start` and before `end` along the first parents of `end`, oldest first."""
        if git("-C", self._path, "rev-list", "--max-count=1", f"{end}..{start}"):
            raise InputError(f"{start[:12]} is not an ancestor of {end[:12]}: put the older commit first.")
        options = ("--first-parent", "--ancestry-path", "--reverse")
        return git("-C", self._path, "rev-list", *options, f"{start}..{end}").split()[:-1]

    def last_release(self, commit: str) -> str | None:
        """The tag of the package's nearest stable release before a commit, or None if there is none."""
        tags = self._version_tags(commit, self._package(commit))
        stable = [f"--match={tag}" for tag, version in tags.items() if not version.is_prerelease]
        with suppress(GitError):
            if stable:
                return git("-C", self._path, "describe", "--tags", "--abbrev=0", *stable, f"{commit}^")
        return None

    def releases_containing(self, commit: str) -> set[Version]:
        """The versions of the package whose tags have this commit in their history."""
        package = self._package(commit)
        tags = git("-C", self._path, "tag", "--no-column", "--contains", commit).split()
        return {version for tag in tags if (version := tagged_version(tag, package))}

    def subject(self, commit: str) -> str:
        """The first line of a commit's message, without any control characters for the terminal."""
        return "".join(
            filter(str.isprintable, git("-C", self._path, "show", "--no-patch", "--format=%s", commit))
        )

    def _version_tags(self, commit: str, package: str) -> dict[str, Version]:
        """The tags in a commit's history that name a version of the package."""
        tags = git("-C", self._path, "tag", "--no-column", "--merged", commit).split()
        return {tag: version for tag in tags if (version := tagged_version(tag, package))}

    def _package(self, commit: str) -> str:
        """The name in the commit's pyproject.toml, or "" if it gives none."""
        with suppress(GitError, ValueError, KeyError):
            settings = tomllib.loads(git("-C", self._path, "show", f"{commit}:pyproject.toml"))
            return canonicalize_name(settings["project"]["name"])
        return ""

    def build(self, commit: str, base: Lock) -> tuple[Commit, str]:
        """Build a commit's wheel for the base's Python, unless it is cached. Returns it with its version."""
        make = partial(self._build, commit, base)
        wheel = wheels.cached(commit, base.python, f"the commit {commit[:12]}", make)
        package, version, *_ = parse_wheel_filename(wheel.name)
        return Commit(package, self.source, commit, wheel), str(version)

    def _build(self, commit: str, base: Lock, target: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            tree, package = Path(folder, "tree"), self._package(commit)
            has_tags = self.clone(commit, package, tree)
            git("-C", tree, "reset", "--hard")
            if (tree / ".gitmodules").exists():
                git("-C", tree, "submodule", "update", "--init", "--recursive")
            version = None if has_tags else wheels.stated_version(tree) or base.pins.get(package)
            wheels.build(tree, target, base.python, self.date(commit), version)

    def clone(self, commit: str, package: str, target: Path) -> bool:
        """Make a clone at a commit, without its files. Returns whether a tag there gives the package a
        version.

        A build takes its version from the nearest tag, so the clone has only the package's own.
        """
        git("clone", "--shared", "--no-checkout", "--", self._path, target)
        git("-C", target, "update-ref", "--no-deref", "HEAD", commit)
        own_tags = self._version_tags(commit, package)
        if others := set(git("-C", target, "tag", "--no-column").split()) - set(own_tags):
            git("-C", target, "tag", "--delete", "--", *others)
        return bool(own_tags)
