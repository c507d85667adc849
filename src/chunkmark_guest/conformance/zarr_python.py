"""zarr-python from 2.16 on, called as its users call it: `zarr.create` in 2, `zarr.create_array` in 3."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numcodecs
import numpy as np
import zarr

from . import libraries, protocol
from .protocol import Request, Rule

RELEASE = tuple(int(part) for part in zarr.__version__.split(".")[:2])

_SERIALIZERS = ("bytes", "vlen-utf8", "vlen-bytes", "sharding_indexed")


def lacks() -> list[Rule]:
    rules: list[Rule] = [{"format": [3], "dtype": ["raw"], "why": "raw bits (r*) in format 3"}]
    if RELEASE < (3, 0):
        rules = [{"format": [3], "why": "format 3"}]
    elif RELEASE < (3, 1):
        extensions = ["utf32", "datetime64", "timedelta64"]
        rules.append({"format": [3], "dtype": extensions, "why": "times and fixed-length text in format 3"})
        rules.append({"format": [3], "dtype": ["struct"], "why": "structured types in format 3"})
    if not find_spec("s3fs"):
        rules.append({"store": ["s3", "s3_nolist"], "why": "S3, since the stack has no s3fs"})
    for store, name, client in (
        ("http", "HTTP", "aiohttp"),
        ("gcs", "GCS", "gcsfs"),
        ("azure", "Azure", "adlfs"),
    ):
        if not find_spec(client):
            rules.append({"store": [store], "why": f"{name}, since the stack has no {client}"})
    if not find_spec("icechunk"):
        rules.append({"store": ["icechunk"], "why": "Icechunk, which is not in the stack"})
    return rules


def _variable_bytes() -> Any:
    """How this release is asked for bytes of variable length."""
    return bytes if RELEASE < (3, 1) else import_module("zarr.dtype").VariableLengthBytes()


def _options_2(request: Request) -> dict[str, Any]:
    metadata = request["metadata"]
    compressor = metadata["compressor"] and numcodecs.get_codec(metadata["compressor"])
    dtype = str if request["case"]["dtype"] == "string" else metadata["dtype"]
    if request["case"]["dtype"] == "struct":
        dtype = np.dtype(list(map(tuple, metadata["dtype"])))
    elif request["case"]["dtype"] == "bytes":
        dtype = object if RELEASE == (3, 0) else _variable_bytes()
    filters = metadata["filters"] and list(map(numcodecs.get_codec, metadata["filters"]))
    options = {"chunks": tuple(metadata["chunks"]), "dtype": dtype, "order": metadata["order"]}
    if RELEASE < (3, 0):  # given `str` or `bytes`, it adds their filter by itself
        options["filters"] = None if metadata["dtype"] == "|O" else filters
        return options | {"compressor": compressor, "dimension_separator": metadata["dimension_separator"]}
    keys = {"name": "v2", "separator": metadata["dimension_separator"]}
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
    middle = next(at for at, codec in enumerate(codecs) if codec["name"] in _SERIALIZERS)
    dtype = _variable_bytes() if request["case"]["dtype"] == "bytes" else protocol.dtype_of(request)
    keys = metadata["chunk_key_encoding"]
    return options | {
        "zarr_format": 3,
        "dtype": str if request["case"]["dtype"] == "string" else dtype,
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

    @contextmanager
    def _opened(self, request: Request, *, writing: bool) -> Iterator[Any]:
        address, kind = request["store"], protocol.choice(request, "store")
        if kind == "zip":
            with zarr.storage.ZipStore(address, mode="w" if writing else "r") as store:
                yield store
        elif kind == "icechunk":
            import icechunk

            storage = icechunk.local_filesystem_storage(address)
            if writing:
                session = icechunk.Repository.create(storage).writable_session("main")
                yield session.store
                session.commit("Write the case")
            else:
                yield icechunk.Repository.open(storage).readonly_session(branch="main").store
        else:
            yield self._store(address)

    def write(self, request: Request) -> None:
        options = _options_2(request) if request["case"]["format"] == 2 else _options_3(request)
        options |= {"shape": tuple(request["metadata"]["shape"]), "fill_value": protocol.fill_of(request)}
        if RELEASE < (3, 0) and request["case"]["dtype"] == "bytes":
            options["fill_value"] = None  # it can put no bytes into its JSON, and no fill value is read
        api = protocol.choice(request, "write_api") or ""
        with self._opened(request, writing=True) as store:
            if api.startswith("xarray"):
                libraries.write_with_xarray(request, store, options)
            elif api == "dask":
                libraries.create_with_dask(request, store, options)
            elif api == "dask_into":
                libraries.store_with_dask(request, _created(request, store, options))
            else:
                self._fill(request, _created(request, store, options))
            if request["case"]["node"] == "consolidated":
                zarr.consolidate_metadata(store)

    def _fill(self, request: Request, array: Any) -> None:
        for turn, (where, block) in enumerate(protocol.writes(request)):
            if turn and protocol.choice(request, "resize") == "append":
                self._checked(array).append(block)
            else:
                self._checked(array)[where] = block
        for shape in request.get("resizes", ()):
            array.resize(tuple(shape))

    def read(self, request: Request) -> dict[str, Any]:
        api = protocol.choice(request, "read_api")
        with self._opened(request, writing=False) as store:
            if api == "xarray":
                return libraries.read_with_xarray(request, store)
            if protocol.choice(request, "node") == "consolidated":
                root = zarr.open_consolidated(store, mode="r")
                array, groups = root[request["path"]], {p: root[p] if p else root for p in request["groups"]}
            else:
                array = zarr.open_array(store=store, path=request["path"], mode="r")
                groups = {path: zarr.open_group(store, path=path, mode="r") for path in request["groups"]}
            source = libraries.as_dask(array) if api == "dask" else self._checked(array)
            return {
                "dtype": protocol.dtype_name(source.dtype, request),
                "shape": source.shape,
                "attributes": dict(array.attrs),
                "groups": {path: dict(group.attrs) for path, group in groups.items()},
                "reads": [
                    protocol.block(source[protocol.slices(where)], request) for where in request["selections"]
                ],
            }


def _created(request: Request, store: Any, options: dict[str, Any]) -> Any:
    """Create the groups, and then the array with its attributes."""
    for path, attributes in request["groups"].items():
        versioned = {} if RELEASE < (3, 0) else {"zarr_format": request["case"]["format"]}
        group = zarr.open_group(store, path=path, mode="a", **versioned)
        if attributes:
            group.attrs.update(attributes)
    if RELEASE < (3, 0):
        array = zarr.create(store=store, path=request["path"] or None, **options)
    else:
        array = zarr.create_array(store, name=request["path"] or None, **options)
    if request["attributes"]:
        array.attrs.update(request["attributes"])
    return array


def main() -> None:
    packages = [
        "zarr",
        "numcodecs",
        "numpy",
        *filter(find_spec, ["s3fs", "gcsfs", "adlfs", "xarray", "dask", "icechunk"]),
    ]
    rules = {"write": lacks() + libraries.lacks_in_writing(), "read": lacks() + libraries.lacks_in_reading()}
    adapter = Zarr()
    protocol.serve({"versions": protocol.versions(*packages), "lacks": rules}, adapter.write, adapter.read)


if __name__ == "__main__":
    main()
