"""Writing and reading through xarray and Dask, on top of the stack's zarr-python.

Both take long to import, so they are imported only when a case needs them. `options` are the arguments with
which zarr-python itself would create the array.
"""

import inspect
import re
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

from . import protocol
from .protocol import Request, Rule

_THREADS = {"scheduler": "threads", "num_workers": 4}  # the same on any machine, so that a race can show
_USES = {
    "xarray": ["xarray", "xarray_region", "xarray_append", "xarray_dask"],
    "dask": ["dask", "dask_into", "xarray_dask", "xarray_region"],
}


def _release(package: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version(package))[:3]))


def _dask_takes_chunks() -> bool:
    """Before 2025.12, `to_zarr` always made a chunk of each block."""
    return _release("dask") >= (2025, 12)


def lacks_in_writing() -> list[Rule]:
    absent = [name for name in _USES if not find_spec(name)]
    rules: list[Rule] = [
        {"write_api": _USES[name], "why": f"{name}, which is not in the stack"} for name in absent
    ]
    if "dask" not in absent and not _dask_takes_chunks():
        why = "a way to give Dask's to_zarr other chunks than the blocks"
        rules.append({"write_api": ["dask"], "blocks": ["inner", "misaligned"], "why": why})
    if "xarray" not in absent and _release("zarr") >= (3,) and _release("xarray") < (2025, 1, 1):
        rules.append({"write_api": _USES["xarray"], "why": "an xarray that can give zarr 3 its compressors"})
    return rules


def lacks_in_reading() -> list[Rule]:
    absent = [name for name in _USES if not find_spec(name)]
    return [{"read_api": [name], "why": f"{name}, which is not in the stack"} for name in absent]


def _in_blocks(request: Request) -> Any:
    import dask.array

    [(_, values)] = protocol.writes(request)
    return dask.array.from_array(values, chunks=tuple(request["blocks"]))


def create_with_dask(request: Request, store: Any, options: dict[str, Any]) -> None:
    """Let `to_zarr` create the array. Its way of taking zarr's arguments has changed twice."""
    import dask.array

    if not _dask_takes_chunks():  # it calls `zarr.create`, which knows neither `compressors` nor `shards`
        codecs = {"codecs": request["metadata"].get("codecs")}
        compressor = {"compressor": options.get("compressors", options.get("compressor"))}
        kept = {name: options[name] for name in ("zarr_format", "fill_value") if name in options}
        options = kept | (codecs if request["case"]["format"] == 3 else compressor)
    elif "shards" in options:
        options = options | {"shards": options["shards"]["shape"]}
    named = inspect.signature(dask.array.to_zarr).parameters.get("zarr_array_kwargs")
    if named and named.kind != named.VAR_KEYWORD:
        options = {"zarr_array_kwargs": options}
    with dask.config.set(_THREADS):
        dask.array.to_zarr(_in_blocks(request), store, **options)


def store_with_dask(request: Request, array: Any) -> None:
    import dask.array

    with dask.config.set(_THREADS):
        dask.array.to_zarr(_in_blocks(request), array)


def as_dask(array: Any) -> Any:
    import dask.array

    return dask.array.from_zarr(array)


def write_with_xarray(request: Request, store: Any, options: dict[str, Any]) -> None:
    import xarray

    api, path, names = request["case"]["write_api"], request["path"], request["dimension_names"]
    encoding = {name: v for name, v in options.items() if name in ("chunks", "compressor", "compressors")}
    if "shards" in options:
        encoding["shards"] = options["shards"]["shape"]
    versioned = {"zarr_format": options["zarr_format"]} if "zarr_format" in options else {}
    creating = {"encoding": {path: encoding | request["encoding"]}, **versioned}
    if request["case"]["store"] == "icechunk":
        creating["consolidated"] = False  # as Icechunk's guide says

    def dataset(values: Any) -> Any:
        return xarray.Dataset({path: (names, values)})

    writes = list(protocol.writes(request))
    if api == "xarray_dask":
        import dask

        with dask.config.set(_THREADS):
            dataset(_in_blocks(request)).to_zarr(store, **creating)
    elif api == "xarray_region":
        template = dataset(np.concatenate([values for _, values in writes])).chunk()
        template.to_zarr(store, compute=False, **creating)
        for where, values in writes:
            dataset(values).to_zarr(store, region={names[0]: where[0]})
    else:
        dataset(writes[0][1]).to_zarr(store, **creating)
        for _, values in writes[1:]:
            dataset(values).to_zarr(store, append_dim=names[0])


def read_with_xarray(request: Request, store: Any) -> dict[str, Any]:
    import xarray

    variable = xarray.open_zarr(store, chunks=None)[request["path"]]
    parts = [variable[protocol.slices(where)].to_numpy() for where in request["selections"]]
    return {
        "dtype": protocol.dtype_name(parts[-1].dtype, request),
        "shape": variable.shape,
        "dimension_names": variable.dims,
        "attributes": variable.attrs,
        "groups": {},
        "reads": [protocol.block(part, request) for part in parts],
    }
