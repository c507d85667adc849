"""A whole adapter, around a toy implementation that needs only the standard library."""

import json
import sys
from itertools import product
from pathlib import Path

SIZES = {"uint8": 1, "int32": 4}
LACKS = [
    {"format": [2], "why": "format 2"},
    {"codec": ["gzip", "zstd", "blosc", "crc32c"], "why": "compression and checksums"},
    {"dtype": ["bool", "int8", "int16", "int64", "uint16", "uint32", "uint64"]},
    {"dtype": ["float16", "float32", "float64", "complex64", "complex128"]},
    {"dtype": ["string", "utf32", "datetime64", "timedelta64", "raw"]},
    {"endian": ["big"]},
    {"order": ["F", "rotated"]},
    {"keys": ["other", "v2dot", "v2slash"]},
    {"sharding": ["end", "start"]},
    {"node": ["group"]},
    {"store": ["s3", "s3_nolist"]},
]


class Array:
    def __init__(self, store):
        self.folder = Path(store)
        self.metadata = json.loads((self.folder / "zarr.json").read_bytes())
        self.sides = self.metadata["chunk_grid"]["configuration"]["chunk_shape"]
        self.size = SIZES[self.metadata["data_type"]]
        self.chunks = {}

    def places(self, selection):
        """For each element, its chunk and the bytes that it takes there."""
        for index in product(*(range(*part) for part in selection)):
            key, offset, count = "c", 0, 1
            for i, side in zip(index, self.sides, strict=True):
                key, offset, count = f"{key}/{i // side}", offset * side + i % side, count * side
            if key not in self.chunks:
                path, fill = self.folder / key, self.metadata["fill_value"].to_bytes(self.size, "little")
                self.chunks[key] = bytearray(path.read_bytes() if path.exists() else fill * count)
            yield self.chunks[key], slice(offset * self.size, (offset + 1) * self.size)


def write(request):
    store = Path(request["store"])
    store.mkdir()
    (store / "zarr.json").write_text(json.dumps(request["metadata"] | {"attributes": request["attributes"]}))
    array = Array(store)
    for block in request["writes"]:
        data = bytes.fromhex(block["data"])
        for number, (chunk, where) in enumerate(array.places(block["selection"])):
            chunk[where] = data[number * array.size : (number + 1) * array.size]
    for key, chunk in array.chunks.items():
        (store / key).parent.mkdir(parents=True, exist_ok=True)
        (store / key).write_bytes(chunk)
    return {}


def read(request):
    array = Array(request["store"])
    reads = [
        {
            "shape": [len(range(*part)) for part in selection],
            "data": b"".join(chunk[where] for chunk, where in array.places(selection)).hex(),
        }
        for selection in request["selections"]
    ]
    found = {"dtype": array.metadata["data_type"], "shape": array.metadata["shape"], "reads": reads}
    return found | {"attributes": array.metadata.get("attributes", {}), "groups": {}}


def serve(write=write, read=read):
    declaration = {"protocol": 1, "versions": {"minimal": "1.0"}, "lacks": {"write": LACKS, "read": LACKS}}
    print(json.dumps(declaration), flush=True)
    for request in map(json.loads, sys.stdin):
        try:
            answer = (write if request["op"] == "write" else read)(request)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve()
