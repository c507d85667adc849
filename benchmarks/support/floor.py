"""Moving and coding chunks with the leanest code that we know: a thread pool, numcodecs and obstore."""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np

from . import raw, stores
from .codecs import CODECS
from .layout import Layout
from .stores import Place

FLOOR_STORES = ("local", "s3")
_REQUESTS_IN_FLIGHT = 32


class Mover:
    """Reads and writes arrays of one layout, whose chunks divide them evenly. A root array's name is ""."""

    def __init__(self, place: Place, layout: Layout) -> None:
        self._layout = layout
        self._codec = numcodecs.get_codec(dict(CODECS[layout.codec]))
        self._folder = Path(place.path)
        local = place.kind == "local"
        self._s3 = None if local else stores.obstore_client(place.path, unsigned_payload=True)
        self._threads = os.cpu_count() if local else _REQUESTS_IN_FLIGHT

    def _get(self, key: str) -> Any:
        return self._s3.get(key).bytes() if self._s3 else (self._folder / key).read_bytes()

    def _put(self, key: str, content: bytes) -> None:
        if self._s3:
            self._s3.put(key, content, use_multipart=False)
        else:
            (self._folder / key).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / key).write_bytes(content)

    def _blocks(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        return {key: arrays[name][region] for key, (name, region) in _chunks(arrays, self._layout).items()}

    def read(self, names: Collection[str]) -> dict[str, Any]:
        arrays = {name: np.empty(self._layout.shape, self._layout.dtype) for name in names}

        def fill(key: str, block: Any) -> None:
            block[...] = np.frombuffer(self._codec.decode(self._get(key)), block.dtype).reshape(block.shape)

        blocks = self._blocks(arrays)
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(fill, blocks, blocks.values()))
        return arrays

    def write(self, arrays: Mapping[str, Any], ready_made: Mapping[str, bytes]) -> None:
        """Encode and store the arrays' chunks, and store the objects in `ready_made` unchanged."""

        def store(key: str, block: Any) -> None:
            self._put(key, self._codec.encode(np.ascontiguousarray(block)))

        blocks = self._blocks(arrays)
        with ThreadPoolExecutor(self._threads) as pool:
            small = pool.map(self._put, ready_made, ready_made.values())
            list(pool.map(store, blocks, blocks.values()))
            list(small)


def _chunks(names: Collection[str], layout: Layout) -> dict[str, tuple[str, raw.Region]]:
    return {
        f"{name}/{layout.key(at)}".lstrip("/"): (name, region)
        for name in names
        for at, region in raw.grid(layout.shape, layout.chunks)
    }


def small_objects(place: Place, names: Collection[str], layout: Layout) -> dict[str, bytes]:
    """The objects of a local store other than these arrays' chunks: its metadata and coordinates."""
    chunks = _chunks(names, layout)
    return {key: path.read_bytes() for key, path in stores.files(place.path).items() if key not in chunks}
