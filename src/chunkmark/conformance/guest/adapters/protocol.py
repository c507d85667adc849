"""The adapter's side of the protocol, with `data` as numpy arrays."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

Request = dict[str, Any]
Rule = dict[str, Any]

_DTYPES = {"string": "O", "utf32": "U6", "datetime64": "M8[ns]", "timedelta64": "m8[s]", "raw": "V3"}


def versions(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in packages}


def serve(
    declaration: Mapping[str, Any],
    write: Callable[[Request], None],
    read: Callable[[Request], dict[str, Any]] | None = None,
) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints is no answer
    warnings.simplefilter("ignore")
    print(json.dumps({"protocol": 1, **declaration}), file=answers, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        answer = {}
        try:
            if read and request["op"] == "read":
                answer = read(request)
            else:
                write(request)
        except BaseException as error:  # a panic in Rust is no Exception
            said = str(error) or str(error.__cause__ or "")
            answer = {"error": f"{type(error).__name__}: {said}".removesuffix(": ")}
        print(json.dumps({"id": request["id"], **answer}), file=answers, flush=True)


def dtype_of(request: Request) -> Any:
    """In this machine's byte order, as a user's data would be."""
    return np.dtype(_DTYPES.get(request["case"]["dtype"], request["case"]["dtype"]))


def _array(data: str | list[str], dtype: Any) -> Any:
    if isinstance(data, list):
        return np.array(data, dtype)
    return np.frombuffer(bytes.fromhex(data), dtype.newbyteorder("<")).astype(dtype)


def fill_of(request: Request) -> Any:
    return None if request["fill"] is None else _array(request["fill"], dtype_of(request))[0]


def slices(selection: Sequence[Sequence[int]]) -> tuple[slice, ...]:
    return tuple(slice(*part) for part in selection)


def writes(request: Request) -> Iterator[tuple[tuple[slice, ...], Any]]:
    """Where to write, and what, laid out in memory as the case asks."""
    for write in request["writes"]:
        block = _array(write["data"], dtype_of(request)).reshape(write["shape"])
        if request["case"]["input"] == "F":
            block = np.asfortranarray(block)
        elif request["case"]["input"] == "strided":
            spaced = np.zeros([2 * length for length in block.shape], block.dtype)
            view = spaced[(slice(None, None, 2),) * block.ndim]
            view[...] = block
            block = view
        yield slices(write["selection"]), block if block.ndim else block[()]


def dtype_name(dtype: Any) -> str:
    return "string" if dtype.kind in "OTU" else "raw" if dtype.kind == "V" else str(dtype.name)


def block(read: Any) -> dict[str, Any]:
    """What was read, in the type that it came in."""
    array = np.asarray(read)
    if array.dtype.kind in "OTU":
        # zarr 3.0 wraps the one string of a scalar array in a second array.
        elements = (one.tolist() if isinstance(one, np.ndarray) else one for one in array.ravel().tolist())
        texts = [one if isinstance(one, str) else f"<{one!r}>" for one in elements]
        return {"shape": array.shape, "data": texts}
    return {"shape": array.shape, "data": array.astype(array.dtype.newbyteorder("<")).tobytes().hex()}
