"""A writer that chooses at random wherever the specifications allow a choice. It uses no Zarr library.

docs/conformance.md lists those choices, each with the passage that allows it.
"""

import gzip
import json
import math
import struct
import sys
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import google_crc32c
import numcodecs
import numpy as np

from chunkmark_guest import stores

from . import protocol
from .protocol import Request

_ABSENT = 2**64 - 1
_LACKS = [
    protocol.lacking("resize", "resizing, since it writes each store once"),
    protocol.lacking("write_api", "xarray and Dask"),
    {"store": ["icechunk"], "why": "Icechunk"},
]


class Chaos:
    def __init__(self, request: Request, rng: Random) -> None:
        self._request, self._rng = request, rng
        self._metadata = request["metadata"]
        self._format = request["case"]["format"]

    def _maybe(self) -> bool:
        return self._rng.random() < 0.5

    def objects(self) -> Iterator[tuple[str, bytes]]:
        request = self._request
        documents: dict[str, bytes] = {}
        for path, attributes in request["groups"].items():
            group = {"zarr_format": self._format} | ({"node_type": "group"} if self._format == 3 else {})
            documents.update(self._node(path, ".zgroup", group, attributes))
        documents.update(self._node(request["path"], ".zarray", self._respelled(), request["attributes"]))
        if request["case"]["node"] == "consolidated":
            documents |= _consolidated(documents)
        yield from documents.items()
        for key, content in self._chunks():
            yield f"{request['path']}/{key}".lstrip("/"), content

    def _node(self, path: str, name: str, document: Any, attributes: Any) -> Iterator[tuple[str, bytes]]:
        stated = bool(attributes) or self._maybe()
        documents = {name: document} | ({".zattrs": attributes} if stated else {})
        if self._format == 3:
            documents = {"zarr.json": document | ({"attributes": attributes} if stated else {})}
        for key, value in documents.items():
            indent, escaped = self._rng.choice([None, 1, "\t"]), self._maybe()
            text = json.dumps(self._shuffled(value), indent=indent, ensure_ascii=escaped)
            yield f"{path}/{key}".lstrip("/"), text.encode()

    def _shuffled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._shuffled(value[key]) for key in self._rng.sample(list(value), len(value))}
        return list(map(self._shuffled, value)) if isinstance(value, list) else value

    def _respelled(self) -> Any:
        """The array's metadata, with optional fields randomly left out or spelled out."""
        document = json.loads(json.dumps(self._metadata))
        if self._format == 2:
            if document["dimension_separator"] == "." and self._maybe():
                del document["dimension_separator"]
            return document
        keys, codecs = document["chunk_key_encoding"], document["codecs"]
        if keys["configuration"]["separator"] == {"default": "/", "v2": "."}[keys["name"]]:
            spellings = [keys, keys | {"configuration": {}}, {"name": keys["name"]}]
            document["chunk_key_encoding"] = self._rng.choice(spellings)
        if codecs[0]["name"] == "sharding_indexed":
            sharding = codecs[0]["configuration"]
            codecs = sharding["codecs"]
            if sharding["index_location"] == "end" and self._maybe():
                del sharding["index_location"]
        dtype = protocol.dtype_of(self._request)
        for codec in codecs:
            if codec["name"] == "bytes" and dtype.itemsize == 1 and self._maybe():
                del codec["configuration"]
        if dtype.kind == "f" and self._rng.random() < 0.25:
            bits = np.array(protocol.fill_of(self._request), dtype.newbyteorder(">"))
            document["fill_value"] = f"0x{bits.tobytes().hex()}"
        if self._maybe():
            document["storage_transformers"] = []
        if self._maybe():
            document["dimension_names"] = [None] * len(document["shape"])
        return document

    def _chunks(self) -> Iterator[tuple[str, bytes]]:
        metadata, dtype = self._metadata, protocol.dtype_of(self._request)
        chunk = (
            metadata["chunks"]
            if self._format == 2
            else metadata["chunk_grid"]["configuration"]["chunk_shape"]
        )
        counts = [math.ceil(length / side) for length, side in zip(metadata["shape"], chunk, strict=True)]
        values: Any = np.zeros([count * side for count, side in zip(counts, chunk, strict=True)], dtype)
        if (fill := protocol.fill_of(self._request)) is not None:
            values[...] = fill
        elif dtype.kind == "O":
            values[...] = ""
        written: Any = np.zeros(values.shape, bool)
        for where, block in protocol.writes(self._request):
            values[(*where, ...)], written[(*where, ...)] = block, True
        if self._format == 2 and values.size and self._maybe():  # what overhangs the edge is undefined
            inside: Any = np.zeros(values.shape, bool)
            inside[(*map(slice, metadata["shape"]), ...)] = True
            values[~inside] = values.flat[self._rng.randrange(values.size)]
        for at, part, used in self._pieces(values, written, chunk):
            content = (
                self._format_2(part) if self._format == 2 else self._coded(part, used, metadata["codecs"])
            )
            yield self._key(at), content

    def _pieces(self, values: Any, written: Any, chunk: list[int]) -> Iterator[tuple[Any, Any, Any]]:
        """The chunks that were written, and now and then one that holds only the fill value."""
        for at in np.ndindex(*(length // side for length, side in zip(values.shape, chunk, strict=True))):
            where = (*(slice(i * side, (i + 1) * side) for i, side in zip(at, chunk, strict=True)), ...)
            if written[where].any() or self._rng.random() < 0.2:
                yield at, values[where], written[where]

    def _key(self, at: tuple[int, ...]) -> str:
        if self._format == 2:
            return str(self._metadata["dimension_separator"].join(map(str, at)) or "0")
        keys = self._metadata["chunk_key_encoding"]
        parts = [*(["c"] if keys["name"] == "default" else []), *map(str, at)]
        return str(keys["configuration"]["separator"].join(parts) or "0")

    def _format_2(self, values: Any) -> bytes:
        dtype = self._metadata["dtype"]
        flat = values.ravel(self._metadata["order"]).astype(
            dtype if isinstance(dtype, str) else [*map(tuple, dtype)]
        )
        content = _texts(flat) if flat.dtype.kind == "O" else flat.tobytes()
        if protocol.choice(self._request, "filter"):
            content = _filtered(flat, self._metadata["filters"][0]).tobytes()
        settings = dict(self._metadata["compressor"] or {"id": "none"})
        return _compressed(content, settings.pop("id"), settings | {"typesize": flat.itemsize})

    def _coded(self, values: Any, written: Any, codecs: list[dict[str, Any]]) -> bytes:
        for codec in codecs:
            name, settings = codec["name"], codec.get("configuration", {})
            if name == "transpose":
                values = values.transpose(settings["order"])
            elif name == "bytes":
                values = values.astype(values.dtype.newbyteorder(settings["endian"])).tobytes()
            elif name in ("vlen-utf8", "vlen-bytes"):
                values = _texts(values.ravel())
            elif name == "numcodecs.shuffle":
                values = _filtered(np.frombuffer(values, "u1"), {"id": "shuffle", **settings}).tobytes()
            elif name.startswith("numcodecs."):
                settings = {"id": name.removeprefix("numcodecs."), **settings}
                values = _filtered(values.ravel(), settings).reshape(values.shape)
            elif name == "sharding_indexed":
                values = self._shard(values, written, settings)
            else:
                values = _compressed(values, name, settings)
        return bytes(values)

    def _shard(self, values: Any, written: Any, settings: dict[str, Any]) -> bytes:
        counts = [length // side for length, side in zip(values.shape, settings["chunk_shape"], strict=True)]
        index = np.full([*counts, 2], _ABSENT, np.uint64)
        at_start = settings["index_location"] == "start"
        offset = len(self._coded(index, None, settings["index_codecs"])) if at_start else 0
        pieces, body = list(self._pieces(values, written, settings["chunk_shape"])), b""
        for at, part, used in self._rng.sample(pieces, len(pieces)):
            content = self._coded(part, used, settings["codecs"])
            body += self._rng.randbytes(self._rng.choice([0, 1, 7, 64]))
            index[at] = offset + len(body), len(content)
            body += content
        coded = self._coded(index, None, settings["index_codecs"])
        return coded + body if at_start else body + coded


def _consolidated(documents: dict[str, bytes]) -> dict[str, bytes]:
    """The one document that holds a copy of all the others."""
    parsed = {key: json.loads(content) for key, content in documents.items()}
    if "zarr.json" not in parsed:
        return {".zmetadata": json.dumps({"zarr_consolidated_format": 1, "metadata": parsed}).encode()}
    root = parsed.pop("zarr.json")
    nodes = {key.removesuffix("/zarr.json"): document for key, document in parsed.items()}
    root["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": nodes}
    return {"zarr.json": json.dumps(root).encode()}


def _filtered(flat: Any, settings: dict[str, Any]) -> Any:
    """Apply a filter. numcodecs defines them all, but its bit rounding takes only the native byte order."""
    codec = numcodecs.get_codec(settings)
    if settings["id"] == "bitround":
        return codec.decode(codec.encode(flat.astype(flat.dtype.newbyteorder("=")))).astype(flat.dtype)
    return np.asarray(codec.encode(flat))


def _texts(values: Any) -> bytes:
    encoded = [one if isinstance(one, bytes) else one.encode() for one in values]
    return struct.pack("<I", len(encoded)) + b"".join(struct.pack("<I", len(one)) + one for one in encoded)


def _compressed(content: bytes, name: str, settings: dict[str, Any]) -> bytes:
    if name == "gzip":
        return gzip.compress(content, settings["level"], mtime=0)
    if name == "zstd":
        return bytes(numcodecs.Zstd(settings["level"]).encode(content))
    if name == "blosc":
        shuffle = {"shuffle": 1, "bitshuffle": 2}.get(settings["shuffle"], settings["shuffle"])
        return bytes(numcodecs.Blosc(**settings | {"shuffle": shuffle}).encode(content))
    return content + struct.pack("<I", google_crc32c.value(content)) if name == "crc32c" else content


def write(seed: str, request: Request) -> None:
    address = request["store"]
    location = stores.at(address, s3=stores.Obstore, gs=stores.Gcsfs, az=stores.Adlfs)
    bucket = location.client() if isinstance(location, stores.Obstore) else None
    if isinstance(location, stores.Cloud):
        bucket = location
    objects = Chaos(request, Random(f"{seed} {request['case']['id']}")).objects()
    if request["case"]["store"] == "zip":
        with zipfile.ZipFile(address, "w") as archive:
            for key, content in objects:
                archive.writestr(key, content)
        return
    for key, content in objects:
        if bucket:
            bucket.put(key, content)
        else:
            Path(address, key).parent.mkdir(parents=True, exist_ok=True)
            Path(address, key).write_bytes(content)


def main(seed: str) -> None:
    versions = {"chaos": f"seed {seed}", **protocol.versions("numcodecs", "numpy")}
    protocol.serve({"versions": versions, "lacks": {"write": _LACKS}}, partial(write, seed))


if __name__ == "__main__":
    main(sys.argv[1])
