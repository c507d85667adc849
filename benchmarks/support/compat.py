"""All the differences between zarr 2 and zarr 3, so that no benchmark needs a version check."""

from collections.abc import Mapping
from typing import Any

import numcodecs
import zarr
import zarr.storage

from .codecs import CODECS
from .layout import Layout

ZARR_3 = int(zarr.__version__.split(".")[0]) >= 3
if ZARR_3:
    from zarr.core.buffer import default_buffer_prototype
    from zarr.core.sync import sync


def memory_store(objects: Mapping[str, bytes]) -> Any:
    if ZARR_3:
        buffer = default_buffer_prototype().buffer
        return zarr.storage.MemoryStore({key: buffer.from_bytes(value) for key, value in objects.items()})
    return zarr.storage.KVStore(dict(objects))


def get(store: Any, key: str) -> bytes | None:
    if ZARR_3:
        buffer = sync(store.get(key, default_buffer_prototype()))
        return None if buffer is None else bytes(buffer.to_bytes())
    return bytes(store[key]) if key in store else None


def put(store: Any, key: str, content: bytes) -> None:
    """Store an object. This works only with zarr 3's stores."""
    sync(store.set(key, default_buffer_prototype().buffer.from_bytes(content)))


def format_option(zarr_format: int) -> dict[str, int]:
    """The argument with which zarr and xarray write this format."""
    return {"zarr_format": zarr_format} if ZARR_3 else {}


def _compressor(name: str, zarr_format: int) -> Any:
    if name == "none":
        return None
    settings = dict(CODECS[name])
    if zarr_format == 2:
        return numcodecs.get_codec(settings)
    kind = settings.pop("id")
    if kind == "blosc":
        settings["shuffle"] = ("noshuffle", "shuffle", "bitshuffle")[settings["shuffle"]]
    return getattr(zarr.codecs, f"{kind.title()}Codec")(**settings)


def codec_option(name: str, zarr_format: int) -> dict[str, Any]:
    """The argument, or the part of xarray's encoding, that selects this compressor."""
    codec = _compressor(name, zarr_format)
    return {"compressors": codec and (codec,)} if ZARR_3 else {"compressor": codec}


def _array_options(layout: Layout) -> dict[str, Any]:
    options = {"shape": layout.shape, "chunks": layout.chunks, "dtype": layout.dtype, "fill_value": 0}
    sharding = {"shards": layout.shards} if layout.shards else {}
    return options | sharding | codec_option(layout.codec, layout.zarr_format)


def create(store: Any, layout: Layout, overwrite: bool = False) -> Any:
    """A new, empty array at the root of a store."""
    make = zarr.create_array if ZARR_3 else zarr.create
    return make(
        store=store, overwrite=overwrite, **format_option(layout.zarr_format), **_array_options(layout)
    )


def create_in(group: Any, name: str, layout: Layout) -> Any:
    return (group.create_array if ZARR_3 else group.create)(name, **_array_options(layout))


def create_strings(store: Any, length: int) -> Any:
    """An uncompressed array of variable-length strings in format 2, with one chunk."""
    make = zarr.create_array if ZARR_3 else zarr.create
    options = {"shape": (length,), "chunks": (length,), "dtype": str, "fill_value": ""}
    return make(store=store, **options, **format_option(2), **codec_option("none", 2))
