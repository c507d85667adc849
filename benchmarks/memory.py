"""Peak allocation while one 17 MB chunk is read or written, in copies of that chunk.

obstore is left out: its buffers belong to Rust, where tracemalloc cannot see them.
"""

import math

import zarr

from .support import arrays, compat, stores, values, walk
from .support.base import Brief
from .support.counts import peak_of
from .support.features import absent
from .support.layout import Layout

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


class ReadBigEndian(Brief):
    """Read a chunk of big-endian numbers, as astronomy's files hold. Swapping their bytes can cost a copy."""

    version = "1"
    params = (("local",),)
    param_names = ("store",)
    skip_params = absent(*params, needs="big-endian")
    layout = Layout((_CHUNK_BYTES // 4,), (_CHUNK_BYTES // 4,), ">f4", "none", zarr_format=3)

    def setup(self, store: str) -> None:
        # Format 3 does not store the byte order of a data type, so the array is created here, not opened.
        self.place = stores.empty(store)
        self.array = compat.create(self.place.store(read_only=False), self.layout)
        self.array[...] = arrays.values(self.layout)

    def read(self, store: str) -> None:
        self.chunk = self.array[...]

    track_read_copies = peak_of(read, copies_of=_CHUNK_BYTES)

    def teardown(self, store: str) -> None:
        values.check(self.chunk.astype(">f4"), arrays.values(self.layout))
        del self.chunk
        self.place.remove()
