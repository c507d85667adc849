"""Thirty workloads for `verdicts.py`: six kinds of work at five sizes.

A sample does its work 100 times, plus EXTRA_PERCENT times more.
"""

import hashlib
import os
import pickle
import re
from collections.abc import Callable
from functools import cache

import numcodecs
import numpy as np
import zarr

_TIMES = 100 + int(os.environ.get("EXTRA_PERCENT", "0"))


@cache
def _work(kind: str, scale: int) -> Callable[[], object]:
    walk = np.random.default_rng(0).normal(size=25_000 * scale).cumsum().round(2).astype("float32")
    if kind == "regex":
        text = str(walk[: 120 * scale].tolist())[: 1000 * scale]
        return lambda: re.findall(r"\d+", text)
    if kind == "cumsum":
        return lambda: np.cumsum(walk[: 12_000 * scale])
    if kind == "sha256":
        return lambda: hashlib.sha256(walk[: 15_000 * scale].data)
    if kind == "pickle":
        pickled = pickle.dumps(walk[: 1500 * scale].tolist())
        return lambda: pickle.loads(pickled)
    if kind == "zstd":
        codec = numcodecs.Zstd()
        encoded = codec.encode(walk[: 10_000 * scale])
        return lambda: codec.decode(encoded)
    array = zarr.create_array({}, shape=(500 * scale,), dtype="float32", compressors=None)
    return lambda: array.__setitem__(..., walk[: 500 * scale])


class Work:
    params = (("regex", "cumsum", "sha256", "pickle", "zstd", "zarr"), (2, 3, 4, 5, 6))
    param_names = ("kind", "scale")

    def setup(self, kind: str, scale: int) -> None:
        self.work = _work(kind, scale)

    def time_work(self, kind: str, scale: int) -> None:
        for _ in range(_TIMES):
            self.work()
