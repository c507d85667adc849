"""The leanest ways that we know to move and code chunks. The floor is the fastest of them.

`Mover` is a pool of threads with numcodecs and obstore. `ZarrsMover` leaves all the work to Rust.
"""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr

from chunkmark_guest.stores import S3, Local

from . import pipelines, raw, stores
from .codecs import CODECS
from .layout import Layout
from .stores import Place

FLOOR_STORES = ("local", "s3")
# The ways beside a plain `Mover`, each with its store.
OTHER_WAYS = {"local+zarrs": "local", "s3+128-threads": "s3"}


class Mover:
    """Reads and writes arrays of one layout, whose chunks divide them evenly. A root array's name is ""."""

    def __init__(self, place: Place, layout: Layout, in_flight: int = 32) -> None:
        """On S3 there are `in_flight` threads, and on the local disk one for each core."""
        local = isinstance(place.location, Local)
        if not local and not isinstance(place.location, S3):
            raise ValueError(f"there is no floor for the store {place.kind}, only for the local disk and S3.")
        self._layout = layout
        self._codec = numcodecs.get_codec(dict(CODECS[layout.codec]))
        self._folder = Path(place.path)
        self._s3 = None if local else stores.obstore_client(place.path, unsigned_payload=True)
        self._threads = os.cpu_count() if local else in_flight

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


class ZarrsMover:
    """The same through zarrs, on the local disk. zarr only hands it the list of chunks.

    The arrays are opened beforehand, so their metadata must already be stored.
    """

    def __init__(self, place: Place, names: Collection[str], mode: str) -> None:
        pipelines.choose("zarrs")
        options = {"array.write_empty_chunks": True}  # or each chunk is compared with the fill value
        with zarr.config.set(options):
            self._arrays = {name: zarr.open_array(place.path, path=name, mode=mode) for name in names}
        zarr.config.reset()
        for array in self._arrays.values():
            pipelines.insist(array, "zarrs")

    def read(self, names: Collection[str]) -> dict[str, Any]:
        return {name: self._arrays[name][...] for name in names}

    def write(self, arrays: Mapping[str, Any], ready_made: Mapping[str, bytes]) -> None:
        """`ready_made` is not stored again, since `other_way` has done so."""
        for name, array in arrays.items():
            self._arrays[name][...] = array


AnyMover = Mover | ZarrsMover


def other_way(
    way: str, place: Place, layout: Layout, names: Collection[str], ready_made: Mapping[str, bytes]
) -> AnyMover:
    """The mover for one of `OTHER_WAYS`. To write, it needs the `small_objects` as `ready_made`."""
    if way == "s3+128-threads":
        return Mover(place, layout, in_flight=128)
    Mover(place, layout).write({}, ready_made)
    return ZarrsMover(place, names, "r+" if ready_made else "r")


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
