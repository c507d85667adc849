"""The locks of snapshots with extra packages, and of overlays. `envs/` has only the snapshots themselves."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from chunkmark.model.lock import Lock
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.system.files import write_whole

_HELD_BACK = re.compile(r"(?m)^# (\S+) is held back from (.*)$")


def tag(extras: Sequence[str]) -> str:
    """A short name for some requirements, which is safe in a file's name."""
    return hashlib.sha1("\n".join(extras).encode()).hexdigest()[:8]


def _path(results: Path, identity: str, extras: Sequence[str]) -> Path:
    return results / "locks" / f"{identity[:8]}-with{tag(extras)}.txt"


def write(results: Path, lock: Lock, extras: Sequence[str]) -> None:
    write_whole(_path(results, lock.identity, extras), lock.text())


def write_overlay(results: Path, lock: Lock, packages: Sequence[str], pins: Mapping[str, str]) -> None:
    """Record the releases that lay on top of a stack for the benchmarks that need `packages`."""
    lines = [f"# On top of {' '.join(lock.name.split())}, for {', '.join(packages)}."]
    lines += [f"{name}=={version}" for name, version in sorted(pins.items())]
    write_whole(
        results / "locks" / f"{lock.identity[:8]}-overlay{tag([*packages, *lock.extras])}.txt",
        "\n".join(lines) + "\n",
    )


def read(results: Path, day: date, identity: str, extras: Sequence[str]) -> Lock | None:
    if not (path := _path(results, identity, extras)).exists():
        return None
    text = path.read_text(encoding="utf-8-sig")
    return Lock(day, parse_pins(text, path), dict(_HELD_BACK.findall(text)))
