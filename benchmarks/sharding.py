"""Whole, partial and one-element access to sharded arrays, all uncompressed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .support import allocator, arrays, values
from .support.base import SIZES, Brief
from .support.counts import requests_of
from .support.features import absent
from .support.layout import Layout, Shape
from .support.stores import S3_STORES

PARTS = ("whole", "partial", "element")


@dataclass(frozen=True)
class _Case:
    layout: Layout
    store: str
    partial: Any
    room: int = 0  # MB

    def selection(self, part: str) -> Any:
        return {"whole": ..., "partial": self.partial, "element": (5,) * len(self.layout.shape)}[part]


def _sharded(shape: Shape, chunks: Shape, shards: Shape, dtype: str) -> Layout:
    return Layout(shape, chunks, dtype, "none", zarr_format=3, shards=shards)


_CASES = {
    "few": _Case(
        _sharded((200, 100_000), (1, 100_000), (100, 100_000), "float32"), "local", np.s_[10:30], room=350
    ),
    "thousands": _Case(_sharded((16,) * 3, (1,) * 3, (16,) * 3, "uint8"), "memory", np.s_[4:8, 4:12]),
    "s3-read": _Case(_sharded((8192,), (64,), (8192,), "uint8"), "s3fs", np.s_[::128]),
    "s3-write": _Case(_sharded((40,), (1,), (10,), "uint8"), "s3fs", np.s_[5:25]),
}


class _Access(Brief):
    params: tuple[tuple[str, ...], ...] = (("few", "thousands"), PARTS)
    param_names = ("chunks", "part")
    skip_params = absent(tuple(_CASES), PARTS, needs="sharded")


class Read(_Access):
    """Read from shards of `few` chunks (100 of 400 kB, on disk) or `thousands` (4,096 of 1 B, in memory).

    `few` shows the cost of copying data, and `thousands` the cost per chunk. On S3, the requests show whether
    reads of nearby chunks are merged: `partial` there is every other chunk of a shard of 128.
    """

    version = "1"

    def setup(self, chunks: str, part: str) -> None:
        self.case = _CASES[chunks]
        self.selection = self.case.selection(part)
        self.array = arrays.opened(self.case.layout, self.case.store)
        allocator.make_room(self.case.room)

    def time_read(self, chunks: str, part: str) -> None:
        self.found = self.array[self.selection]

    track_read_requests = requests_of(("s3-read",), PARTS)(time_read)

    def teardown(self, chunks: str, part: str) -> None:
        values.check(self.found, arrays.values(self.case.layout)[self.selection])
        del self.found


class Write(_Access):
    """Write all of an empty sharded array, or part of a full one. The arrays are those of `Read`.

    A small write has to keep the rest of its shard, which can cost as much as writing all of it. On S3,
    with 4 shards of 10 chunks, the GETs show whether a shard is read even though all of it is replaced.
    """

    version = "1"

    def setup(self, chunks: str, part: str) -> None:
        case = _CASES[chunks]
        self.selection = case.selection(part)
        self.expected = arrays.changed(case.layout, self.selection)
        self.new = self.expected[self.selection]
        self.target = arrays.Target(case.layout, case.store, filled=part != "whole")
        allocator.make_room(case.room)

    def time_write(self, chunks: str, part: str) -> None:
        self.target.array[self.selection] = self.new

    track_write_requests = requests_of(("s3-write",), PARTS)(time_write)
    track_write_gets = requests_of(("s3-write",), ("whole",), only="GET")(time_write)

    def teardown(self, chunks: str, part: str) -> None:
        self.target.check_and_remove(self.expected)


class FirstWrite(Brief):
    """Write one element of an empty sharded array with `thousands` of chunks.

    Unlike in `Write`, no chunk has to be kept, so this shows only the cost of the absent chunks.
    """

    version = "1"
    params = (("thousands",),)
    param_names = ("chunks",)
    skip_params = absent(*params, needs="sharded")

    def setup(self, chunks: str) -> None:
        self.target = arrays.Target(_CASES[chunks].layout, _CASES[chunks].store, filled=False)

    def time_first(self, chunks: str) -> None:
        self.target.array[5, 5, 5] = 7

    def teardown(self, chunks: str) -> None:
        expected = np.zeros(_CASES[chunks].layout.shape, "uint8")
        expected[5, 5, 5] = 7
        self.target.check_and_remove(expected)


# A chunk is 1 MB. There is one shard of 105 MB at `small`, and there are two of 268 MB at `full`.
_LARGE = {
    "small": _sharded((100, 512, 512), (1, 512, 512), (100, 512, 512), "float32"),
    "full": _sharded((512, 512, 512), (1, 512, 512), (256, 512, 512), "float32"),
}
_LARGE_PARTS = {"whole": ..., "run": np.s_[20:52], "scattered": np.s_[:96:6], "chunk": np.s_[5:6]}


class LargeShards(Brief):
    """Read from shards of 105 MB (`small`) or 268 MB (`full`) on S3, whose chunks are 1 MB.

    `run` is 32 neighbouring chunks, `scattered` is 16 chunks with 5 MB between them, and `chunk` is one. Each
    connection has a limited speed, so one request for a whole shard can be slower than many for its parts.
    """

    version = "1"
    params = (SIZES, S3_STORES, tuple(_LARGE_PARTS))
    param_names = ("size", "store", "part")
    skip_params = absent(*params, needs="sharded")

    def setup(self, size: str, store: str, part: str) -> None:
        self.array = arrays.opened(_LARGE[size], store)
        allocator.make_room(3 * self.array.nbytes >> 20 if part == "whole" else 100)

    def time_read(self, size: str, store: str, part: str) -> None:
        self.found = self.array[_LARGE_PARTS[part]]

    track_read_requests = requests_of(("small",), S3_STORES, tuple(_LARGE_PARTS))(time_read)

    def teardown(self, size: str, store: str, part: str) -> None:
        values.check(self.found, arrays.values(_LARGE[size])[_LARGE_PARTS[part]])
        del self.found
