"""zarr-python from 2.16 on, called as its users call it: `zarr.create` in 2, `zarr.create_array` in 3."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numcodecs
import zarr

from . import protocol
from .protocol import Request, Rule

RELEASE = tuple(int(part) for part in zarr.__version__.split(".")[:2])


def lacks() -> list[Rule]:
    rules: list[Rule] = [{"format": [3], "dtype": ["raw"], "why": "raw bits (r*) in format 3"}]
    if RELEASE < (3, 0):
        rules = [{"format": [3], "why": "format 3"}]
    elif RELEASE < (3, 1):
        extensions = ["utf32", "datetime64", "timedelta64"]
        rules.append({"format": [3], "dtype": extensions, "why": "times and fixed-length text in format 3"})
    if not find_spec("s3fs"):
        rules.append({"store": ["s3", "s3_nolist"], "why": "S3, since the stack has no s3fs"})
    return rules


def _options_2(request: Request) -> dict[str, Any]:
    metadata = request["metadata"]
    compressor = metadata["compressor"] and numcodecs.get_codec(metadata["compressor"])
    dtype = str if request["case"]["dtype"] == "string" else metadata["dtype"]
    options = {"chunks": tuple(metadata["chunks"]), "dtype": dtype, "order": metadata["order"]}
    if RELEASE < (3, 0):  # given `str`, it adds the vlen-utf8 filter by itself
        return options | {"compressor": compressor, "dimension_separator": metadata["dimension_separator"]}
    keys = {"name": "v2", "separator": metadata["dimension_separator"]}
    filters = metadata["filters"] and list(map(numcodecs.get_codec, metadata["filters"]))
    return options | {
        "zarr_format": 2,
        "filters": filters,
        "compressors": compressor,
        "chunk_key_encoding": keys,
    }


def _options_3(request: Request) -> dict[str, Any]:
    metadata = request["metadata"]
    chunks, codecs = tuple(metadata["chunk_grid"]["configuration"]["chunk_shape"]), metadata["codecs"]
    options: dict[str, Any] = {"chunks": chunks}
    if codecs[0]["name"] == "sharding_indexed":
        sharding = codecs[0]["configuration"]
        shards = {"shape": chunks, "index_location": sharding["index_location"]}
        options, codecs = {"chunks": tuple(sharding["chunk_shape"]), "shards": shards}, sharding["codecs"]
    middle = int(codecs[0]["name"] == "transpose")
    keys = metadata["chunk_key_encoding"]
    return options | {
        "zarr_format": 3,
        "dtype": str if request["case"]["dtype"] == "string" else protocol.dtype_of(request),
        "filters": codecs[:middle],
        "serializer": codecs[middle],
        "compressors": codecs[middle + 1 :],
        "chunk_key_encoding": {"name": keys["name"], **keys["configuration"]},
    }


class Zarr:
    """Writes and reads with zarr-python.

    `store` turns an address into a store. `checked` may refuse an array before its chunks are touched.
    """

    def __init__(
        self,
        store: Callable[[str], Any] = lambda address: address,
        checked: Callable[[Any], Any] = lambda array: array,
    ) -> None:
        self._store, self._checked = store, checked

    def write(self, request: Request) -> None:
        store, zarr_format = self._store(request["store"]), request["case"]["format"]
        for path, attributes in request["groups"].items():
            versioned = {} if RELEASE < (3, 0) else {"zarr_format": zarr_format}
            group = zarr.open_group(store, path=path, mode="a", **versioned)
            if attributes:
                group.attrs.update(attributes)
        options = _options_2(request) if zarr_format == 2 else _options_3(request)
        options |= {"shape": tuple(request["metadata"]["shape"]), "fill_value": protocol.fill_of(request)}
        if RELEASE < (3, 0):
            array = zarr.create(store=store, path=request["path"] or None, **options)
        else:
            array = zarr.create_array(store, name=request["path"] or None, **options)
        if request["attributes"]:
            array.attrs.update(request["attributes"])
        for where, block in protocol.writes(request):
            self._checked(array)[where] = block

    def read(self, request: Request) -> dict[str, Any]:
        store = self._store(request["store"])
        array = self._checked(zarr.open_array(store=store, path=request["path"], mode="r"))
        groups = {path: zarr.open_group(store, path=path, mode="r") for path in request["groups"]}
        return {
            "dtype": protocol.dtype_name(array.dtype),
            "shape": array.shape,
            "attributes": dict(array.attrs),
            "groups": {path: dict(group.attrs) for path, group in groups.items()},
            "reads": [protocol.block(array[protocol.slices(where)]) for where in request["selections"]],
        }


def main() -> None:
    packages = ["zarr", "numcodecs", "numpy", *(["s3fs"] if find_spec("s3fs") else [])]
    declaration = {"versions": protocol.versions(*packages), "lacks": {"write": lacks(), "read": lacks()}}
    adapter = Zarr()
    protocol.serve(declaration, adapter.write, adapter.read)


if __name__ == "__main__":
    main()
