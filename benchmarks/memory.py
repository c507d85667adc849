"""Peak allocation while 17 MB are read or written, in copies of that data. It is one chunk unless stated.

obstore is left out: its buffers belong to Rust, where tracemalloc cannot see them.
"""

import math

import numpy as np
import xarray as xr
import zarr

from .support import arrays, compat, stores, values, walk
from .support.base import Brief
from .support.counts import peak_of
from .support.features import absent
from .support.layout import Layout

_CHUNK_BYTES = math.prod(walk.layout("small").chunks) * 4
_QUARTERS = Layout((_CHUNK_BYTES // 4,), (_CHUNK_BYTES // 16,), codec="none")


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


class ToNumpy(Brief):
    """Convert an array in memory with `np.asarray`, as any NumPy function does with its argument.

    The result is one copy, and nothing else need be allocated.
    """

    version = "1"

    def setup(self) -> None:
        self.array = arrays.opened(_QUARTERS, "memory")

    def convert(self) -> None:
        self.found = np.asarray(self.array)

    track_convert_copies = peak_of(convert, copies_of=_CHUNK_BYTES)

    def teardown(self) -> None:
        values.check(self.found, arrays.values(_QUARTERS))
        del self.found


class WriteInMemory(Brief):
    """Fill an uncompressed array in memory, as one chunk and as four.

    The stored chunks are one copy. Less than that means that the store shares the caller's buffer.
    """

    version = "1"
    params = ((1, 4),)
    param_names = ("chunks",)

    def setup(self, chunks: int) -> None:
        layout = Layout((_CHUNK_BYTES // 4,), (_CHUNK_BYTES // 4 // chunks,), codec="none")
        self.values = arrays.values(layout)
        self.target = arrays.Target(layout, "memory", filled=False)

    def write(self, chunks: int) -> None:
        self.target.array[...] = self.values

    track_write_copies = peak_of(write, copies_of=_CHUNK_BYTES)

    def teardown(self, chunks: int) -> None:
        self.target.check_and_remove(self.values)


class LoadPacked(Brief):
    """Load 16-bit integers that xarray unpacks with a CF `scale_factor`. One copy is the values as float32.

    JSON gives the factor no type, so xarray has to choose between float32 and float64.
    """

    version = "1"
    params = (("local",),)
    param_names = ("store",)

    def setup(self, store: str) -> None:
        self.packed = np.resize(np.arange(1, 201, dtype="int16"), _QUARTERS.shape)
        self.place = stores.empty(store)
        variable = xr.Variable("x", self.packed, {"scale_factor": 0.5}, {"chunks": _QUARTERS.chunks})
        xr.Dataset({"v": variable}).to_zarr(self.place.store(read_only=False), **compat.format_option(2))
        self.dataset = xr.open_zarr(self.place.store(), chunks=None)

    def load(self, store: str) -> None:
        self.dataset.load()

    track_load_copies = peak_of(load, copies_of=_CHUNK_BYTES)

    def teardown(self, store: str) -> None:
        values.check(self.dataset["v"].values.astype("float64"), self.packed * 0.5)
        self.place.remove()
