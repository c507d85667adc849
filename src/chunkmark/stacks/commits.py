"""A git repository, which is only read, and wheels built from its commits."""

import hashlib
import re
import shutil
import tempfile
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from chunkmark.errors import InputError
from chunkmark.model.lock import Commit, Lock
from chunkmark.stacks import dates, uv
from chunkmark.stacks.environment import BuildError
from chunkmark.system import cache, programs
from chunkmark.system.files import locked
from chunkmark.system.git import GitError, git

_LAST_WORDS = 300  # characters
_RELEASES = ("--match=*[0-9].[0-9]*", "--exclude=*[0-9]*[a-zA-Z]*")  # no pre-release, such as v3.0.0b1


class Repository:
    def __init__(self, source: str) -> None:
        if re.match(r"https?://[^/]*@", source):  # the name of a stack is printed and stored
            raise InputError("the repository's URL holds a user name or password: let git ask its helper.")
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
            raise InputError(f"{start[:12]} is no ancestor of {end[:12]}: put the older commit first.")
        options = ("--first-parent", "--ancestry-path", "--reverse")
        return git("-C", self._path, "rev-list", *options, f"{start}..{end}").split()[:-1]

    def last_release(self, commit: str) -> str | None:
        """The tag of the newest release before a commit; None if no tag is there."""
        try:
            return git("-C", self._path, "describe", "--tags", "--abbrev=0", *_RELEASES, f"{commit}^")
        except GitError:
            return None

    def build(self, commit: str, base: Lock) -> tuple[Commit, str]:
        """The commit as a wheel, which is kept in the cache, and its version."""
        folder = cache.folder("commits") / commit
        with locked(folder):
            if not (folder / "built").exists():
                cache.empty(folder)
                try:
                    self._build(commit, base, folder / "staged")
                except (uv.UvError, GitError) as error:
                    shutil.rmtree(folder / "staged", ignore_errors=True)
                    reason = re.sub(r"(?<![\w/:])/\S+/", "", str(error).partition(" hint:")[0])[-_LAST_WORDS:]
                    raise BuildError(f"the commit {commit[:12]} does not build: {reason}") from error
                (folder / "staged").rename(folder / "built")
        wheel = next((folder / "built").glob("*.whl"))
        package, version, *_ = parse_wheel_filename(wheel.name)
        return Commit(package, self.source, commit, wheel), str(version)

    def _build(self, commit: str, base: Lock, target: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            tree = Path(folder, "tree")
            git("clone", "--shared", "--no-checkout", "--", self._path, tree)
            git("-C", tree, "checkout", "--detach", commit)
            if (tree / ".gitmodules").exists():
                git("-C", tree, "submodule", "update", "--init", "--recursive")
            version = _stand_in_version(tree, base)
            uv.call(
                *("build", "--wheel", "--python", programs.python(), "--out-dir", target, tree),
                f"--exclude-newer={dates.midnight(self.date(commit)):%Y-%m-%d}T23:59:59Z",
                **({"SETUPTOOLS_SCM_PRETEND_VERSION": version} if version else {}),
            )


def _stand_in_version(tree: Path, base: Lock) -> str | None:
    """Without tags, as in a shallow clone, a build calls itself 0.1, and other packages then misjudge it."""
    with suppress(GitError):
        git("-C", tree, "describe", "--tags", "--match=*[0-9].[0-9]*")
        return None
    with suppress(OSError):
        if stated := re.search(r"(?m)^Version: (\S+)", (tree / "PKG-INFO").read_text(errors="replace")):
            return stated[1]
    with suppress(OSError, ValueError, KeyError):
        project = tomllib.loads((tree / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        return base.pins[canonicalize_name(project["name"])]
    return None
