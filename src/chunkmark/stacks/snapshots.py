"""The snapshots' lock files. A workspace's own lock for a date takes precedence over the suite's."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

from chunkmark.model.lock import Lock
from chunkmark.stacks import environment, lock_file, overlays, resolve
from chunkmark.stacks.requirements import Requirements
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

# The fixed snapshot writes the fixtures and runs the floors. Another date would change every benchmark's
# work.
FIXED = date(2026, 12, 1)


class Snapshots:
    def __init__(self, workspace: Workspace) -> None:
        self._own = workspace.root / "envs"
        self._suite = workspace.suite / "envs"

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements.read(self._suite)

    def _paths(self) -> dict[str, Path]:
        pattern = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].txt"
        return {path.stem: path for folder in (self._suite, self._own) for path in folder.glob(pattern)}

    def all(self) -> list[Lock]:
        """Every lock there is, oldest first."""
        return [lock_file.read(path) for _, path in sorted(self._paths().items())]

    def find(self, day: date) -> Lock | None:
        path = self._paths().get(day.isoformat())
        return lock_file.read(path) if path else None

    def get(self, day: date) -> Lock:
        """The lock of a date. If there is none yet, it is resolved and written into the workspace."""
        return self.find(day) or self.write(day)

    def write(self, day: date) -> Lock:
        """Resolve this date, and replace any lock that it has in the workspace."""
        return self.keep(resolve.snapshot(day, self.requirements))

    def keep(self, snapshot: Lock) -> Lock:
        write_whole(self._own / f"{snapshot.name}.txt", (snapshot.without_extras or snapshot).text())
        return snapshot

    def adopt(self, day: date) -> None:
        """Copy the suite's lock of this date into a workspace that lacks it."""
        if not (own := self._own / f"{day}.txt").exists():
            write_whole(own, (self._suite / own.name).read_text(encoding="utf-8"))

    def python(self, stack: Lock, packages: Sequence[str] = ()) -> Path:
        """The stack's interpreter, with an overlay for any of `packages` that it lacks.

        Both are built if need be.
        """
        return overlays.build(stack, environment.build(stack, self.requirements), packages)

    def overlay(self, stack: Lock, packages: Sequence[str]) -> dict[str, str]:
        """The pins that lie on top of a stack that is given these packages."""
        return overlays.pins(stack, self.python(stack), packages)

    def fixed(self) -> Lock:
        return lock_file.read(self._suite / f"{FIXED}.txt")

    def fixed_python(self, packages: Sequence[str] = ()) -> Path:
        return self.python(self.fixed(), packages)
