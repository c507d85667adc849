"""One spelling for metadata that the specifications let a writer spell in several ways."""

import base64
import math
import re
import struct
from collections.abc import Mapping
from typing import Any

_FLOAT_CODES = {16: ">e", 32: ">f", 64: ">d"}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "default": {"separator": "/"},
    "v2": {"separator": "."},
    "sharding_indexed": {"index_location": "end"},
    "zstd": {"checksum": False},
    "blosc": {"blocksize": 0},
}


def node(document: Mapping[str, Any]) -> dict[str, Any]:
    """The canonical form of a `zarr.json`, or of a `.zarray` or `.zgroup` with its `.zattrs` as
    `attributes`.
    """
    found = {"attributes": {}, **document}
    found.pop("consolidated_metadata", None)  # only a copy of the other documents
    if "shape" in found:
        found |= _format_2(found) if found["zarr_format"] == 2 else _format_3(found)
    return found


def _format_2(array: Mapping[str, Any]) -> dict[str, Any]:
    dtype, fill = array["dtype"], array["fill_value"]
    if isinstance(dtype, str):
        dtype = re.sub(r"^[<>](?=[biu]1$|[SV]\d)", "|", dtype)
        if dtype[1] in "fc" and fill is not None:
            fill = _floats(fill, 8 * int(dtype[2:]))
    codecs = [array["compressor"], *(array.get("filters") or ())]
    compressor, *filters = (codec and _DEFAULTS.get(codec["id"], {}) | codec for codec in codecs)
    spelled = {"dtype": dtype, "fill_value": fill, "compressor": compressor, "filters": filters}
    return spelled | {"dimension_separator": array.get("dimension_separator") or "."}


def _format_3(array: Mapping[str, Any]) -> dict[str, Any]:
    dtype, fill = _extension(array["data_type"]), array["fill_value"]
    name = dtype["name"]
    if match := re.fullmatch(r"(?:float|complex)(16|32|64|128)", name):
        fill = _floats(fill, int(match[1]))
    if (raw := re.fullmatch(r"r\d+", name)) and isinstance(fill, str):
        fill = list(base64.b64decode(fill))
    if name.startswith("numpy.") and fill == "NaT":
        fill = -(2**63)
    ordered = not raw and name not in ("bool", "int8", "uint8")
    return {
        "data_type": dtype,
        "fill_value": fill,
        "chunk_grid": _extension(array["chunk_grid"]),
        "chunk_key_encoding": _extension(array["chunk_key_encoding"]),
        "codecs": [_codec(codec, ordered=ordered) for codec in array["codecs"]],
        "storage_transformers": array.get("storage_transformers") or [],
        "dimension_names": array.get("dimension_names") or [None] * len(array["shape"]),
    }


def _extension(spelled: str | Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"name": spelled} if isinstance(spelled, str) else dict(spelled)
    settings = _DEFAULTS.get(found["name"], {}) | found.get("configuration", {})
    return {"must_understand": True, **found, "configuration": settings}


def _codec(spelled: str | Mapping[str, Any], *, ordered: bool) -> dict[str, Any]:
    codec = _extension(spelled)
    name, settings = codec["name"], codec["configuration"]
    if name == "bytes" and not ordered:
        settings.pop("endian", None)
    if name == "blosc" and settings["shuffle"] == "noshuffle":
        settings.pop("typesize", None)
    if name == "sharding_indexed":
        settings["codecs"] = [_codec(inner, ordered=ordered) for inner in settings["codecs"]]
        settings["index_codecs"] = [_codec(inner, ordered=True) for inner in settings["index_codecs"]]
    return codec


def _floats(fill: Any, bits: int) -> Any:
    """A fill value as the text of the float of this many bits that it stands for. -0.0 differs from 0.0."""
    if isinstance(fill, list):
        return [_floats(part, bits // 2) for part in fill]
    code = _FLOAT_CODES[bits]
    if isinstance(fill, str) and fill.startswith("0x"):
        content = bytes.fromhex(fill[2:])
    else:
        content = struct.pack(code, float(fill))
    number = struct.unpack(code, content)[0]
    return (
        f"0x{content.hex()}"
        if math.isnan(number) and content != struct.pack(code, math.nan)
        else repr(number)
    )
