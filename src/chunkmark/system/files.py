"""Writing and locking that survive a kill or a full disk."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """Write a file atomically. A file that already has this text is not touched."""
    content = text.encode()
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{secrets.token_hex(4)}.staged")
    try:
        with naming(path), staged.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def remove_staged(folder: Path) -> None:
    """Remove the temporary files of a killed `write_whole`. No other process may be writing to the folder."""
    for path in folder.rglob(".*.staged"):
        path.unlink()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Add `path` to any OSError from the block, because a failed `write` does not name its file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def locked(
    folder: Path, *, shared: bool = False, if_busy: Callable[[], None] | None = None
) -> Iterator[None]:
    """Lock a folder until the block or the process ends.

    If another process holds the lock, this calls `if_busy`, which may raise, and then waits.
    """
    folder.mkdir(parents=True, exist_ok=True)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if if_busy:
                if_busy()
            fcntl.flock(handle, mode)
        yield
    finally:
        os.close(handle)
