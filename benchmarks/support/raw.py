"""Reading a stored array without zarr, so that no stack vouches for what it wrote itself."""

import itertools
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numcodecs
import numpy as np

from . import bucket, values
from .codecs import CODECS
from .stores import Place

Region = tuple[slice, ...]


def grid(shape: Sequence[int], chunks: Sequence[int]) -> Iterator[tuple[tuple[int, ...], Region]]:
    """Each chunk's position, and the part of the array that it covers."""
    counts = (range(-(-extent // step)) for extent, step in zip(shape, chunks, strict=True))
    for at in itertools.product(*counts):
        yield at, tuple(slice(i * step, (i + 1) * step) for i, step in zip(at, chunks, strict=True))


def document(place: Place, key: str) -> Any:
    content = place.read(key)
    values.require(content, f"{key} was not written")
    return json.loads(content or "")


def read(place: Place, name: str, chunks: Sequence[int], codec: str) -> Any:
    """The array under `name`, which must be stored as stated."""
    metadata = document(place, f"{name}/.zarray")
    values.require(metadata["chunks"] == list(chunks), f"{name} has chunks of {metadata['chunks']}")
    compressor = metadata["compressor"] or {}
    values.require(CODECS[codec].items() <= compressor.items(), f"{name} has the compressor {compressor}")
    decoder = numcodecs.get_codec(dict(CODECS[codec]))
    array = np.full(metadata["shape"], metadata["fill_value"] or 0, metadata["dtype"])

    def fill(chunk: tuple[tuple[int, ...], Region]) -> None:
        if content := place.read(f"{name}/{'.'.join(map(str, chunk[0]))}"):
            target = array[chunk[1]]
            block = np.frombuffer(decoder.decode(content), array.dtype).reshape(chunks)
            target[...] = block[tuple(map(slice, target.shape))]

    with ThreadPoolExecutor(bucket.THREADS) as pool:
        list(pool.map(fill, grid(array.shape, chunks)))
    return array
