"""Where a workload's data lies. The kinds of store themselves are in `chunkmark_guest.stores`."""

import os
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from chunkmark_guest import refusals
from chunkmark_guest.stores import KINDS, S3, Local, Location, Obstore
from chunkmark_guest.stores import files as files

from . import compat

S3_STORES = ("s3fs", "obstore")
STORES = ("local", *S3_STORES)
HTTP_STORES = ("http-fsspec", "http-obstore")
CLOUD_STORES = ("gcsfs", "gcs-obstore", "adlfs", "azure-obstore")

_KINDS = KINDS | {"s3": S3}  # the floors reach "s3" with a client of their own, and need no Zarr store


@dataclass(frozen=True)
class Opened(Location):
    """A store that exists only as an object, such as one in memory."""

    held: Any

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        return self.held

    def read(self, key: str) -> bytes | None:
        return compat.get(self.held, key)

    def remove(self) -> None:
        pass


@dataclass(frozen=True)
class Place:
    """A location as a benchmark sees it: its client is connected before the benchmark gets a store."""

    kind: str  # a key of _KINDS, or "memory"
    location: Location

    @property
    def path(self) -> str:
        """The folder or URL."""
        return self.location.address

    def store(self, read_only: bool = True) -> Any:
        """What a user would hand to zarr or xarray: connected, but with nothing cached."""
        if self.location.has_client:
            _connect(self.kind)
        return self.location.store(read_only=read_only)

    def read(self, key: str) -> bytes | None:
        """One object's bytes, read without zarr's decoding and without the proxy."""
        return self.location.read(key)

    def remove(self) -> None:
        self.location.remove()


def opened(store: Any) -> Place:
    return Place("memory", Opened("", store))


def stored(folder: Path, kind: str) -> Place:
    """A fixture as a store of this kind, for reading. It is uploaded once for each server."""
    if kind == "memory":
        return copied(folder, kind)
    if _KINDS[kind] is Local:
        _warm(folder)
        return Place(kind, Local(str(folder)))
    place = _under_root(kind, folder.name)
    uploaded = Path(os.environ["CHUNKMARK_SCRATCH"], f"{folder.name}.{_KINDS[kind].root_variable}.uploaded")
    if not uploaded.exists():
        place.location.upload(files(folder))
        uploaded.touch()
    return place


def copied(folder: Path, kind: str) -> Place:
    """A copy of a fixture, which the benchmark may change."""
    if kind == "memory":
        return opened(compat.memory_store({key: path.read_bytes() for key, path in files(folder).items()}))
    place = empty(kind)
    place.location.upload(files(folder))
    return place


def empty(kind: str) -> Place:
    """A new place to write to."""
    return opened(compat.memory_store({})) if kind == "memory" else _under_root(kind, uuid.uuid4().hex)


def evict(folder: Path) -> None:
    """Drop a fixture's files from the page cache."""
    _warm.cache_clear()
    for path in files(folder).values():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def obstore_client(url: str, **config: object) -> Any:
    return Obstore(url).client(**config)


def _under_root(kind: str, name: str) -> Place:
    return Place(kind, _KINDS[kind](f"{os.environ[_KINDS[kind].root_variable]}/{name}"))


@cache
def _warm(folder: Path) -> None:
    """Bring the files into the page cache, or the first stack to read them would pay for the disk."""
    for path in files(folder).values():
        path.read_bytes()


@cache
def _connect(kind: str) -> None:
    """Send one request, since a client sets itself up in its first, which is no part of any workload."""
    refusals.watch()  # under stock asv, no loop of ours has done so
    compat.get(_KINDS[kind](os.environ[_KINDS[kind].root_variable]).store(read_only=True), "nothing")
