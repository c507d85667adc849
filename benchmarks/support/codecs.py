"""The compressors, with every setting stated, since defaults move between releases."""

from typing import Any

CODECS: dict[str, dict[str, Any]] = {
    "blosc-lz4": {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1, "blocksize": 0},
    "blosc-zstd": {"id": "blosc", "cname": "zstd", "clevel": 3, "shuffle": 1, "blocksize": 0},
    "blosc-zstd-bitshuffle": {"id": "blosc", "cname": "zstd", "clevel": 5, "shuffle": 2, "blocksize": 0},
    "zstd": {"id": "zstd", "level": 3},
    "gzip": {"id": "gzip", "level": 5},
}
COMMON_CODECS = ("blosc-lz4", "blosc-zstd", "zstd", "gzip")
