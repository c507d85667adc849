"""Selecting elements of a 16 MB array. It is uncompressed and in memory, so only the indexing is timed."""

import time
from functools import cache
from typing import Any

import numpy as np

from .support import arrays, values
from .support.base import Brief
from .support.features import absent
from .support.layout import Layout

_SIDE = 2048
_LAYOUTS = {
    "plain": Layout((_SIDE, _SIDE), (256, 256), codec="none"),
    "sharded": Layout((_SIDE, _SIDE), (256, 256), codec="none", zarr_format=3, shards=(1024, 1024)),
}


def _scatter(count: int, among: int) -> Any:
    """Distinct, unordered positions. They are computed, as NumPy's random streams vary between releases."""
    return np.arange(count) * 2_654_435_761 % among


@cache
def _selection(kind: str) -> tuple[str, Any, Any]:
    """The name of zarr's accessor, the selection to give it, and the same selection for NumPy."""
    if kind == "orthogonal":
        lists = (np.sort(_scatter(500, _SIDE)), np.sort(_scatter(400, _SIDE)))
        return "oindex", lists, np.ix_(*lists)
    if kind.startswith("points"):
        flat = _scatter(1_000_000, _SIDE**2)
        points = np.divmod(np.sort(flat) if kind == "points-sorted" else flat, _SIDE)
        return "vindex", points, points
    if kind == "mask":
        mask = arrays.values(_LAYOUTS["plain"]) > 175
        return "vindex", mask, mask
    basic = {
        "scalar": np.s_[1000, 1000],
        "slice": np.s_[250:270, 1020:1030],
        "strided": np.s_[::7, ::5],
        "aligned": np.s_[256:1280, 256:1280],
        "ragged": np.s_[100:1124, 100:1124],
    }[kind]
    return "", basic, basic


class Small(Brief):
    """Read four elements of a small array. This is the overhead of a call, which a loop pays every time."""

    version = "1"
    layout = Layout((100, 100), (10, 10), codec="none")
    calls = timer_divisor = 50

    def timer(self) -> float:
        return time.perf_counter() / self.calls  # so that the value is the time of one read

    def setup(self) -> None:
        self.array = arrays.opened(self.layout, "memory")

    def time_read(self) -> None:
        for _ in range(self.calls):
            self.found = self.array[12:14, 12:14]

    def teardown(self) -> None:
        values.check(self.found, arrays.values(self.layout)[12:14, 12:14])


class Read(Brief):
    """Read by each kind of selection; each has an indexer of its own in zarr.

    `orthogonal` selects 500 rows by 400 columns, `points` a million elements, and `mask` a tenth of all.
    """

    version = "1"
    params: tuple[tuple[str, ...], ...] = (
        ("scalar", "slice", "strided", "orthogonal", "points-sorted", "points-shuffled", "mask"),
    )
    param_names = ("selection",)
    layout = _LAYOUTS["plain"]

    def setup(self, selection: str) -> None:
        accessor, self.selection, self.in_numpy = _selection(selection)
        array = arrays.opened(self.layout, "memory")
        self.source = getattr(array, accessor) if accessor else array

    def time_read(self, selection: str) -> None:
        self.found = self.source[self.selection]

    def teardown(self, selection: str) -> None:
        values.check(self.found, arrays.values(self.layout)[self.in_numpy])
        del self.found


class ShardedRead(Read):
    """Read from a sharded array by each kind of selection. It indexes among shards, then within each."""

    version = "1"
    params = (("scalar", "strided", "orthogonal", "points-shuffled"),)
    skip_params = absent(*params, needs="sharded")
    layout = _LAYOUTS["sharded"]


class Write(Brief):
    """Write by each kind of selection into an array that has values.

    `aligned` replaces 16 whole chunks. `ragged` is as large, but has to read 16 of its 25 chunks first.
    """

    version = "1"
    params: tuple[tuple[str, ...], ...] = (
        ("scalar", "aligned", "ragged", "strided", "orthogonal", "points-shuffled", "mask"),
    )
    param_names = ("selection",)
    layout = _LAYOUTS["plain"]

    def setup(self, selection: str) -> None:
        accessor, self.selection, in_numpy = _selection(selection)
        self.expected = arrays.changed(self.layout, in_numpy)
        self.new = self.expected[in_numpy].copy()
        self.target = arrays.Target(self.layout, "memory", filled=True)
        self.sink = getattr(self.target.array, accessor) if accessor else self.target.array

    def time_write(self, selection: str) -> None:
        self.sink[self.selection] = self.new

    def teardown(self, selection: str) -> None:
        self.target.check_and_remove(self.expected)


class ShardedWrite(Write):
    """Write into a sharded array by each kind of selection. Each shard that is touched must be rebuilt."""

    version = "1"
    params = (("aligned", "ragged", "strided"),)
    skip_params = absent(*params, needs="sharded")
    layout = _LAYOUTS["sharded"]


class Iterate(Brief):
    """Loop over an array's 256 rows. This shows whether a chunk is read once, or again for each row."""

    version = "1"
    layout = Layout((256, 1024), (64, 512), codec="none")

    def setup(self) -> None:
        self.array = arrays.opened(self.layout, "memory")

    def time_iterate(self) -> None:
        self.rows = list(self.array)

    def teardown(self) -> None:
        values.check(self.rows, arrays.values(self.layout))
