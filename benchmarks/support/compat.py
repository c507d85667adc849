"""All the differences between zarr 2 and zarr 3, so that no benchmark needs a version check."""

from typing import Any

import numcodecs
import zarr
import zarr.storage

ZARR_3 = int(zarr.__version__.split(".")[0]) >= 3
HAS_OBSTORE = hasattr(zarr.storage, "ObjectStore")


def s3fs_store(url: str, read_only: bool) -> Any:
    """The store that zarr makes of an `s3://` address."""
    if ZARR_3:
        return zarr.storage.FsspecStore.from_url(url, read_only=read_only)
    return zarr.storage.FSStore(url, mode="r" if read_only else "w")


def holds(store: Any, key: str) -> bool:
    if ZARR_3:
        from zarr.core.sync import sync

        return bool(sync(store.exists(key)))
    return key in store


def xarray_format(zarr_format: int) -> dict[str, int]:
    """The arguments with which `to_zarr` writes this format."""
    return {"zarr_format": zarr_format} if ZARR_3 else {}


def xarray_codec(config: dict[str, Any]) -> dict[str, Any]:
    """The part of a variable's encoding that selects this numcodecs compressor."""
    codec = numcodecs.get_codec(dict(config))
    return {"compressors": (codec,)} if ZARR_3 else {"compressor": codec}
