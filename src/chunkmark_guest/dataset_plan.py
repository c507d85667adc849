"""Planning what is measured of a user's store, so that every stack does the same work.

It runs in the fixed snapshot, as `python -m chunkmark_guest.dataset_plan PLAN.json`. The file holds the
store's `location` and a `limit` in bytes. This adds the `reader`, the `path` of the group or array within the
store, the `stops` at which each dimension is cut to fit the limit, and the `checksums` of that part.
"""

import json
import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import zarr

from chunkmark_guest import dataset_readers as readers
from chunkmark_guest import loop, stores
from chunkmark_guest.dataset_readers import Plan, XarrayReader, ZarrReader
from chunkmark_guest.sweep.like import chosen, opened


def _halve(stops: dict[str, int], dims: Sequence[str], chunks: Sequence[int]) -> bool:
    """Halve the first dimension that allows it, in whole chunks. Returns whether one did."""
    for dim, chunk in zip(dims, chunks, strict=True):
        if stops[dim] > chunk:
            stops[dim] = chunk * max(1, stops[dim] // chunk // 2)
            return True
    return False


def _too_large(nbytes: int) -> ValueError:
    return ValueError(f"a single chunk takes {nbytes / 1e6:.3g} MB: raise --sample-mb")


def _plan_dataset(plan: Plan, dataset: Any) -> None:
    """The largest variable is halved until it is a single chunk, and then half the variables are dropped."""
    plan.update(sizes=dict(dataset.sizes), stops=dict(dataset.sizes), variables=sorted(dataset.data_vars))
    while (part := XarrayReader(plan).part(dataset)).nbytes > plan["limit"]:
        largest = max(part.variables.values(), key=lambda variable: variable.nbytes)
        chunks = largest.encoding.get("shards") or largest.encoding.get("chunks") or largest.shape
        if not _halve(plan["stops"], largest.dims, chunks):
            if len(plan["variables"]) == 1:
                raise _too_large(part.nbytes)
            del plan["variables"][len(plan["variables"]) // 2 :]
    plan.update(reader="xarray", bytes=dataset[list(dataset.data_vars)].nbytes)


def _plan_array(plan: Plan, array: Any) -> None:
    stops = ZarrReader(plan).sizes(array)
    plan.update(reader="zarr", path=array.path, sizes=dict(stops), stops=stops, bytes=array.nbytes)
    while (nbytes := math.prod(stops.values()) * array.dtype.itemsize) > plan["limit"]:
        if not _halve(stops, list(stops), array.shards or array.chunks):
            raise _too_large(nbytes)
    documents = array.metadata.to_buffer_dict(zarr.core.buffer.default_buffer_prototype())
    plan["metadata"] = {name: buffer.to_bytes().decode() for name, buffer in documents.items()}


def _dataset_at(plan: Plan, path: str) -> Any:
    """The group as xarray sees it, or None if xarray cannot open it or finds no variable in it."""
    with suppress(KeyError, ValueError, TypeError):
        if (dataset := XarrayReader(plan).open(readers.store(plan), path)).data_vars:
            plan["path"] = path
            return dataset
    return None


def complete(plan: Plan) -> None:
    """Take the top group if it is a dataset. Otherwise take the array that a sweep would, or its group."""
    plan["options"] = stores.users_options(plan["location"])
    top = opened(plan["location"])
    plan["top"] = top.path
    is_group = isinstance(top, zarr.Group)
    dataset = _dataset_at(plan, top.path) if is_group else None
    if dataset is None:
        array = chosen(top)[0]
        dataset = _dataset_at(plan, array.path.rpartition("/")[0]) if is_group else None
        if dataset is None:
            _plan_array(plan, array)
    else:
        plan["subgroups"] = sorted(top.group_keys())
    if dataset is not None:
        _plan_dataset(plan, dataset)
    reader = readers.of(plan)
    loaded = reader.load(reader.part(reader.open(readers.store(plan), plan["path"])))
    plan.update(
        inner=plan["path"].removeprefix(top.path).strip("/"),
        format=top.metadata.zarr_format,
        sampled_bytes=loaded.nbytes,
        checksums=readers.checksums(reader.arrays(loaded)),
    )


if __name__ == "__main__":
    file = Path(sys.argv[1])
    try:
        complete(given := json.loads(file.read_text()))
    except Exception as error:  # whatever it is, the host has to show it on one line
        loop.exit_with(str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}")
    file.write_text(json.dumps(given))
