"""One large chunk, coded by numcodecs alone and through zarr."""

from pathlib import Path

import numcodecs
import numpy as np
import zarr

from .support import allocator, arrays, compat, disk, raw, stores, values, walk
from .support.base import SIZES, Benchmark, Brief
from .support.codecs import CODECS, COMMON_CODECS
from .support.counts import peak_of
from .support.features import absent
from .support.layout import Layout

_ROOM = {"small": 0, "full": 700}  # MB: three copies of the large chunk


class Decode(Benchmark):
    """Decode one chunk's bytes with numcodecs, in a process that has imported zarr.

    The import matters: zarr may change numcodecs' settings, such as Blosc's threads, for the whole process.
    """

    version = "1"
    params = (SIZES, COMMON_CODECS)
    param_names = ("size", "codec")
    repeat = (2, 10, 0.2)

    def setup(self, size: str, codec: str) -> None:
        self.codec = numcodecs.get_codec(dict(CODECS[codec]))
        self.encoded = walk.encoded(size, codec)
        allocator.make_room(_ROOM[size])

    def time_decode(self, size: str, codec: str) -> None:
        self.decoded = self.codec.decode(self.encoded)

    def teardown(self, size: str, codec: str) -> None:
        values.check(np.frombuffer(self.decoded, "float32"), walk.values(size).ravel())
        del self.decoded, self.encoded


class Read(Benchmark):
    """Read one large chunk through zarr, from a file in the page cache.

    The time beyond that of `Decode` is zarr's own cost: reading the file and copying into the output.
    """

    version = "1"
    params = (SIZES, COMMON_CODECS)
    param_names = ("size", "codec")
    repeat = (2, 10, 0.2)

    def setup(self, size: str, codec: str) -> None:
        self.array = zarr.open_array(str(walk.stored(size, codec)), mode="r")
        allocator.make_room(_ROOM[size])

    def time_read(self, size: str, codec: str) -> None:
        self.chunk = self.array[0]

    def teardown(self, size: str, codec: str) -> None:
        values.check(self.chunk, walk.values(size)[0])
        del self.chunk


class _Variant(Benchmark):
    """The Blosc lz4 chunk of `Read`, with one thing changed."""

    repeat = (2, 10, 0.2)

    def open(self, size: str, folder: Path) -> None:
        self.array = zarr.open_array(stores.stored(folder, "local").store(), mode="r")
        allocator.make_room(_ROOM[size])

    def teardown(self, size: str, variant: object) -> None:
        values.check(self.chunk, walk.values(size)[0])
        del self.chunk

    def read(self, size: str, variant: object) -> None:
        self.chunk = self.array[0]


class Pieces(_Variant):
    """Read the same values stored as one chunk and as four.

    Four chunks can be decoded in parallel, so splitting is the usual advice when one large chunk is slow.
    """

    version = "1"
    params = (SIZES, (1, 4))
    param_names = ("size", "chunks")
    time_pieces = _Variant.read

    def setup(self, size: str, chunks: int) -> None:
        self.open(size, walk.stored(size, pieces=chunks))


class Threads(_Variant):
    """Read the chunk with Blosc's threads as zarr sets them (`installed`), and turned `on`.

    zarr 3 turns them off, so a single large chunk is decoded on one core.
    """

    version = "1"
    params = (SIZES, ("installed", "on"))
    param_names = ("size", "threads")
    time_threads = _Variant.read

    def setup(self, size: str, threads: str) -> None:
        self.open(size, walk.stored(size))
        self.installed = numcodecs.blosc.use_threads
        if threads == "on":
            numcodecs.blosc.use_threads = True

    def teardown(self, size: str, variant: object) -> None:
        values.require(
            variant != "on" or numcodecs.blosc.use_threads, "Blosc's threads were turned off again"
        )
        numcodecs.blosc.use_threads = self.installed
        super().teardown(size, variant)


class PageCache(_Variant):
    """Read the chunk from the page cache and from the disk, to show how much of a slowdown the disk hides."""

    version = "1"
    params = (SIZES, ("warm", "cold"))
    param_names = ("size", "cache")
    skip_params = absent(*params, optional=["cold"])
    time_cache = _Variant.read

    def setup(self, size: str, cache: str) -> None:
        self.open(size, walk.stored(size))
        if cache == "cold":
            stores.evict(walk.stored(size))
            self.read_before = disk.bytes_read()

    def teardown(self, size: str, variant: object) -> None:
        if variant == "cold":
            disk.require_read(self.chunk, since=self.read_before)
        super().teardown(size, variant)


class Format(_Variant):
    """Read the chunk from both Zarr formats, which reach the same compressor through different code."""

    version = "1"
    params = (SIZES, ("format-2", "format-3"))
    param_names = ("size", "format")
    skip_params = absent(*params)
    time_format = _Variant.read

    def setup(self, size: str, zarr_format: str) -> None:
        self.open(size, walk.stored(size, zarr_format=int(zarr_format[-1])))


class Row(Brief):
    """Read one row of an uncompressed 16 MB chunk in format 3. The rest of the chunk need not be fetched."""

    version = "1"
    params = (("local", "s3fs"),)
    param_names = ("store",)
    skip_params = absent(*params, needs="format-3")
    layout = Layout((2048, 2048), (2048, 2048), codec="none", zarr_format=3)

    def setup(self, store: str) -> None:
        self.array = arrays.opened(self.layout, store)

    def time_row(self, store: str) -> None:
        self.row = self.array[1000]

    track_row_peak = peak_of(time_row)

    def teardown(self, store: str) -> None:
        values.check(self.row, arrays.values(self.layout)[1000])


class Encode(Brief):
    """Encode the 17 MB chunk with numcodecs, and record both the time and the compressed size.

    A new build of a compression library can trade speed against size without announcing it.
    """

    version = "1"
    params = (COMMON_CODECS,)
    param_names = ("codec",)

    def setup(self, codec: str) -> None:
        self.codec = numcodecs.get_codec(dict(CODECS[codec]))
        self.values = walk.values("small").copy()

    def time_encode(self, codec: str) -> None:
        self.encoded = self.codec.encode(self.values)

    def track_encoded_bytes(self, codec: str) -> int:
        self.time_encode(codec)
        return len(self.encoded)

    track_encoded_bytes.unit = "bytes"  # type: ignore[attr-defined]

    def teardown(self, codec: str) -> None:
        values.check(np.frombuffer(self.codec.decode(self.encoded), "float32"), self.values.ravel())
        del self.encoded


class StoredSize(Brief):
    """The bytes that zarr stores for a ramp of float64 under Blosc with bit shuffling.

    Shuffling works only if zarr and numcodecs pass the size of an element on to Blosc.
    """

    version = "1"
    params = (("format-2", "format-3"),)
    param_names = ("format",)
    skip_params = absent(*params)
    unit = "bytes"

    def setup(self, zarr_format: str) -> None:
        self.layout = Layout(
            (64, 64, 4), (64, 64, 2), "float64", "blosc-zstd-bitshuffle", int(zarr_format[-1])
        )
        self.ramp = np.arange(64 * 64 * 4, dtype="float64").reshape(self.layout.shape)
        self.place = stores.empty("memory")

    def track_stored_bytes(self, zarr_format: str) -> int:
        compat.create(self.place.store(), self.layout)[...] = self.ramp
        return sum(len(self.place.read(self.layout.key((0, 0, last))) or b"") for last in (0, 1))

    def teardown(self, zarr_format: str) -> None:
        raw.check(self.place, self.layout, self.ramp)


class WriteStrings(Brief):
    """Write a chunk of 100,000 Python strings in format 2, as labels and identifiers are stored.

    Each conversion between objects and NumPy's own string type copies every one of them.
    """

    version = "1"
    params = (("local",),)
    param_names = ("store",)

    def setup(self, store: str) -> None:
        self.labels = np.array([f"cell-{number}" for number in range(100_000)], object)
        self.place = stores.empty(store)
        self.array = compat.create_strings(self.place.store(read_only=False), len(self.labels))

    def time_write(self, store: str) -> None:
        self.array[:] = self.labels

    def teardown(self, store: str) -> None:
        values.check(numcodecs.VLenUTF8().decode(self.place.read("0")), self.labels)
        self.place.remove()
