"""Where a workload's data lies, and through which kind of store zarr reaches it."""

import os
import shutil
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import zarr

from . import bucket, compat

S3_STORES = ("s3fs", "obstore")
STORES = ("local", *S3_STORES)


@dataclass(frozen=True)
class Place:
    kind: str  # "local", "memory", or one of the ways to S3
    path: str = ""  # a folder, or a prefix in the bucket
    held: Any = None  # a store that has no path

    def store(self, read_only: bool = True) -> Any:
        """What a user would hand to zarr or xarray: connected, but with nothing cached."""
        if self.held is not None:
            return self.held
        if self.kind == "local":
            return self.path
        _connect(self.kind)
        return _s3_store(self.kind, self.path, read_only)

    def read(self, key: str) -> bytes | None:
        """One object's bytes, without zarr's decoding and without the link."""
        if self.held is not None:
            return compat.get(self.held, key)
        if self.kind != "local":
            return bucket.read(f"{self.path}/{key}")
        file = Path(self.path, key)
        return file.read_bytes() if file.exists() else None

    def remove(self) -> None:
        if self.held is not None:
            return
        if self.kind != "local":
            bucket.remove(self.path)
        elif Path(self.path).exists():
            shutil.rmtree(self.path)


def files(folder: Path | str) -> dict[str, Path]:
    """A folder's files by key."""
    return {str(path.relative_to(folder)): path for path in Path(folder).rglob("*") if path.is_file()}


def stored(folder: Path, kind: str) -> Place:
    """A fixture's store, for reading. It is copied to S3 once for each server."""
    if kind == "memory":
        return copied(folder, kind)
    if kind == "local":
        _warm(folder)
        return Place(kind, str(folder))
    prefix = f"{bucket.root()[1]}/{folder.name}"
    uploaded = Path(os.environ["CHUNKMARK_SCRATCH"], f"{folder.name}.uploaded")
    if not uploaded.exists():
        bucket.upload(files(folder), prefix)
        uploaded.touch()
    return Place(kind, prefix)


@cache
def _warm(folder: Path) -> None:
    """Bring the files into the page cache, or the first stack to read them would pay for the disk."""
    for path in files(folder).values():
        path.read_bytes()


def evict(folder: Path) -> None:
    """Drop the files from the page cache."""
    _warm.cache_clear()
    for path in files(folder).values():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def copied(folder: Path, kind: str) -> Place:
    """A copy of a fixture's store, for changing."""
    if kind == "memory":
        objects = {key: path.read_bytes() for key, path in files(folder).items()}
        return Place(kind, held=compat.memory_store(objects))
    place = empty(kind)
    if kind == "local":
        shutil.copytree(folder, place.path)
    else:
        bucket.upload(files(folder), place.path)
    return place


def empty(kind: str) -> Place:
    """Somewhere new to write."""
    if kind == "memory":
        return Place(kind, held=compat.memory_store({}))
    parent = os.environ["CHUNKMARK_SCRATCH"] if kind == "local" else bucket.root()[1]
    return Place(kind, f"{parent}/{uuid.uuid4().hex}")


def obstore_client(prefix: str, **config: object) -> Any:
    from obstore.store import S3Store

    return S3Store(bucket.root()[0], prefix=prefix, **config)  # the rest comes from the environment


def _s3_store(kind: str, prefix: str, read_only: bool) -> Any:
    if kind == "obstore":
        return zarr.storage.ObjectStore(obstore_client(prefix), read_only=read_only)
    store = compat.s3fs_store(f"s3://{bucket.root()[0]}/{prefix}", read_only)
    store.fs.invalidate_cache()  # fsspec hands out one file system, with the listings of earlier samples
    return store


@cache
def _connect(kind: str) -> None:
    """A client sets itself up in its first request, which is no part of any workload."""
    compat.get(_s3_store(kind, bucket.root()[1], read_only=True), "nothing")
