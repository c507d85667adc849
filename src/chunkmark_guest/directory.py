"""The directory in which a user's asv benchmarks run.

They start in the user's own directory. But asv gives a benchmark a temporary one, and many rely on that: they
write `out.zarr` and never remove it. So just before the first write into the user's directory, the worker is
replaced by one that runs in a temporary folder, with links to everything that they do not write to.
"""

import hashlib
import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from chunkmark_guest import loop, writes

_METADATA = ("zarr.json", ".zgroup", ".zarray")


def for_asv(root: Path, own: Path) -> Path:
    """The directory for this process, which must still be in the empty folder that it started in."""
    scratch = Path(os.environ["CHUNKMARK_SCRATCH"])
    record = (
        scratch / f"written-{hashlib.sha1(bytes(root)).hexdigest()}"
    )  # shared by all the source's workers
    temporary = [one for one in (scratch, Path(tempfile.gettempdir()).resolve()) if one.is_relative_to(own)]

    def restart_without(name: str) -> None:
        with record.open("ab") as file:
            file.write(os.fsencode(name) + b"\0")
        loop.restart_now()

    def leave_own(path: Path) -> None:
        if path.is_relative_to(own) and not any(map(path.is_relative_to, temporary)):
            restart_without("")

    if not record.exists():
        writes.watch(leave_own)
        return own
    mirror = Path.cwd()

    def unlink_written(path: Path) -> None:
        if path.is_relative_to(mirror) and any(
            one.is_symlink() and one.readlink() == own / one.relative_to(mirror)
            for one in (path, *path.parents)
            if one.is_relative_to(mirror)
        ):
            restart_without(str(_store_or_file(own, own / path.relative_to(mirror))))

    _link(own, mirror, [Path(os.fsdecode(name)) for name in record.read_bytes().split(b"\0") if name])
    writes.watch(unlink_written)
    return mirror


def _store_or_file(own: Path, path: Path) -> Path:
    """A Zarr store is left out as a whole, and not chunk by chunk."""
    folders = (one for one in reversed(path.parents) if own in one.parents)
    return next((one for one in folders if any((one / name).exists() for name in _METADATA)), path)


def _link(folder: Path, mirror: Path, written: Collection[Path]) -> None:
    for entry in folder.iterdir():
        if entry in written:
            continue
        if any(entry in path.parents for path in written):
            (mirror / entry.name).mkdir()
            _link(entry, mirror / entry.name, written)
        else:
            (mirror / entry.name).symlink_to(entry)
