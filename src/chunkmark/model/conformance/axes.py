"""The ways in which cases differ, and which of them go together.

Ids are made of these words and are recorded, so a word never changes its meaning. An axis's first value is
left out of ids, which lets a new axis leave the old ids as they are.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

Value = int | str


class Choice(NamedTuple):
    word: str  # in an id
    rank: int  # a case's priority is the highest rank among its choices
    added: bool = False  # after the protocol was released, so an adapter has to say that it knows it


def _axis(pattern: str, *ranks: Collection[Value]) -> dict[Value, Choice]:
    """An axis's choices. `ranks` lists the values of P0, then those of P1, and so on."""
    return {v: Choice(pattern.format(v).lower(), rank) for rank, values in enumerate(ranks) for v in values}


def _added(pattern: str, rank: int, *values: Value) -> dict[Value, Choice]:
    return {value: Choice(pattern.format(value), rank, added=True) for value in values}


AXES = {
    "format": _axis("v{}", [3, 2]),
    "dtype": _axis(
        "{}",
        ["float32", "float64", "int32", "uint8", "bool"],
        ["int8", "int16", "int64", "uint16", "uint32", "uint64"],
        ["float16", "complex64", "complex128"],
        ["string", "utf32", "datetime64", "timedelta64"],
        ["raw"],
    )
    | _added("{}", 3, "struct", "bytes"),
    "dims": _axis("{}d", [2, 1, 3], [0, 4, 5]),
    "shape": _axis("{}", ["even", "ragged"], [], ["empty"]),
    "endian": _axis("{}", ["little"], [], ["big"]),
    "values": _axis("{}", ["plain"], ["extreme"]),
    "fill": _axis("fill_{}", ["zero", "value", "nan"], ["inf", "neginf"], ["null"]),
    "codec": _axis("{}", ["uncompressed", "gzip", "zstd", "blosc"], ["crc32c"]),
    "order": _axis("order_{}", ["C", "F"], [], ["rotated"]),
    "keys": _axis("keys_{}", ["usual"], ["other"], [], ["v2dot", "v2slash"]),
    "sharding": _axis("shard_{}", ["none"], ["end"], ["start"]) | _added("shard_{}", 2, "nested"),
    "node": _axis("{}", ["bare"], ["attrs", "group"]) | _added("{}", 2, "consolidated"),
    "input": _axis("input_{}", ["C"], ["F", "strided"]),
    "write": _axis("write_{}", ["whole", "partial", "edge"], ["none"]),
    "read": _axis("read_{}", ["whole", "partial"], ["strided"]),
    "store": _axis("{}", ["local"], [], ["s3"], [], ["s3_nolist"])
    | _added("{}", 3, "zip", "icechunk", "http")
    | _added("{}", 4, "gcs", "azure"),
    "filter": _axis("filter_{}", ["none"])
    | _added("{}", 3, "delta", "delta_narrow", "scale", "scale_narrow", "bitround", "shuffle"),
    "resize": _axis("resize_{}", ["none"]) | _added("{}", 2, "grow", "shrink", "regrow", "append"),
    "write_api": _axis("by_{}", ["direct"])
    | _added("by_{}", 3, "xarray", "xarray_region", "xarray_append", "xarray_dask", "dask", "dask_into"),
    "blocks": _axis("blocks_{}", ["aligned"]) | _added("blocks_{}", 3, "inner", "misaligned"),
    "cf": _axis("cf_{}", ["none"]) | _added("cf_{}", 3, "time", "masked", "scaled"),
    "read_api": _axis("to_{}", ["direct"]) | _added("to_{}", 3, "xarray", "dask"),
}
ADDED_AXES = ("filter", "resize", "write_api", "blocks", "cf", "read_api")
ALWAYS_NAMED = ("format", "dtype", "dims")
PRIORITIES = ("P0", "P1", "P2", "P3", "P4")

FLOATS = ("float16", "float32", "float64", "complex64", "complex128")
WITHOUT_BYTE_ORDER = ("bool", "int8", "uint8", "string", "raw", "bytes")
XARRAY_WRITES = ("xarray", "xarray_region", "xarray_append", "xarray_dask")
PARALLEL_WRITES = ("dask", "dask_into", "xarray_dask")

_WHOLE: dict[str, Collection[Value]] = {"input": ["C"], "write": ["whole", "none"], "read": ["whole"]}
_NUMBERS = ["float32", "float64", "int32", "int16", "int64"]
# Only these values pass through a filter unchanged, or changed in a way that a formula gives exactly.
_FILTERED: dict[str, Collection[Value]] = {
    "values": ["plain"],
    "fill": ["zero", "value"],
    "dims": range(1, 6),
}
# xarray and Dask are given a whole array and its chunks, shards and compressor. They choose the rest.
_THROUGH_A_LIBRARY: dict[str, Collection[Value]] = {
    "dims": range(1, 6),
    "shape": ["even", "ragged"],
    "endian": ["little"],
    "values": ["plain"],
    "fill": ["zero"],
    "order": ["C"],
    "keys": ["usual"],
    "sharding": ["none", "end"],
    "node": ["bare"],
    "write": ["whole"],
    "store": ["local", "icechunk", "http", "gcs", "azure"],
    "filter": ["none"],
    "resize": ["none"],
    "dtype": [*_NUMBERS, "uint8", "datetime64"],
}
_CF: dict[str, Collection[Value]] = {"write_api": XARRAY_WRITES, "read_api": ["xarray"]}
# The values that a choice requires on other axes. Any other case is invalid, or would repeat another case.
_NEEDS: dict[tuple[str, Value], Mapping[str, Collection[Value]]] = {
    ("format", 2): {
        "codec": ["uncompressed", "gzip", "zstd", "blosc"],
        "order": ["C", "F"],
        "keys": ["usual", "other"],
        "sharding": ["none"],
    },
    ("dtype", "bool"): {"values": ["plain"]},
    ("dims", 0): {"shape": ["even"], **_WHOLE},
    ("shape", "empty"): {**_WHOLE, "write": ["whole"]},
    ("endian", "big"): {"dtype": [name for name in AXES["dtype"] if name not in WITHOUT_BYTE_ORDER]},
    **{("fill", name): {"dtype": FLOATS} for name in ("nan", "inf", "neginf")},
    ("fill", "null"): {"format": [2], "write": ["whole"]},  # what is not written would be undefined
    ("order", "F"): {"dims": range(2, 6)},
    ("order", "rotated"): {"dims": range(3, 6)},
    ("input", "F"): {"dims": range(2, 6)},
    ("write", "none"): {"input": ["C"]},
    ("dtype", "bytes"): {"fill": ["zero"], "write": ["whole"]},  # format 2 cannot spell their fill value
    ("sharding", "nested"): {"dims": range(1, 6)},
    ("store", "icechunk"): {"format": [3], "keys": ["usual"], "node": ["bare", "attrs", "group"]},
    ("filter", "delta"): {**_FILTERED, "dtype": _NUMBERS},
    ("filter", "shuffle"): {**_FILTERED, "dtype": _NUMBERS},
    ("filter", "delta_narrow"): {**_FILTERED, "dtype": ["int32", "int64"]},
    **{
        ("filter", name): {**_FILTERED, "dtype": ["float32", "float64"]}
        for name in ("scale", "scale_narrow", "bitround")
    },
    **{
        ("resize", name): {
            "dims": range(1, 6),
            "shape": ["even", "ragged"],
            "fill": [fill for fill in AXES["fill"] if fill != "null"],
            "write": ["whole"],
        }
        for name in ("grow", "shrink", "regrow", "append")
    },
    **{("write_api", name): _THROUGH_A_LIBRARY for name in (*XARRAY_WRITES, *PARALLEL_WRITES)},
    ("blocks", "inner"): {"write_api": PARALLEL_WRITES, "sharding": ["end"]},
    ("blocks", "misaligned"): {"write_api": ["dask", "dask_into"]},  # xarray is documented to refuse them
    ("cf", "time"): {**_CF, "dtype": ["datetime64"]},
    ("cf", "masked"): {**_CF, "dtype": ["float32", "float64"]},
    ("cf", "scaled"): {**_CF, "dtype": ["float64"]},
    ("read_api", "xarray"): {"write_api": XARRAY_WRITES},  # it needs the names of the dimensions
    ("read_api", "dask"): {"dims": range(1, 6), "dtype": [*_NUMBERS, "uint8"]},
}


def default(axis: str) -> Value:
    return next(iter(AXES[axis]))


def conflict(chosen: Mapping[str, Value]) -> str | None:
    """Name two of these choices that do not go together, if there are any. Not every axis need be chosen."""
    for axis, value in chosen.items():
        for other, allowed in _NEEDS.get((axis, value), {}).items():
            if other in chosen and chosen[other] not in allowed:
                return f"{AXES[axis][value].word} does not go with {AXES[other][chosen[other]].word}"
    is_plain_time = chosen.get("dtype") == "datetime64" and chosen.get("cf", "time") != "time"
    if is_plain_time and chosen.get("write_api") in XARRAY_WRITES:
        return "xarray stores datetime64 only as cf_time"
    return None
