"""A reader that follows the specifications to the letter and uses no Zarr library.

It is asked to read a store on which another reader failed. If it finds other values than the case's, or
answers `invalid`, the writer is at fault. If it finds the right values, the reader is. It raises on anything
that the specifications leave open, such as an unknown setting of a codec, and then nobody is blamed.
"""

import base64
import json
import math
import struct
import urllib.error
import urllib.request
import zipfile
from pathlib import Path
from typing import Any

import google_crc32c
import numcodecs
import numpy as np

from . import protocol
from .protocol import Request

_ABSENT = 2**64 - 1
# Format 2 does not list a compressor's settings. These are the ones that all its readers take.
_SETTINGS = {"gzip": {"level"}, "zstd": {"level"}, "blosc": {"cname", "clevel", "shuffle", "blocksize"}}


class InvalidError(Exception):
    """The store breaks the specification."""


def _get(request: Request, path: str, name: str) -> bytes | None:
    key = f"{path}/{name}".lstrip("/")
    if "http" in request:
        try:
            with urllib.request.urlopen(f"{request['http']}/{key}") as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None
    if request["case"]["store"] == "zip":
        with zipfile.ZipFile(request["store"]) as archive:
            if archive.namelist().count(key) > 1:
                raise NotImplementedError("nothing says which of two entries with one name counts")
            return archive.read(key) if key in archive.namelist() else None
    file = Path(request["store"], key)
    return file.read_bytes() if file.is_file() else None


def _refuse(constant: str) -> None:
    raise InvalidError(f"a bare {constant} is no JSON")


def _node(request: Request, path: str, name_in_format_2: str) -> dict[str, Any]:
    name = name_in_format_2 if request["case"]["format"] == 2 else "zarr.json"
    if (content := _get(request, path, name)) is None:
        raise InvalidError(f"there is no {name}")
    document: dict[str, Any] = json.loads(content, parse_constant=_refuse)
    if name != "zarr.json":
        document["attributes"] = json.loads(_get(request, path, ".zattrs") or b"{}")
    return document


def _dtype(spelled: Any) -> Any:
    """The numpy type of a `dtype` of format 2 or a `data_type` of format 3."""
    if isinstance(spelled, list):
        return np.dtype([(name, _dtype(one)) for name, one in spelled])
    if isinstance(spelled, str):
        return np.dtype("O" if spelled in ("string", "bytes", "variable_length_bytes") else spelled)
    name, settings = spelled["name"], spelled["configuration"]
    if name == "struct":
        return _dtype([(field["name"], field["data_type"]) for field in settings["fields"]])
    if name == "fixed_length_utf32":
        return np.dtype(f"U{settings['length_bytes'] // 4}")
    return np.dtype(f"{name.removeprefix('numpy.')}[{settings['unit']}]")


def _fill(spelled: Any, dtype: Any) -> Any:
    if isinstance(spelled, dict):
        return tuple(_fill(spelled[name], dtype[name]) for name in dtype.names)
    if dtype.kind == "c":
        return complex(*(_fill(part, np.dtype(f"f{dtype.itemsize // 2}")) for part in spelled))
    if dtype.kind == "f" and str(spelled).startswith("0x"):
        return np.frombuffer(bytes.fromhex(spelled[2:]), dtype.newbyteorder(">"))[0]
    if dtype.kind == "V":
        return np.frombuffer(base64.b64decode(spelled), dtype)[0]
    return float(spelled) if dtype.kind == "f" else spelled


def _named(spelled: Any) -> tuple[str, dict[str, Any]]:
    return (spelled, {}) if isinstance(spelled, str) else (spelled["name"], spelled.get("configuration", {}))


def _chunk_2(content: Any, array: dict[str, Any], dtype: Any) -> Any:
    for codec in filter(None, [array["compressor"], *reversed(array["filters"] or [])]):
        if codec.keys() - {"id", *_SETTINGS.get(codec["id"], codec)}:
            raise NotImplementedError(f"format 2 does not say what these settings mean: {codec}")
        if codec["id"] != "bitround":  # it only loses bits, so there is nothing to undo
            content = numcodecs.get_codec(codec).decode(content)
    flat = content if dtype.kind == "O" else np.frombuffer(content, dtype)
    return flat.reshape(array["chunks"], order=array["order"])


def _chunk_3(content: bytes, codecs: list[Any], shape: list[int], dtype: Any, fill: Any) -> Any:
    """Undo the first codec, on what undoing the others gives."""
    (name, settings), rest = _named(codecs[0]), codecs[1:]
    if name == "transpose":
        order = settings["order"]
        return _chunk_3(content, rest, [shape[axis] for axis in order], dtype, fill).transpose(
            np.argsort(order)
        )
    if name.startswith("numcodecs."):
        stored = _chunk_3(content, rest, shape, np.dtype(settings.get("astype", dtype)), fill)
        codec = numcodecs.get_codec({**settings, "id": name.removeprefix("numcodecs.")})
        return stored if name.endswith("bitround") else codec.decode(stored.ravel()).reshape(shape)
    for codec in reversed(rest):
        content = _decompressed(content, *_named(codec))
    if name == "bytes":
        return (
            np.frombuffer(content, dtype.newbyteorder(settings.get("endian", "=")))
            .reshape(shape)
            .astype(dtype)
        )
    if name == "sharding_indexed":
        return _shard(content, settings, shape, dtype, fill)
    return numcodecs.get_codec({"id": name}).decode(content).reshape(shape)


def _decompressed(content: bytes, name: str, settings: dict[str, Any]) -> bytes:
    if name == "crc32c":
        if struct.pack("<I", google_crc32c.value(content[:-4])) != content[-4:]:
            raise InvalidError("a checksum is wrong")
        return content[:-4]
    config = (
        {"id": "shuffle", "elementsize": settings["elementsize"]}
        if name == "numcodecs.shuffle"
        else {"id": name}
    )
    return bytes(numcodecs.get_codec(config).decode(content))


def _place(at: tuple[int, ...], chunk: list[int]) -> tuple[Any, ...]:
    return (*(slice(i * side, (i + 1) * side) for i, side in zip(at, chunk, strict=True)), ...)


def _filled(shape: list[int], dtype: Any, fill: Any) -> Any:
    values: Any = np.zeros(shape, dtype)
    if fill is not None:
        values[...] = fill
    return values


def _shard(content: bytes, settings: dict[str, Any], shape: list[int], dtype: Any, fill: Any) -> Any:
    inner, values = settings["chunk_shape"], _filled(shape, dtype, fill)
    counts = [length // side for length, side in zip(shape, inner, strict=True)]
    size = 16 * math.prod(counts) + 4 * (len(settings["index_codecs"]) - 1)
    coded = content[:size] if settings.get("index_location") == "start" else content[-size:]
    index = _chunk_3(coded, settings["index_codecs"], [*counts, 2], np.dtype("u8"), None)
    for at in np.ndindex(*counts):
        start, length = map(int, index[at])
        if start != _ABSENT:
            values[_place(at, inner)] = _chunk_3(
                content[start : start + length], settings["codecs"], inner, dtype, fill
            )
    return values


def _values(request: Request, array: dict[str, Any]) -> Any:
    is_2 = array["zarr_format"] == 2
    dtype = _dtype(array["dtype" if is_2 else "data_type"])
    fill = None if array["fill_value"] is None else _fill(array["fill_value"], dtype)
    if request["case"]["dtype"] == "bytes":
        fill = base64.b64decode(fill or "")
    if is_2:
        chunk, prefix, separator = array["chunks"], [], array.get("dimension_separator", ".")
    else:
        chunk, (name, keys) = (
            array["chunk_grid"]["configuration"]["chunk_shape"],
            _named(array["chunk_key_encoding"]),
        )
        prefix, separator = (
            ["c"] * (name == "default"),
            keys.get("separator", "/" if name == "default" else "."),
        )
    counts = [math.ceil(length / side) for length, side in zip(array["shape"], chunk, strict=True)]
    values = _filled([count * side for count, side in zip(counts, chunk, strict=True)], dtype, fill)
    for at in np.ndindex(*counts):
        if content := _get(request, request["path"], separator.join([*prefix, *map(str, at)]) or "0"):
            part = (
                _chunk_2(content, array, dtype)
                if is_2
                else _chunk_3(content, array["codecs"], chunk, dtype, fill)
            )
            values[_place(at, chunk)] = part
    return values[(*map(slice, array["shape"]), ...)]


def read(request: Request) -> dict[str, Any]:
    try:
        array = _node(request, request["path"], ".zarray")
        values = _values(request, array)
        groups = {path: _node(request, path, ".zgroup").get("attributes", {}) for path in request["groups"]}
    except InvalidError as error:
        return {"invalid": str(error)}
    return {
        "dtype": protocol.dtype_name(values.dtype, request),
        "shape": values.shape,
        "attributes": array.get("attributes", {}),
        "groups": groups,
        "reads": [
            protocol.block(values[(*protocol.slices(where), ...)], request) for where in request["selections"]
        ],
    }


def main() -> None:
    # It would not look at consolidated metadata, so it could not tell whether that is right.
    lacks = [{"store": ["icechunk"]}, {"node": ["consolidated"]}, {"read_api": ["xarray"]}]
    protocol.serve({"versions": {"referee": "1"}, "lacks": {"read": lacks}}, None, read)


if __name__ == "__main__":
    main()
