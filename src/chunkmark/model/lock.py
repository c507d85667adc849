"""A lock: the dated pins that make a stack, and a snapshot's file of `name==version` lines."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

DEFAULT_PYTHON = "3.12"  # the Python of every monthly snapshot


@dataclass(frozen=True)
class Commit:
    package: str
    repository: str  # a path or a URL
    hash: str
    wheel: Path


@dataclass(frozen=True)
class Lock:
    date: date
    pins: Mapping[str, str]
    held_back: Mapping[str, str] = field(default_factory=dict, compare=False)
    # The rest is for stacks that are no snapshot.
    label: str = ""
    base: "Lock | None" = None
    changes: Mapping[str, str] = field(default_factory=dict)  # to the base, as written after a `+`
    commit: Commit | None = None  # installed in place of its package's pin
    is_current: bool = False  # the environment that Chunkmark itself runs in
    python: str = DEFAULT_PYTHON

    @property
    def name(self) -> str:
        """A STACK that names it."""
        return self.label or self.date.isoformat()

    @property
    def is_snapshot(self) -> bool:
        return not self.label

    def version(self, package: str) -> str | None:
        """The release or the commit's hash; None if the package is absent."""
        return self.commit.hash if self.commit and self.commit.package == package else self.pins.get(package)

    def pin(self, package: str) -> str | None:
        """What would give another stack this one's version, if written after a `+`."""
        if self.commit and self.commit.package == package:
            return f"git:{self.commit.repository}@{self.commit.hash[:12]}"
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
        """asv's commit hash. Results hang on it, so a snapshot's must depend on date and pins alone."""
        return self._digest(self.name)

    @cached_property
    def contents(self) -> str:
        """The same for stacks that install the same, whatever they are called."""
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
