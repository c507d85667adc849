"""Building a wheel from a working tree, as it is on disk. The tree is only read: a copy of it is built."""

import hashlib
import json
import os
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from chunkmark.errors import InputError
from chunkmark.model.lock import TREE_PREFIX, Commit, Lock
from chunkmark.stacks import dates, wheels
from chunkmark.stacks.commits import Repository
from chunkmark.system import cache
from chunkmark.system.files import write_whole
from chunkmark.system.git import GitError, git

_PROJECT_FILES = ("pyproject.toml", "setup.py")
_NEVER_SOURCE = {".git", "__pycache__", "chunkmark-results"}
_MOST_FILES = 50_000
_MOST_BYTES = 500 * 10**6


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _PROJECT_FILES)


def project_name(folder: Path) -> str:
    """The name in a folder's pyproject.toml, or "" if it gives none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return canonicalize_name(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["name"])
    return ""


def uncommitted(folder: Path) -> list[str]:
    """The files in which a working tree differs from its HEAD. A folder that is no working tree has none."""
    with suppress(GitError):
        printed = git("--no-optional-locks", "-C", folder, "status", "--porcelain", "--no-renames", "-z")
        names = (entry.split(maxsplit=1)[1] for entry in printed.split("\0") if entry)
        return [name for name in names if _NEVER_SOURCE.isdisjoint(Path(name).parts)]
    return []


class WorkingTree:
    def __init__(self, source: str) -> None:
        self.source = source
        self.path = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111  (this takes any text)
        if not source:
            raise InputError("dir: names no folder: write it as dir:PATH, such as dir:. for this one.")
        if not self.path.is_dir():
            fact = "is a file, not a folder" if self.path.exists() else "does not exist"
            raise InputError(f"the working tree {source} {fact}.")
        if not is_project(self.path):
            raise InputError(
                f"the folder {source} has no pyproject.toml or setup.py, so it is no package's working tree. "
                "For an environment, name a file that holds what `pip freeze` or `conda list` prints."
            )

    @cached_property
    def _checkout(self) -> tuple[Path, Repository, str] | None:
        """The root, the repository and the HEAD of the git checkout that tracks this package, if one does."""
        with suppress(GitError, InputError):
            if git("-C", self.path, "ls-files", "--", *_PROJECT_FILES):
                root = Path(git("-C", self.path, "rev-parse", "--show-toplevel"))
                repository = Repository(str(root))
                return root, repository, repository.hash("HEAD")
        return None

    @property
    def _root(self) -> Path:
        """A package in a subfolder may need its siblings to build, so the whole checkout is copied."""
        return self._checkout[0] if self._checkout else self.path

    @property
    def date(self) -> date:
        """The date of its HEAD or, outside git, of the newest monthly snapshot."""
        if not self._checkout:
            return dates.today().replace(day=1)
        _, repository, head = self._checkout
        with suppress(InputError):
            return repository.date(head)
        return dates.FIRST  # its HEAD is older than any snapshot

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Each file is read once, so an edit that is saved during a command cannot get into half of it."""
        paths, size = [], 0
        for path in _listed(self._root) if self._checkout else _walked(self._root):
            paths.append(path)
            size += path.stat().st_size
            if len(paths) > _MOST_FILES or size > _MOST_BYTES:
                raise InputError(
                    f"{self.source} has over {_MOST_FILES:,} files or {_MOST_BYTES // 10**6} MB, "
                    f"{path.relative_to(self._root)} among them: move data out of it, or into .gitignore."
                )
        return {path.relative_to(self._root).as_posix(): path.read_bytes() for path in sorted(paths)}

    def build(self, base: Lock) -> tuple[Commit, str]:
        """Build the wheel for the base's Python, unless it is cached. Returns it with its version."""
        head = self._checkout[2] if self._checkout else None
        digests = {name: wheels.digest(content) for name, content in self._files.items()}
        key = _hash(head, str(self.path.relative_to(self._root)), digests)
        record = cache.folder("commits") / f"{_hash(str(self.path), head, base.python)}.json"
        make = partial(self._make, base, digests, record)
        wheel = wheels.cached(key, base.python, f"the working tree {self.source}", make)
        write_whole(record, json.dumps([str(wheel), digests]))
        package, version, *_ = parse_wheel_filename(wheel.name)
        return Commit(package, self.source, (TREE_PREFIX + key)[:40], wheel, head), str(version)

    def _make(self, base: Lock, digests: Mapping[str, str], record: Path, target: Path) -> None:
        """`record` names this tree's last wheel. If only modules were edited since, that one is patched."""
        with suppress(FileNotFoundError):
            last, last_digests = json.loads(record.read_text())
            if members := edited_modules(last_digests, digests, wheels.digests(Path(last))):
                replaced = {member: self._files[name] for member, name in members.items()}
                wheels.copy_with(Path(last), replaced, target)
                return
        with tempfile.TemporaryDirectory() as folder:
            copy, package = Path(folder, "tree"), project_name(self.path)
            has_tags = self._checkout and self._checkout[1].clone(self._checkout[2], package, copy)
            for name, content in self._files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(content)
                (copy / name).chmod((self._root / name).stat().st_mode)
            if self._checkout:  # some build tools take their list of files from git
                git("-C", copy, "add", "--all", "--force")
            source = copy / self.path.relative_to(self._root)
            version = None if has_tags else wheels.stated_version(source) or base.pins.get(package)
            wheels.build(source, target, base.python, dates.today(), version)


def edited_modules(
    before: Mapping[str, str], after: Mapping[str, str], wheel: Mapping[str, str]
) -> dict[str, str] | None:
    """The wheel's files to replace after an edit, each with its file in the tree. None if a build is needed.

    Each argument maps file names to hashes: the tree when the wheel was built, the tree now, and the wheel.
    No build is needed if all the edited files are Python modules that the last build copied as they were.
    """
    if before.keys() != after.keys():
        return None
    members = {}
    for name in (name for name in after if after[name] != before[name]):
        copies = [one for one in wheel if f"/{name}".endswith(f"/{one}") and wheel[one] == before[name]]
        twins = [one for one in before if copies and f"/{one}".endswith(f"/{copies[0]}")]
        if not name.endswith(".py") or len(copies) != 1 or twins != [name]:
            return None
        members[copies[0]] = name
    return members


def _hash(*parts: object) -> str:
    return hashlib.sha1(json.dumps(parts).encode()).hexdigest()


def _listed(checkout: Path) -> Iterator[Path]:
    """The files that git tracks or would track, those of submodules included."""
    printed = git("-C", checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in dict.fromkeys(filter(None, printed.split("\0"))):
        path, parts = checkout / name, Path(name).parts
        if not _NEVER_SOURCE.isdisjoint(parts) or _is_environment(checkout / parts[0]):
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            yield from _listed(path) if (path / ".git").exists() and not path.is_symlink() else _walked(path)


def _walked(top: Path) -> Iterator[Path]:
    """The files of a folder outside git, without hidden folders, environments and earlier builds."""
    for parent, folders, names in os.walk(top):
        skipped = _NEVER_SOURCE | ({"build", "dist", "target"} if Path(parent) == top else set())
        folders[:] = [
            name
            for name in folders
            if not (name in skipped or name[0] == "." or _is_environment(Path(parent, name)))
        ]
        yield from (path for name in names if name not in skipped and (path := Path(parent, name)).is_file())


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
