"""Thirty workloads for `verdicts.py`: six kinds of work at five sizes.

A sample does its work 100 times, plus EXTRA_PERCENT times more.
"""

import json
import os
import zlib
from collections.abc import Callable
from functools import cache

import numcodecs
import numpy as np
import zarr

_TIMES = 100 + int(os.environ.get("EXTRA_PERCENT", "0"))


@cache
def _work(kind: str, scale: int) -> Callable[[], object]:
    walk = np.random.default_rng(0).normal(size=25_000 * scale).cumsum().round(2).astype("float32")
    if kind == "python":
        return lambda: sum(number * number for number in range(1200 * scale))
    if kind == "sort":
        return lambda: np.sort(walk[: 20_000 * scale])
    if kind == "zlib":
        return lambda: zlib.compress(walk[: 700 * scale].data)
    if kind == "json":
        text = json.dumps(walk[: 300 * scale].tolist())
        return lambda: json.loads(text)
    if kind == "blosc":
        codec = numcodecs.Blosc("lz4")
        encoded = codec.encode(walk)
        return lambda: codec.decode(encoded)
    array = zarr.array(walk[: 2000 * scale])
    return lambda: array[:]


class Work:
    params = (("python", "sort", "zlib", "json", "blosc", "zarr"), (2, 3, 4, 5, 6))
    param_names = ("kind", "scale")

    def setup(self, kind: str, scale: int) -> None:
        self.work = _work(kind, scale)

    def time_work(self, kind: str, scale: int) -> None:
        for _ in range(_TIMES):
            self.work()
