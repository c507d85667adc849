"""Thirty workloads for `count_verdicts.py`: ten operations of zarr and xarray, each on three layouts.

A sample does its operation 100 times, plus EXTRA_PERCENT times more. None of them is in the catalogue.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
import zarr

_TIMES = 100 + int(os.environ.get("EXTRA_PERCENT", "0"))
_VALUES = np.arange(48 * 48, dtype="int32").reshape(48, 48)
_LAYOUTS: dict[str, dict[str, Any]] = {
    "memory": {"chunks": (24, 48)},
    "disk": {"chunks": (48, 16), "zarr_format": 2},
    "sharded": {"chunks": (24, 24), "shards": (48, 48)},
}
_POOL = ThreadPoolExecutor(3)


@cache
def _operations(layout: str) -> dict[str, Callable[[], object]]:
    store = {} if layout == "memory" else tempfile.mkdtemp(dir=os.environ["CHUNKMARK_SCRATCH"])
    options = dict(_LAYOUTS[layout])
    group = zarr.create_group(store, zarr_format=options.pop("zarr_format", 3))
    array = group.create_array("values", data=_VALUES, **options)
    labelled = xr.DataArray(_VALUES, dims=("y", "x"), coords={"y": np.arange(48)})
    return {
        "element": lambda: array[7, 9],
        "column": lambda: array[:, 5],
        "points": lambda: array.vindex[[1, 40, 9], [44, 2, 30]],
        "block": lambda: array.blocks[0, 0],
        "overwrite": lambda: array.__setitem__(..., _VALUES),
        "patch": lambda: array.__setitem__((slice(20, 30), 3), 1),
        "reopen": lambda: group["values"],
        "annotate": lambda: array.attrs.update(note="x"),
        "threads": lambda: list(_POOL.map(array.__getitem__, (1, 25, 47))),
        "xarray": lambda: labelled.copy(data=array[...]).sel(y=slice(3, 30)).mean("x"),
    }


class Work:
    params = (
        (
            "element",
            "column",
            "points",
            "block",
            "overwrite",
            "patch",
            "reopen",
            "annotate",
            "threads",
            "xarray",
        ),
        tuple(_LAYOUTS),
    )
    param_names = ("operation", "layout")

    def setup(self, operation: str, layout: str) -> None:
        self.work = _operations(layout)[operation]

    def time_work(self, operation: str, layout: str) -> None:
        for _ in range(_TIMES):
            self.work()
