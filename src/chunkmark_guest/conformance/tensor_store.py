"""tensorstore, with its `zarr` and `zarr3` drivers."""

import base64
import ctypes
from typing import Any

import numpy as np
import tensorstore

from chunkmark_guest import stores

from . import protocol
from .protocol import Request, Rule

# From the drivers' documentation.
_LACKS: list[Rule] = [
    {"node": ["group"], "why": "groups"},
    {"format": [2], "node": ["attrs"], "why": "attributes in format 2"},
    {"dtype": ["string", "utf32"], "why": "strings"},
    {"dtype": ["datetime64", "timedelta64"], "why": "times"},
]


def _open(request: Request, **spec: Any) -> Any:
    store = stores.at(request["store"], s3=stores.S3).kvstore()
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
        array[where].write(_as_bytes(np.asarray(block)) if raw else block).result()


def _as_bytes(block: Any) -> Any:
    """To tensorstore, the bytes of a raw element are one more dimension."""
    return block[..., np.newaxis].view("V1")


def _values(part: Any) -> Any:
    block = part.read(order="C").result()
    if part.dtype != tensorstore.byte:
        return block
    content = ctypes.string_at(block.ctypes.data, block.size)  # numpy is told that the elements have no size
    return np.frombuffer(content, f"V{block.shape[-1]}").reshape(block.shape[:-1])


def read(request: Request) -> dict[str, Any]:
    array = _open(request, open=True)
    return {
        "dtype": protocol.dtype_name(array.dtype.numpy_dtype),
        "shape": array.shape[:-1] if array.dtype == tensorstore.byte else array.shape,
        "attributes": array.spec().to_json()["metadata"].get("attributes", {}),
        "groups": {},
        "reads": [protocol.block(_values(array[protocol.slices(where)])) for where in request["selections"]],
    }


def main() -> None:
    lacks = {"write": _LACKS, "read": _LACKS}
    protocol.serve({"versions": protocol.versions("tensorstore", "numpy"), "lacks": lacks}, write, read)


if __name__ == "__main__":
    main()
