"""The per-user cache: everything in it can be fetched or built again."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NoReturn, get_args

import platformdirs

from chunkmark.errors import ChunkmarkError
from chunkmark.system.files import locked, write_whole

Part = Literal[
    "commits",
    "conda-packages",
    "environments",
    "fixtures",
    "locks",
    "probes",
    "programs",
    "scratch",
    "uv-packages",
]

# This file marks the folder as Chunkmark's. It also tells backup programs to skip it (Cache Directory
# Tagging).
_TAG_NAME = "CACHEDIR.TAG"
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Chunkmark's cache; `chunkmark clean` empties it.\n"


def root() -> Path:
    chosen = os.environ.get("CHUNKMARK_CACHE") or platformdirs.user_cache_dir("chunkmark")
    return Path(chosen).expanduser().resolve()


def folder(part: Part) -> Path:
    if not _is_ours():
        _refuse_foreign_files()
        write_whole(root() / _TAG_NAME, _TAG)
    path = root() / part
    path.mkdir(exist_ok=True)
    return path


def _is_ours() -> bool:
    tag = root() / _TAG_NAME
    return tag.is_file() and tag.read_bytes() == _TAG.encode()


def _refuse_foreign_files() -> None:
    """Refuse a folder in which the user has, say, an `environments`: `clean` would later delete that."""
    taken = [name for name in (_TAG_NAME, *get_args(Part)) if (root() / name).exists()]
    if taken and not _is_ours():
        raise ChunkmarkError(
            f"{root()} holds {taken[0]}, which Chunkmark did not make: set CHUNKMARK_CACHE to another folder."
        )


@contextmanager
def in_use() -> Iterator[None]:
    """Prevent `chunkmark clean` from running until the block ends."""
    with locked(root(), shared=True):
        yield


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the cache's disk. Any such folders left by killed runs are removed first."""
    parent = folder("scratch")
    with ExitStack() as stack:
        stack.enter_context(in_use())
        with locked(parent):
            for old in parent.iterdir():
                with suppress(ChunkmarkError), locked(old, if_busy=_refuse_busy):
                    shutil.rmtree(old, ignore_errors=True)
            path = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
            stack.enter_context(locked(path))
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        yield path


def _refuse_busy() -> NoReturn:
    raise ChunkmarkError(f"the cache in {root()} is in use by another run: clean it when that has ended.")


def clean() -> bool:
    """Remove what Chunkmark put into the cache, and nothing else. Returns False if there was nothing."""
    if not _is_ours():
        return False
    with locked(root(), if_busy=_refuse_busy):
        for part in get_args(Part):
            if (root() / part).exists():
                shutil.rmtree(root() / part)
        (root() / _TAG_NAME).unlink()
    return True


def empty(path: Path) -> None:
    """Remove a folder's contents, such as an interrupted build. The folder stays, since it may be locked."""
    for child in path.iterdir():
        if child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        else:
            child.unlink()
