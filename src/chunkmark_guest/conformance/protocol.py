"""The adapter's side of the protocol, with `data` as numpy arrays."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from chunkmark_guest import loop

Request = dict[str, Any]
Rule = dict[str, Any]

_DTYPES: dict[str, Any] = {
    **{"string": "O", "utf32": "U6", "datetime64": "M8[ns]", "timedelta64": "m8[s]", "raw": "V3"},
    **{"bytes": "O", "struct": [("count", "i2"), ("level", "f4")]},
}
# The added choices that our adapters know. Each adapter declares which of them its library lacks.
KNOWN = {
    "dtype": ["struct", "bytes"],
    "sharding": ["nested"],
    "node": ["consolidated"],
    "store": ["zip", "icechunk", "http", "gcs", "azure"],
    "filter": ["delta", "delta_narrow", "scale", "scale_narrow", "bitround", "shuffle"],
    "resize": ["grow", "shrink", "regrow", "append"],
    "write_api": ["xarray", "xarray_region", "xarray_append", "xarray_dask", "dask", "dask_into"],
    "blocks": ["inner", "misaligned"],
    "cf": ["time", "masked", "scaled"],
    "read_api": ["xarray", "dask"],
}


def lacking(axis: str, why: str) -> Rule:
    """A rule that matches every added choice on this axis."""
    return {axis: KNOWN[axis], "why": why}


def choice(request: Request, axis: str) -> Any:
    """The case's value on this axis, or None for an added axis at its default."""
    return request.get("case", {}).get(axis)


def versions(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in packages}


def serve(
    declaration: Mapping[str, Any],
    write: Callable[[Request], None] | None,
    read: Callable[[Request], dict[str, Any]] | None = None,
) -> None:
    def answer(request: Request) -> dict[str, Any]:
        if read and request["op"] == "read":
            return read(request)
        if write:
            write(request)
        return {}

    warnings.simplefilter("ignore")
    loop.serve(answer, greeting={"protocol": 1, "knows": KNOWN, **declaration}, describe_error=_describe)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error) or error.__cause__ or ''}".removesuffix(": ")


def dtype_of(request: Request) -> Any:
    """The case's data type in this machine's byte order, as a user's data would have it."""
    return np.dtype(_DTYPES.get(request["case"]["dtype"], request["case"]["dtype"]))


def _array(data: str | list[str], request: Request) -> Any:
    dtype = dtype_of(request)
    if isinstance(data, list):
        return np.array([*map(bytes.fromhex, data)] if choice(request, "dtype") == "bytes" else data, dtype)
    return np.frombuffer(bytes.fromhex(data), dtype.newbyteorder("<")).astype(dtype)


def fill_of(request: Request) -> Any:
    return None if request["fill"] is None else _array(request["fill"], request)[0]


def slices(selection: Sequence[Sequence[int]]) -> tuple[slice, ...]:
    return tuple(slice(*part) for part in selection)


def writes(request: Request) -> Iterator[tuple[tuple[slice, ...], Any]]:
    """The selection and values of each write. The values are laid out in memory as the case asks."""
    for write in request["writes"]:
        block = _array(write["data"], request).reshape(write["shape"])
        if request["case"]["input"] == "F":
            block = np.asfortranarray(block)
        elif request["case"]["input"] == "strided":
            spaced = np.zeros([2 * length for length in block.shape], block.dtype)
            view = spaced[(slice(None, None, 2),) * block.ndim]
            view[...] = block
            block = view
        yield slices(write["selection"]), block if block.ndim else block[()]


def dtype_name(dtype: Any, request: Request) -> str:
    if dtype.kind == "O" and choice(request, "dtype") == "bytes":  # `block` checks the type of each element
        return "bytes"
    if dtype.names:
        return "struct" if dtype.newbyteorder("=") == np.dtype(_DTYPES["struct"]) else str(dtype)
    return "string" if dtype.kind in "OTU" else "raw" if dtype.kind == "V" else str(dtype.name)


def block(read: Any, request: Request) -> dict[str, Any]:
    """Encode values that were read for the protocol, without changing their data type."""
    is_bytes = choice(request, "dtype") == "bytes"
    array = np.asarray(read, object if is_bytes else None)
    if is_bytes:
        hexes = [one.hex() if isinstance(one, bytes) else f"<{one!r}>" for one in array.ravel().tolist()]
        return {"shape": array.shape, "data": hexes}
    if array.dtype.kind in "OTU":
        # zarr 3.0 wraps the one string of a scalar array in a second array.
        elements = (one.tolist() if isinstance(one, np.ndarray) else one for one in array.ravel().tolist())
        texts = [one if isinstance(one, str) else f"<{one!r}>" for one in elements]
        return {"shape": array.shape, "data": texts}
    return {"shape": array.shape, "data": array.astype(array.dtype.newbyteorder("<")).tobytes().hex()}
