"""A lock: the date, the Python and the pinned packages that make up a stack."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

DEFAULT_PYTHON = "3.12"  # the Python of every monthly snapshot
TREE_PREFIX = "tree-"  # starts the hash of a working tree, so that nobody looks for it in git


@dataclass(frozen=True)
class Commit:
    """A package that is built from source: from a commit, or from a working tree."""

    package: str
    repository: str  # a path or a URL
    hash: str
    wheel: Path
    head: str | None = None  # the commit that a working tree has checked out

    @property
    def is_tree(self) -> bool:
        return self.hash.startswith(TREE_PREFIX)

    @property
    def public_requirement(self) -> str | None:
        """How anybody can install it. None for a path, or for a URL that holds a password."""
        is_public = self.repository.startswith("https://") and "@" not in self.repository
        return f"{self.package} @ git+{self.repository}@{self.hash}" if is_public else None


@dataclass(frozen=True)
class Lock:
    date: date
    pins: Mapping[str, str]
    # By package, the version that it would otherwise have and the reason, as in "3.0.8: anndata needs
    # zarr<3".
    held_back: Mapping[str, str] = field(default_factory=dict, compare=False)
    # A snapshot has none of the next five fields.
    label: str = ""
    base: "Lock | None" = None
    changes: Mapping[str, str] = field(default_factory=dict)  # by package, the text after its `+`
    commit: Commit | None = None  # installed in place of its package's pin
    is_current: bool = False  # the environment that Chunkmark itself runs in
    python: str = DEFAULT_PYTHON
    # The version of each package that `--with` asked for. `pins` has them too, with their dependencies.
    extras: Mapping[str, str] = field(default_factory=dict)
    without_extras: "Lock | None" = None  # for a snapshot with extras, the snapshot as `envs/` has it

    @property
    def name(self) -> str:
        """The text by which a user would name this stack on the command line."""
        return self.label or self.date.isoformat()

    @property
    def is_snapshot(self) -> bool:
        return not self.label

    def version(self, package: str) -> str | None:
        """A package's version, its hash if it is built from a commit, or None if it is absent."""
        return self.commit.hash if self.commit and self.commit.package == package else self.pins.get(package)

    def pin(self, package: str) -> str | None:
        """The text to write after a `+` to give another stack this stack's version of a package."""
        if self.commit and self.commit.package == package:
            source = self.commit.repository
            return f"dir:{source}" if self.commit.is_tree else f"git:{source}@{self.commit.hash[:12]}"
        return f"{package}=={self.pins[package]}" if package in self.pins else None

    def differences(self, other: "Lock") -> list[str]:
        return [
            name for name in sorted({*self.pins, *other.pins}) if self.version(name) != other.version(name)
        ]

    @property
    def requirements(self) -> list[str]:
        return [f"{name}=={version}" for name, version in sorted(self.pins.items())]

    @cached_property
    def identity(self) -> str:
        """The hash that asv takes for a commit's.

        Results are stored under it, so a snapshot's must depend only on its date, pins and Python. Extras
        lie on top of a snapshot, and do not change it.
        """
        if self.is_snapshot and self.without_extras:
            return self.without_extras.identity
        return self._digest(self.name)

    @cached_property
    def contents(self) -> str:
        """A hash that is equal for stacks that install the same packages, whatever their names."""
        return self._digest("current" if self.is_current else self.date.isoformat())

    def _digest(self, first: str) -> str:
        lines = [first, *self.requirements, *([self.commit.hash] if self.commit else [])]
        # The default Python is left out, so that the hashes of stored results stay valid. So is the Python of
        # `current`, which has never been in its hash: the names of its result files tell Pythons apart.
        if self.python != DEFAULT_PYTHON and not self.is_current:
            lines.append(f"python {self.python}")
        return hashlib.sha1("\n".join(lines).encode()).hexdigest()

    def text(self) -> str:
        snapshot = (
            f"The newest stable releases uploaded before {self.name} 00:00 UTC, for Python {self.python}."
        )
        lines = [f"# {' '.join(self.label.split()) or snapshot}"]
        for name, version in sorted(self.pins.items()):
            if name in self.held_back:
                lines.append(f"# {name} is held back from {self.held_back[name]}")
            lines.append(f"{name}=={version}")
        return "\n".join(lines) + "\n"


def checkout_notes(locks: Iterable[Lock]) -> list[str]:
    """What a script's reader must do for each of these stacks whose commit its header cannot name."""
    return [
        f"For {commit.package} at {commit.hash[:12]}, add `--with PATH` for a checkout of it to `uv run`."
        for lock in locks
        if (commit := lock.commit) and not commit.public_requirement
    ]
