"""Where a run's store lies: on a disk, or on S3 through s3fs or obstore."""

import json
import os
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr.storage

_THREADS = 16


class Disk:
    def __init__(self, location: str) -> None:
        self.location = location

    def store(self) -> Any:
        return zarr.storage.LocalStore(self.location)

    def sizes(self) -> dict[str, int]:
        """Of each object, by key."""
        root = Path(self.location)
        return {
            str(path.relative_to(root)): path.stat().st_size for path in root.rglob("*") if path.is_file()
        }

    def flush(self, keys: list[str]) -> None:
        """The system's cache lets go of a file only once it is on the disk."""

        def sync(key: str) -> None:
            with Path(self.location, key).open("rb") as file:
                os.fsync(file.fileno())

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(sync, keys))


class Bucket:
    """Stores carry their own credentials, since the workers of an existing cluster lack our environment.

    Listing and removing go around the link.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self._delayed, self._direct = os.environ["AWS_ENDPOINT_URL"], os.environ["CHUNKMARK_S3_DIRECT"]


class S3fs(Bucket):
    def store(self) -> Any:
        store = zarr.storage.FsspecStore.from_url(self.location, storage_options=self._options(self._delayed))
        store.fs.invalidate_cache()
        return store

    def sizes(self) -> dict[str, int]:
        prefix = self.location.removeprefix("s3://") + "/"
        found = self._files().find(prefix, detail=True)
        return {path.removeprefix(prefix): entry["size"] for path, entry in found.items()}

    def remove(self) -> None:
        """One by one: MinIO refuses the checksum that newer botocore sends with a bulk delete."""
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(self._files().rm_file, [f"{self.location}/{key}" for key in self.sizes()]))

    def _files(self) -> Any:
        import s3fs

        return s3fs.S3FileSystem(use_listings_cache=False, **self._options(self._direct))

    def _options(self, endpoint: str) -> dict[str, Any]:
        return {
            "key": os.environ["AWS_ACCESS_KEY_ID"],
            "secret": os.environ["AWS_SECRET_ACCESS_KEY"],
            "token": os.environ.get("AWS_SESSION_TOKEN"),
            "client_kwargs": {"endpoint_url": endpoint, "region_name": os.environ["AWS_REGION"]},
        }


class Obstore(Bucket):
    def store(self) -> Any:
        return zarr.storage.ObjectStore(self._client(self._delayed))

    def sizes(self) -> dict[str, int]:
        return {entry["path"]: entry["size"] for entry in self._client(self._direct).list().collect()}

    def remove(self) -> None:
        self._client(self._direct).delete(list(self.sizes()))

    def _client(self, endpoint: str) -> Any:
        from obstore.store import S3Store

        names = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION")
        config = {name.lower(): os.environ[f"AWS_{name}"] for name in names if f"AWS_{name}" in os.environ}
        bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        options = {"allow_http": endpoint.startswith("http:")}
        return S3Store(bucket, prefix=prefix, endpoint=endpoint, client_options=options, **config)


Place = Disk | S3fs | Obstore


def place(kind: str, location: str) -> Place:
    return Disk(location) if kind == "local" else S3fs(location) if kind == "s3fs" else Obstore(location)


@contextmanager
def _link(line: bytes) -> Iterator[int | None]:
    if "CHUNKMARK_LINK_COUNTS" not in os.environ:
        yield None
        return
    host, port = os.environ["CHUNKMARK_LINK_COUNTS"].split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile() as answers:
        connection.sendall(line + b"\n")
        yield sum(json.loads(answers.readline())["requests"].values())
        connection.shutdown(socket.SHUT_WR)
        answers.read()  # ends once the link has let go of the connection, and of its waiver


def requests_so_far() -> int | None:
    """None where there is no link to count them."""
    with _link(b"") as requests:
        return requests


@contextmanager
def undelayed() -> Iterator[None]:
    """For work that is not timed."""
    with _link(b"undelayed"):
        yield
