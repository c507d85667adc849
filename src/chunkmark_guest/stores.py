"""The kinds of store, and the one place where guest code opens them.

A kind is a subclass of `Location` with an entry in `KINDS`. Libraries are imported only where they are used,
since a stack may lack any of them, and so that the host can read the list of kinds.
"""

import os
import shutil
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from chunkmark_guest import bucket, clouds


@dataclass(frozen=True)
class Location:
    """A path or URL, and the way to reach it.

    Only `store` and `kvstore` are for measured work. The other methods prepare and check that work, and go
    around the proxy, so that they are neither delayed nor counted.
    """

    address: str
    packages: ClassVar[tuple[str, ...]] = ()  # what a stack needs for this kind, besides zarr
    root_variable: ClassVar[str]  # the environment variable that names where a run may write
    has_client: ClassVar[bool] = False  # whether a client has to set itself up in its first request
    overlay: ClassVar[tuple[str, ...]] = ()  # those of `packages` that no snapshot has
    emulator: ClassVar[str | None] = None  # the server that is started for it, if MinIO is not enough

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        """What a user would hand to zarr or xarray, with nothing cached.

        A `standalone` store is an object that carries its own credentials, so that it also works on a Dask
        worker that lacks our environment variables.
        """
        raise NotImplementedError

    def kvstore(self) -> dict[str, Any]:
        """The same location as tensorstore names it."""
        raise NotImplementedError

    def read(self, key: str) -> bytes | None:
        """The bytes of one object, or None if it does not exist."""
        raise NotImplementedError

    def upload(self, files: Mapping[str, Path]) -> None:
        """Store a copy of each file under its key."""
        raise NotImplementedError

    def sizes(self) -> dict[str, int]:
        """The size of each object in bytes, by key."""
        raise NotImplementedError

    def remove(self) -> None:
        raise NotImplementedError


class Local(Location):
    root_variable = "CHUNKMARK_SCRATCH"

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        return zarr.storage.LocalStore(self.address, read_only=read_only) if standalone else self.address

    def kvstore(self) -> dict[str, Any]:
        return {"driver": "file", "path": f"{self.address}/"}

    def read(self, key: str) -> bytes | None:
        file = Path(self.address, key)
        return file.read_bytes() if file.exists() else None

    def upload(self, files: Mapping[str, Path]) -> None:
        for key, file in files.items():
            Path(self.address, key).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, Path(self.address, key))

    def sizes(self) -> dict[str, int]:
        return {key: file.stat().st_size for key, file in files(self.address).items()}

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.address)


class S3(Location):
    """An address of the form s3://BUCKET/PREFIX. The subclasses differ in the client that zarr uses."""

    root_variable = "CHUNKMARK_S3_URL"
    has_client = True

    def kvstore(self) -> dict[str, Any]:
        name, prefix = bucket.split(self.address)
        server = {"endpoint": os.environ["AWS_ENDPOINT_URL"], "aws_region": os.environ["AWS_REGION"]}
        return {"driver": "s3", "bucket": name, "path": f"{prefix}/", **server}

    def read(self, key: str) -> bytes | None:
        return bucket.read(f"{self.address}/{key}")

    def upload(self, files: Mapping[str, Path]) -> None:
        bucket.upload(files, self.address)

    def sizes(self) -> dict[str, int]:
        return bucket.sizes(self.address)

    def remove(self) -> None:
        bucket.remove(self.address)


class S3fs(S3):
    packages = ("s3fs",)

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        if not standalone:
            return Fsspec(self.address).store(read_only=read_only)
        server = {"endpoint_url": os.environ["AWS_ENDPOINT_URL"], "region_name": os.environ["AWS_REGION"]}
        options = {
            "key": os.environ["AWS_ACCESS_KEY_ID"],
            "secret": os.environ["AWS_SECRET_ACCESS_KEY"],
            "token": os.environ.get("AWS_SESSION_TOKEN"),
            "client_kwargs": server,
        }
        return Fsspec(self.address, options).store(read_only=read_only)


class Obstore(S3):
    """It also lists and removes through obstore, since a user's stack for a sweep may have no botocore."""

    packages = ("obstore",)

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        client = self._client_for(os.environ["AWS_ENDPOINT_URL"]) if standalone else self.client()
        return zarr.storage.ObjectStore(client, read_only=read_only)

    def sizes(self) -> dict[str, int]:
        entries = self._client_for(bucket.direct_endpoint()).list().collect()
        return {entry["path"]: entry["size"] for entry in entries}

    def remove(self) -> None:
        self._client_for(bucket.direct_endpoint()).delete(list(self.sizes()))

    def client(self, **config: object) -> Any:
        """obstore's own client. It takes every setting that is not given here from the environment."""
        from obstore.store import S3Store

        name, prefix = bucket.split(self.address)
        return S3Store(name, prefix=prefix, **config)

    def _client_for(self, endpoint: str) -> Any:
        names = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION")
        config = {name.lower(): os.environ[f"AWS_{name}"] for name in names if f"AWS_{name}" in os.environ}
        options = {"allow_http": endpoint.startswith("http:")}
        return self.client(endpoint=endpoint, client_options=options, **config)


class _Unsigned(Location):
    """A prefix of our own MinIO that needs no signature. Checks reach the same objects as S3."""

    has_client = True

    @property
    def _on_s3(self) -> S3:
        raise NotImplementedError

    def read(self, key: str) -> bytes | None:
        return self._on_s3.read(key)

    def upload(self, files: Mapping[str, Path]) -> None:
        bucket.allow_unsigned()
        self._on_s3.upload(files)

    def sizes(self) -> dict[str, int]:
        return self._on_s3.sizes()

    def remove(self) -> None:
        self._on_s3.remove()


class Http(_Unsigned):
    """An http:// address, which clients only read. Like a plain web server, it lists nothing."""

    root_variable = "CHUNKMARK_HTTP_URL"

    @property
    def _on_s3(self) -> S3:
        return S3(f"s3:/{urlsplit(self.address).path}")

    def kvstore(self) -> dict[str, Any]:
        return {"driver": "http", "base_url": f"{self.address}/"}


class HttpFsspec(Http):
    packages = ("fsspec", "aiohttp", "requests")
    overlay = ("requests",)  # fsspec's HTTP file system imported it until 2024.2

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        return Fsspec(self.address).store(read_only=read_only)


class HttpObstore(Http):
    packages = ("obstore",)

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        return zarr.storage.ObjectStore(self.client(), read_only=read_only)

    def client(self) -> Any:
        from obstore.store import HTTPStore

        return HTTPStore.from_url(self.address, client_options={"allow_http": True})


class GcsObstore(_Unsigned):
    """obstore speaks GCS's XML API, which follows S3's.

    The GCS emulator lacks most of it, so MinIO serves it.
    """

    root_variable = "CHUNKMARK_GCS_XML_URL"
    packages = ("obstore",)

    @property
    def _on_s3(self) -> S3:
        return S3(self.address.replace("gs://", "s3://", 1))

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        bucket.allow_unsigned()
        client = clouds.obstore_on_gcs(self.address, os.environ["AWS_ENDPOINT_URL"])
        return zarr.storage.ObjectStore(client, read_only=read_only)


class Cloud(Location):
    """A gs:// or az:// address, on our emulator or in a user's own bucket, through gcsfs or adlfs."""

    has_client = True

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        return Fsspec(self.address, clouds.fsspec_options(self.address)).store(read_only=read_only)

    def _direct(self) -> tuple[Any, str]:
        """A file system that goes around the proxy and remembers no listing, and our path in it."""
        import fsspec

        system, path = fsspec.core.url_to_fs(self.address, **clouds.fsspec_options(self.address, direct=True))
        system.invalidate_cache()
        return system, path

    def read(self, key: str) -> bytes | None:
        system, path = self._direct()
        with suppress(FileNotFoundError):
            return bytes(system.cat_file(f"{path}/{key}"))
        return None

    def put(self, key: str, content: bytes) -> None:
        system, path = self._direct()
        system.pipe_file(f"{path}/{key}", content)

    def upload(self, files: Mapping[str, Path]) -> None:
        for key, file in files.items():
            self.put(key, file.read_bytes())

    def sizes(self) -> dict[str, int]:
        system, path = self._direct()
        found = system.find(f"{path}/", detail=True).items()
        # A search by prefix may also find a neighbour, such as data2 for data.
        return {
            name.removeprefix(f"{path}/"): one["size"] for name, one in found if name.startswith(f"{path}/")
        }

    def remove(self) -> None:
        system, path = self._direct()
        if keys := self.sizes():
            system.rm([f"{path}/{key}" for key in keys])


class Gcsfs(Cloud):
    root_variable = "CHUNKMARK_GCS_URL"
    packages = ("gcsfs",)
    overlay = packages
    emulator = "gcs"

    def kvstore(self) -> dict[str, Any]:
        parts = urlsplit(self.address)
        return {"driver": "gcs", "bucket": parts.netloc, "path": f"{parts.path.strip('/')}/"}


class Adlfs(Cloud):
    root_variable = "CHUNKMARK_AZURE_URL"
    packages: ClassVar[tuple[str, ...]] = ("adlfs",)
    overlay = packages
    emulator = "azure"

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        """A store for writing keeps no listings.

        After a write to `a/b/c`, adlfs forgets its listing of `a/b` but not of `a`. zarr 3 then finds no
        array in a group that xarray has just written, and consolidates the metadata of none.
        """
        options = clouds.fsspec_options(self.address) | ({} if read_only else {"use_listings_cache": False})
        return Fsspec(self.address, options).store(read_only=read_only)


class AzureObstore(Adlfs):
    """Its work is prepared and checked through adlfs."""

    packages = ("obstore", "adlfs")

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        return zarr.storage.ObjectStore(clouds.obstore_on_azure(self.address), read_only=read_only)


@dataclass(frozen=True)
class Fsspec(Location):
    """Any URL that fsspec knows. A user's own data is read this way, so it has no methods for cleaning up."""

    options: Mapping[str, Any] = field(default_factory=dict)

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        if zarr.__version__.startswith("2."):
            store = zarr.storage.FSStore(self.address, mode="r" if read_only else "w", **self.options)
        else:
            store = zarr.storage.FsspecStore.from_url(self.address, dict(self.options), read_only=read_only)
        store.fs.invalidate_cache()  # fsspec reuses its file systems, with the listings of earlier samples
        return store


class Zip(Location):
    """A user's zipped store, which is only read."""

    def store(self, *, read_only: bool, standalone: bool = False) -> Any:
        import zarr.storage

        return zarr.storage.ZipStore(self.address, mode="r")

    def top(self) -> str:
        """The store's path in the file. `zip -r data.zip data.zarr` puts it into a folder."""
        with zipfile.ZipFile(self.address) as archive:
            keys = [key.rpartition("/") for key in archive.namelist()]
        nodes = (folder for folder, _, name in keys if name in ("zarr.json", ".zgroup", ".zarray"))
        return min(nodes, key=len, default="")


KINDS: dict[str, type[Location]] = {
    "local": Local,
    "s3fs": S3fs,
    "obstore": Obstore,
    "http-fsspec": HttpFsspec,
    "http-obstore": HttpObstore,
    "gcsfs": Gcsfs,
    "gcs-obstore": GcsObstore,
    "adlfs": Adlfs,
    "azure-obstore": AzureObstore,
}


def at(address: str, **kinds_by_scheme: type[Location]) -> Location:
    """A folder, or a URL through the kind that is given for its scheme, as in `at(url, s3=Obstore)`."""
    scheme, is_url, _ = address.partition("://")
    return kinds_by_scheme[scheme](address) if is_url else Local(address)


def users_data(address: str, options: Mapping[str, Any]) -> Location:
    """A folder, zip file or URL that the user named, with the options that `users_options` found for it."""
    if "://" in address:
        return Fsspec(address, options)
    return Zip(address) if Path(address).is_file() else Local(address)


def users_options(address: str) -> dict[str, Any]:
    """fsspec's options for a user's URL. S3 is read without signing on request, or for lack of
    credentials.
    """
    if address.partition("://")[0] in clouds.CLIENTS:
        return clouds.fsspec_options(address)
    if not address.startswith("s3://"):
        return {}
    if "CHUNKMARK_ANONYMOUS" in os.environ:
        return {"anon": True}
    import botocore.session

    return {"anon": botocore.session.Session().get_credentials() is None}


def files(folder: Path | str) -> dict[str, Path]:
    """The files below a folder, by key."""
    return {str(path.relative_to(folder)): path for path in Path(folder).rglob("*") if path.is_file()}
