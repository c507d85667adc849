"""One large chunk, decoded by numcodecs alone and read through zarr."""

import numcodecs
import numpy as np
import zarr

from .support import values, walk
from .support.base import SIZES, Benchmark
from .support.codecs import CODECS


class Decode(Benchmark):
    """Decode one chunk's bytes with numcodecs, in a process that has imported zarr.

    The import matters: zarr may change numcodecs' settings, such as Blosc's threads, for the whole process.
    """

    version = "1"
    params = (SIZES, tuple(CODECS))
    param_names = ("size", "codec")
    rounds = 3
    repeat = (2, 10, 0.2)

    def setup(self, size: str, codec: str) -> None:
        self.codec = numcodecs.get_codec(dict(CODECS[codec]))
        self.encoded = walk.encoded(size, codec)

    def time_decode(self, size: str, codec: str) -> None:
        self.decoded = self.codec.decode(self.encoded)

    def teardown(self, size: str, codec: str) -> None:
        values.check(np.frombuffer(self.decoded, "float32"), walk.values(size).ravel())
        del self.decoded, self.encoded


class Read(Benchmark):
    """Read the same chunk through zarr, from a file in the page cache.

    What it takes beyond `Decode` is zarr's own cost: reading the file and copying into the output.
    """

    version = "1"
    params = (SIZES, tuple(CODECS))
    param_names = ("size", "codec")
    rounds = 3
    repeat = (2, 10, 0.2)

    def setup(self, size: str, codec: str) -> None:
        self.array = zarr.open_array(str(walk.stored(size, codec)), mode="r")

    def time_read(self, size: str, codec: str) -> None:
        self.chunk = self.array[0]

    def teardown(self, size: str, codec: str) -> None:
        values.check(self.chunk, walk.values(size)[0])
        del self.chunk
