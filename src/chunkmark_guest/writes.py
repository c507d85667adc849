"""Noticing which files Python code is about to write. What native code writes, as HDF5 does, is not seen."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# For each of Python's audit events that changes a file: where among its arguments are the path, and the
# descriptor of the folder that the path is relative to.
_EVENTS = {
    "open": (0, None),
    "os.mkdir": (0, 2),
    "os.remove": (0, 1),
    "os.rmdir": (0, 1),
    "os.rename": (1, 3),
    "shutil.rmtree": (0, 1),
}


def watch(before_write: Callable[[Path], None]) -> None:
    """For the rest of this process, call back with the absolute path of each write. It may raise."""

    watcher = os.getpid()  # a forked child inherits the hook

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or os.getpid() != watcher:
            return
        path_at, folder_at = _EVENTS[event]
        path, folder = arguments[path_at], folder_at and arguments[folder_at]
        if isinstance(path, int) or folder not in (None, -1):
            return
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        absolute = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100  (links must stay unresolved)
        if event != "os.mkdir" or not absolute.exists():
            before_write(absolute)

    sys.addaudithook(hook)


@dataclass
class Writes:
    changed: set[Path] = field(default_factory=set)  # with the folders that hold them
    created: set[Path] = field(default_factory=set)


@contextmanager
def noted(folder: Path) -> Iterator[Writes]:
    """The writes below a folder during the `with` block."""
    writes, is_active = Writes(), True

    def note(path: Path) -> None:
        if is_active and path.is_relative_to(folder):
            if path not in writes.changed and not path.exists():
                writes.created.add(path)
            writes.changed |= {path, *path.parents}

    watch(note)
    try:
        yield writes
    finally:
        is_active = False
