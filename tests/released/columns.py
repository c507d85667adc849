"""The benchmark of docs/adding-a-benchmark.md as released, and one that uses the guide's other helpers."""

import time

import numpy as np

from .support import allocator, arrays, counts, fixtures, raw, values
from .support.base import Benchmark, Brief
from .support.counts import requests_of
from .support.features import absent
from .support.layout import Layout
from .support.stores import S3_STORES, STORES

LAYOUT = Layout(shape=(400, 400), chunks=(100, 100), codec="zstd")


class Column(Brief):
    """Read one column, as a time series is read from maps. It should fetch 4 of the 16 chunks."""

    version = "1"
    params = (STORES,)
    param_names = ("store",)
    skip_params = absent(*params)

    def setup(self, store: str) -> None:
        self.array = arrays.opened(LAYOUT, store)

    def time_column(self, store: str) -> None:
        self.column = self.array[:, 7]

    track_column_requests = requests_of(S3_STORES)(time_column)

    def teardown(self, store: str) -> None:
        values.check(self.column, arrays.values(LAYOUT)[:, 7])


def _ramp(folder, length):
    np.save(folder / "ramp.npy", np.arange(length, dtype="float32"))


class Write(Benchmark):
    """Write values of our own, and check them without zarr."""

    version = "1"
    fresh_process = True
    timer = staticmethod(time.perf_counter)

    def setup(self) -> None:
        self.ramp = np.load(fixtures.fixture(_ramp, 160_000) / "ramp.npy").reshape(LAYOUT.shape)
        self.target = arrays.Target(LAYOUT, "local", filled=False)
        allocator.make_room(1)

    def time_write(self) -> None:
        self.target.array[...] = self.ramp

    track_write_peak = counts.peak_of(time_write)

    def teardown(self) -> None:
        self.target.check_and_remove(self.ramp)


class Floor(Brief):
    """Read a stored array without zarr, in the fixed snapshot."""

    version = "1"

    def setup(self) -> None:
        self.stored = arrays.stored(LAYOUT, "local")

    def time_floor(self) -> None:
        raw.check(self.stored, LAYOUT, arrays.values(LAYOUT))
