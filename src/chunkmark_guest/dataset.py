"""The xarray workflow on a user's own store, which is only read.

Run as a script in the fixed snapshot, it writes a plan: the part that fits the limit, and its checksums.
Imported as a benchmark file, it follows that plan, so that every stack does the same work. Values are left
undecoded, since xarray's choice of types for them has changed between releases.
"""

import json
import os
import shutil
import sys
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from chunkmark_guest import stores

_ZARR_3 = int(zarr.__version__.split(".")[0]) >= 3
_PLAN_FILE = Path(os.environ["CHUNKMARK_DATASET_PLAN"])
_PLAN = json.loads(_PLAN_FILE.read_text())


def _store() -> Any:
    return stores.users_data(_PLAN["location"], _PLAN["options"]).store(read_only=True)


def _open(store: Any) -> Any:
    return xr.open_zarr(store, chunks=None, decode_cf=False)


def _part(dataset: Any) -> Any:
    kept = {dim: slice(stop) for dim, stop in _PLAN["stops"].items()}
    return dataset[_PLAN["variables"]].isel(kept, missing_dims="ignore")


def _checksums(dataset: Any) -> dict[str, int]:
    arrays = {name: dataset[name].values for name in _PLAN["variables"]}
    return {
        name: zlib.crc32(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        for name, array in arrays.items()
        if array.dtype.kind in "biufc"
    }


def _check(dataset: Any) -> None:
    found = _checksums(dataset)
    if wrong := [name for name, expected in _PLAN["checksums"].items() if found.get(name) != expected]:
        raise ValueError(f"the values of {wrong[0]} are not those that the fixed snapshot read")


@cache
def _loaded() -> Any:
    return _part(_open(_store())).load()


class _Step:
    number = 1
    timeout = 3600
    skip_params = [()] if _PLAN.get("format") == 3 and not _ZARR_3 else []


class Open(_Step):
    def setup(self) -> None:
        self.store = _store()

    def time_open(self) -> None:
        self.dataset = _open(self.store)

    def teardown(self) -> None:
        if dict(self.dataset.sizes) != _PLAN["sizes"]:
            raise ValueError(f"the sizes are {dict(self.dataset.sizes)}, not {_PLAN['sizes']}")


class Load(_Step):
    def setup(self) -> None:
        self.dataset = _part(_open(_store()))

    def time_load(self) -> None:
        self.dataset.load()

    def teardown(self) -> None:
        _check(self.dataset)
        del self.dataset


class Write(_Step):
    def setup(self) -> None:
        self.dataset = _loaded()
        self.options = {"zarr_format": _PLAN["format"]} if _ZARR_3 else {}
        self.folder = tempfile.mkdtemp(dir=_PLAN_FILE.parent)

    def time_to_zarr(self) -> None:
        self.dataset.to_zarr(self.folder, mode="w", consolidated=True, **self.options)

    def teardown(self) -> None:
        _check(_open(self.folder))
        shutil.rmtree(self.folder)


def _shrink(dataset: Any) -> None:
    """Make the measured part smaller.

    The largest variable is halved, in whole chunks, along the first dimension that allows it. Once it is a
    single chunk, half of the variables are dropped instead.
    """
    stops = _PLAN["stops"]
    largest = max(_part(dataset).variables.values(), key=lambda variable: variable.nbytes)
    chunks = largest.encoding.get("shards") or largest.encoding.get("chunks") or largest.shape
    for dim, chunk in zip(largest.dims, chunks, strict=True):
        if stops[dim] > chunk:
            stops[dim] = chunk * max(1, stops[dim] // chunk // 2)
            return
    if len(_PLAN["variables"]) == 1:
        raise ValueError(f"a single chunk takes {_part(dataset).nbytes / 1e6:.0f} MB: raise --sample-mb")
    del _PLAN["variables"][len(_PLAN["variables"]) // 2 :]


def _plan() -> None:
    _PLAN["options"] = stores.users_options(_PLAN["location"])
    dataset = _open(_store())
    if not dataset.data_vars:
        raise ValueError("its group holds no variables")
    _PLAN.update(sizes=dict(dataset.sizes), stops=dict(dataset.sizes), variables=sorted(dataset.data_vars))
    while _part(dataset).nbytes > _PLAN["limit"]:
        _shrink(dataset)
    _PLAN.update(
        format=zarr.open_group(_store(), mode="r").metadata.zarr_format,
        bytes=dataset[list(dataset.data_vars)].nbytes,
        sampled_bytes=_loaded().nbytes,
        checksums=_checksums(_loaded()),
    )
    _PLAN_FILE.write_text(json.dumps(_PLAN))


if __name__ == "__main__":
    try:
        _plan()
    except Exception as error:  # whatever it is, the host has to show it on one line
        sys.exit(f"{type(error).__name__}: {error}")
