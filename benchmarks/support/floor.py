"""Moving and coding chunks with the leanest code that we know: a thread pool, numcodecs and obstore."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np

from . import raw, stores
from .codecs import CODECS
from .stores import Place

FLOOR_STORES = ("local", "s3")
_REQUESTS_IN_FLIGHT = 32


class Mover:
    """Reads and writes format 2 arrays whose chunks divide them evenly."""

    def __init__(self, place: Place, chunks: Sequence[int], codec: str) -> None:
        self._chunks = chunks
        self._codec = numcodecs.get_codec(dict(CODECS[codec]))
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
        return {
            f"{name}/{'.'.join(map(str, at))}": array[region]
            for name, array in arrays.items()
            for at, region in raw.grid(array.shape, self._chunks)
        }

    def read(self, like: Mapping[str, Any]) -> dict[str, Any]:
        """The arrays of these names, shapes and types."""
        arrays = {name: np.empty(model.shape, model.dtype) for name, model in like.items()}

        def fill(key: str, block: Any) -> None:
            block[...] = np.frombuffer(self._codec.decode(self._get(key)), block.dtype).reshape(block.shape)

        blocks = self._blocks(arrays)
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(fill, blocks, blocks.values()))
        return arrays

    def write(self, arrays: Mapping[str, Any], ready_made: Mapping[str, bytes]) -> None:
        """Encode and store the arrays' chunks, and store the small objects that are ready as they are."""

        def store(key: str, block: Any) -> None:
            self._put(key, self._codec.encode(np.ascontiguousarray(block)))

        blocks = self._blocks(arrays)
        with ThreadPoolExecutor(self._threads) as pool:
            small = pool.map(self._put, ready_made, ready_made.values())
            list(pool.map(store, blocks, blocks.values()))
            list(small)


def small_objects(place: Place, arrays: Mapping[str, Any]) -> dict[str, bytes]:
    """All of a local store but the chunks of these arrays: metadata and coordinates."""
    files = (path for path in Path(place.path).rglob("*") if path.is_file())
    return {
        str(path.relative_to(place.path)): path.read_bytes()
        for path in files
        if path.name.startswith(".") or path.parent.name not in arrays
    }
