"""Peak allocation while one 17 MB chunk is read or written, in copies of that chunk.

obstore is left out: its buffers belong to Rust, where tracemalloc cannot see them.
"""

import math

import zarr

from .support import arrays, stores, values, walk
from .support.base import Brief
from .support.counts import peak_of

_CHUNK_BYTES = math.prod(walk.layout("small").chunks) * 4


class _Peak(Brief):
    params = (("local", "s3fs"), ("none", "blosc-lz4", "zstd"))
    param_names = ("store", "codec")


class Read(_Peak):
    """Read the chunk.

    The result is one copy, and each extra copy lowers the chunk size that fits in memory.
    """

    version = "1"

    def setup(self, store: str, codec: str) -> None:
        self.array = zarr.open_array(stores.stored(walk.stored("small", codec), store).store(), mode="r")

    def read(self, store: str, codec: str) -> None:
        self.chunk = self.array[0]

    track_read_copies = peak_of(read, copies_of=_CHUNK_BYTES)

    def teardown(self, store: str, codec: str) -> None:
        values.check(self.chunk, walk.values("small")[0])
        del self.chunk


class Write(_Peak):
    """Write the chunk. The values exist beforehand and are not counted, so every copy is the stack's own."""

    version = "1"

    def setup(self, store: str, codec: str) -> None:
        self.values = walk.values("small").copy()
        self.target = arrays.Target(walk.layout("small", codec), store, filled=False)

    def write(self, store: str, codec: str) -> None:
        self.target.array[...] = self.values

    track_write_copies = peak_of(write, copies_of=_CHUNK_BYTES)

    def teardown(self, store: str, codec: str) -> None:
        self.target.check_and_remove(self.values)
