"""How a layout is created: as data for the guest, and as the same lines of code for the user."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chunkmark.sweep.arrays import Array, axis_type
from chunkmark.sweep.codecs import compressor
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.patterns import Pattern
from chunkmark.sweep.patterns import patterns as patterns_of
from chunkmark.sweep.plan import SweepPlan


def attributes(array: Array) -> dict[str, Any]:
    """The attributes of the store's group. They claim OME-Zarr only if the array can be an image."""
    if not array.is_image:
        return {}
    scale = {"type": "scale", "scale": [1.0] * len(array.shape)}
    image = {
        "axes": [{"name": name, "type": axis_type(name)} for name in array.names],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }
    return {"ome": {"version": "0.5", "multiscales": [image]}}


def _options(array: Array, layout: ChunkLayout) -> dict[str, Any]:
    return {
        "name": "0",
        "shape": array.shape,
        "dtype": array.dtype,
        "chunks": layout.chunks,
        "shards": layout.shards,
        "fill_value": array.fill,
        "dimension_names": array.names,
    }


def job(array: Array, layout: ChunkLayout, patterns: Sequence[Pattern], *, sampled: bool) -> dict[str, Any]:
    """All that the guest needs for one run."""
    return {
        "attributes": attributes(array),
        "array": _options(array, layout),
        "compressor": compressor(layout.codec),
        "block": layout.block(array.shape),
        "patterns": {pattern.name: pattern.reads for pattern in patterns},
        "sampled": sampled,
    }


def warm_up_jobs(plan: SweepPlan) -> list[dict[str, Any]]:
    """Tiny runs that warm a worker up: one for each family of codec in the plan, with and without shards."""
    array = Array((4, 8), plan.array.dtype)
    kinds = {(bool(layout.shards), re.split("[-:]", layout.codec)[0]): layout for layout in plan.layouts}
    tiny = [
        replace(one, chunks=(1, 4 if one.shards else 8), shards=one.shards and (1, 8))
        for one in kinds.values()
    ]
    return [job(array, one, patterns_of(array, ["line"]), sampled=False) for one in tiny]


def layout_code(array: Array, layout: ChunkLayout) -> str:
    """The code that creates the array in `group`, and fills it from the Dask array `data`."""
    options = {name: _literal(value) for name, value in _options(array, layout).items()}
    if array.dtype[0] == "S":
        options["fill_value"] = repr(str(array.fill).encode("latin-1"))
    options["compressors"] = "None"
    if codec := compressor(layout.codec):
        settings = ", ".join(f"{name}={_literal(value)}" for name, value in codec[1].items())
        options["compressors"] = f"zarr.codecs.{codec[0]}({settings})"
    return "\n".join(
        [
            "array = group.create_array(",
            *(f"    {name}={text}," for name, text in options.items()),
            ")",
            f"data.rechunk({layout.block(array.shape)}).store(array, lock=False)",
        ]
    )


def group_code(array: Array) -> str:
    """The code that creates `group` in `store`. It comes before that of `layout_code`."""
    lines = ["import zarr", ""]
    if not array.is_image:
        return "\n".join([*lines, "group = zarr.create_group(store, zarr_format=3)"])
    image = attributes(array)["ome"]["multiscales"][0]
    lines += [f"{name} = {_literal(value)}" for name, value in image.items()]
    lines.append('ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}')
    return "\n".join([*lines, 'group = zarr.create_group(store, zarr_format=3, attributes={"ome": ome})'])


def dask_code(dask: DaskConfig, address: str | None = None) -> str:
    if dask.scheduler == "threads":
        return f'import dask\ndask.config.set(scheduler="threads", num_workers={dask.n_threads})'
    local = f"n_workers={dask.workers}, threads_per_worker={dask.threads_per_worker}"
    return f"from distributed import Client\nclient = Client({_literal(address) if address else local})"


def _literal(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
