"""Reading a stored array without zarr, so that no stack vouches for what it wrote itself."""

import itertools
import json
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numcodecs
import numpy as np

from chunkmark_guest import bucket

from . import values
from .codecs import CODECS
from .layout import Layout, Shape
from .stores import Place

Region = tuple[slice, ...]

_ABSENT = 2**64 - 1  # in a shard's index
_CHECKSUM_BYTES = 4


def grid(shape: Shape, chunks: Shape) -> Iterator[tuple[Shape, Region]]:
    """Each chunk's position, and the part of the array that it covers."""
    counts = (range(-(-extent // step)) for extent, step in zip(shape, chunks, strict=True))
    for at in itertools.product(*counts):
        yield at, tuple(slice(i * step, (i + 1) * step) for i, step in zip(at, chunks, strict=True))


def document(place: Place, key: str) -> Any:
    content = place.read(key)
    values.require(content, f"{key} was not written")
    return json.loads(content or "")


def check_layout(place: Place, layout: Layout, name: str = "") -> None:
    """Fail unless the array's metadata has the layout that the benchmark stated."""
    prefix = f"{name}/" if name else ""
    shards = None
    if layout.zarr_format == 2:
        metadata = document(place, f"{prefix}.zarray")
        chunks, dtype, codec = metadata["chunks"], metadata["dtype"], metadata["compressor"] or {}
    else:
        metadata = document(place, f"{prefix}zarr.json")
        chunks, dtype = metadata["chunk_grid"]["configuration"]["chunk_shape"], metadata["data_type"]
        last = metadata["codecs"][-1]
        if last["name"] == "sharding_indexed":
            shards, chunks = tuple(chunks), last["configuration"]["chunk_shape"]
            last = last["configuration"]["codecs"][-1]
        codec = {} if last["name"] == "bytes" else {"id": last["name"], **last["configuration"]}
        if "shuffle" in codec:
            codec["shuffle"] = ("noshuffle", "shuffle", "bitshuffle").index(codec["shuffle"])
    known = next(
        (label for label, settings in CODECS.items() if settings.items() <= codec.items()), str(codec)
    )
    found = Layout(
        tuple(metadata["shape"]),
        tuple(chunks),
        np.dtype(dtype).name,
        known if codec else "none",
        layout.zarr_format,
        shards,
    )
    values.require(found == layout, f"{name or 'the array'} is stored as {found}, not {layout}")


def check(place: Place, layout: Layout, expected: Any, name: str = "") -> None:
    """Fail unless the store holds these values in this layout. A missing chunk is read as 0."""
    check_layout(place, layout, name)
    array = np.zeros(layout.shape, layout.dtype)
    decode = bytes if layout.codec == "none" else numcodecs.get_codec(dict(CODECS[layout.codec])).decode

    def fill(at: Shape, region: Region) -> None:
        content = place.read(f"{name}/{layout.key(at)}".lstrip("/"))
        for chunk, part in _chunks(content, layout) if content else ():
            target = array[region][part]
            block = np.frombuffer(decode(chunk), layout.dtype).reshape(layout.chunks)
            target[...] = block[tuple(map(slice, target.shape))]

    with ThreadPoolExecutor(bucket.THREADS) as pool:
        list(pool.map(lambda piece: fill(*piece), grid(layout.shape, layout.shards or layout.chunks)))
    values.check(array, expected, name or "the stored array")


def _chunks(content: bytes, layout: Layout) -> Iterator[tuple[bytes, Region]]:
    """The chunks in one stored object. A shard ends with each chunk's offset and length, then a checksum."""
    if not layout.shards:
        yield content, tuple(map(slice, layout.chunks))
        return
    count = math.prod(layout.shards) // math.prod(layout.chunks)
    index = np.frombuffer(content[-16 * count - _CHECKSUM_BYTES : -_CHECKSUM_BYTES], "<u8").reshape(count, 2)
    for (offset, length), (_, part) in zip(index.tolist(), grid(layout.shards, layout.chunks), strict=True):
        if offset != _ABSENT:
            yield content[offset : offset + length], part
