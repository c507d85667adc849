"""tensorstore, with its `zarr` and `zarr3` drivers."""

import base64
import ctypes
from typing import Any

import numpy as np
import tensorstore

from chunkmark_guest import stores

from . import protocol
from .protocol import Request, Rule

_KINDS = {"s3": stores.S3, "http": stores.Http, "gs": stores.Gcsfs}
# From the drivers' documentation.
_LACKS: list[Rule] = [
    {"node": ["group", "consolidated"], "why": "groups"},
    {"format": [2], "node": ["attrs"], "why": "attributes in format 2"},
    {"dtype": ["string", "utf32"], "why": "strings"},
    {"dtype": ["datetime64", "timedelta64"], "why": "times"},
    {"dtype": ["bytes"], "why": "bytes of variable length"},
    {"store": ["icechunk"], "why": "Icechunk"},
    {"store": ["azure"], "why": "Azure"},
    protocol.lacking("filter", "filters"),
]
_LACKS_IN_WRITING: list[Rule] = [
    {"store": ["zip"], "why": "writing zip files"},
    # Each field would rewrite the chunk, so no write could cover a chunk as the case asks.
    {"dtype": ["struct"], "why": "writing all fields of a structured type at once"},
    protocol.lacking("write_api", "xarray and Dask"),
]


def _open(request: Request, **spec: Any) -> Any:
    store = stores.at(request["store"], **_KINDS).kvstore()
    if request["case"]["store"] == "zip":
        store = {"driver": "zip", "base": {"driver": "file", "path": request["store"]}}
    elif request["path"]:
        store = stores.at(f"{request['store']}/{request['path']}", **_KINDS).kvstore()
    driver = "zarr" if request["case"]["format"] == 2 else "zarr3"
    context = {"file_io_sync": False}
    return tensorstore.open({"driver": driver, "kvstore": store, "context": context, **spec}).result()


def write(request: Request) -> None:
    metadata, raw = request["metadata"], request["case"]["dtype"] == "raw"
    if request["attributes"]:
        metadata["attributes"] = request["attributes"]
    if raw and request["case"]["format"] == 3:  # tensorstore takes this fill value only in base64
        metadata["fill_value"] = base64.b64encode(bytes(metadata["fill_value"])).decode()
    array = _open(request, metadata=metadata, create=True)
    for where, block in protocol.writes(request):
        if protocol.choice(request, "resize") == "append":
            array = _resized(array, [part.stop for part in where])
        array[where].write(_as_bytes(np.asarray(block)) if raw else block).result()
    for shape in request.get("resizes", ()):
        array = _resized(array, shape)


def _resized(array: Any, shape: list[int]) -> Any:
    return array.resize(exclusive_max=[*shape, *array.shape[len(shape) :]]).result()


def _as_bytes(block: Any) -> Any:
    """To tensorstore, the bytes of a raw element are one more dimension."""
    return block[..., np.newaxis].view("V1")


def _values(part: Any) -> Any:
    block = part.read(order="C").result()
    if part.dtype != tensorstore.byte:
        return block
    content = ctypes.string_at(block.ctypes.data, block.size)  # numpy is told that the elements have no size
    return np.frombuffer(content, f"V{block.shape[-1]}").reshape(block.shape[:-1])


def _read_fields(request: Request) -> dict[str, Any]:
    """tensorstore opens one field of a structured array at a time."""
    fields = {name: _open(request, open=True, field=name) for name in protocol.dtype_of(request).names}
    dtype = np.dtype([(name, field.dtype.numpy_dtype) for name, field in fields.items()])
    reads = []
    for where in map(protocol.slices, request["selections"]):
        parts = [_values(field[where]) for field in fields.values()]
        reads.append(protocol.block(np.rec.fromarrays(parts, dtype), request))
    first = next(iter(fields.values()))
    attributes = first.spec().to_json()["metadata"].get("attributes", {})
    found = {"dtype": protocol.dtype_name(dtype, request), "shape": first.shape}
    return found | {"attributes": attributes, "groups": {}, "reads": reads}


def read(request: Request) -> dict[str, Any]:
    if request["case"]["dtype"] == "struct":
        return _read_fields(request)
    array = _open(request, open=True)
    return {
        "dtype": protocol.dtype_name(array.dtype.numpy_dtype, request),
        "shape": array.shape[:-1] if array.dtype == tensorstore.byte else array.shape,
        "attributes": array.spec().to_json()["metadata"].get("attributes", {}),
        "groups": {},
        "reads": [
            protocol.block(_values(array[protocol.slices(where)]), request) for where in request["selections"]
        ],
    }


def main() -> None:
    lacks = {
        "write": _LACKS + _LACKS_IN_WRITING,
        "read": [*_LACKS, protocol.lacking("read_api", "xarray and Dask")],
    }
    protocol.serve({"versions": protocol.versions("tensorstore", "numpy"), "lacks": lacks}, write, read)


if __name__ == "__main__":
    main()
