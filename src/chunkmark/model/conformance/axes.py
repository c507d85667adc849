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


def _axis(pattern: str, *ranks: Collection[Value]) -> dict[Value, Choice]:
    """An axis's choices. `ranks` lists the values of P0, then those of P1, and so on."""
    return {v: Choice(pattern.format(v).lower(), rank) for rank, values in enumerate(ranks) for v in values}


AXES = {
    "format": _axis("v{}", [3, 2]),
    "dtype": _axis(
        "{}",
        ["float32", "float64", "int32", "uint8", "bool"],
        ["int8", "int16", "int64", "uint16", "uint32", "uint64"],
        ["float16", "complex64", "complex128"],
        ["string", "utf32", "datetime64", "timedelta64"],
        ["raw"],
    ),
    "dims": _axis("{}d", [2, 1, 3], [0, 4, 5]),
    "shape": _axis("{}", ["even", "ragged"], [], ["empty"]),
    "endian": _axis("{}", ["little"], [], ["big"]),
    "values": _axis("{}", ["plain"], ["extreme"]),
    "fill": _axis("fill_{}", ["zero", "value", "nan"], ["inf", "neginf"], ["null"]),
    "codec": _axis("{}", ["uncompressed", "gzip", "zstd", "blosc"], ["crc32c"]),
    "order": _axis("order_{}", ["C", "F"], [], ["rotated"]),
    "keys": _axis("keys_{}", ["usual"], ["other"], [], ["v2dot", "v2slash"]),
    "sharding": _axis("shard_{}", ["none"], ["end"], ["start"]),
    "node": _axis("{}", ["bare"], ["attrs", "group"]),
    "input": _axis("input_{}", ["C"], ["F", "strided"]),
    "write": _axis("write_{}", ["whole", "partial", "edge"], ["none"]),
    "read": _axis("read_{}", ["whole", "partial"], ["strided"]),
    "store": _axis("{}", ["local"], [], ["s3"], [], ["s3_nolist"]),
}
ALWAYS_NAMED = ("format", "dtype", "dims")
PRIORITIES = ("P0", "P1", "P2", "P3", "P4")

FLOATS = ("float16", "float32", "float64", "complex64", "complex128")
WITHOUT_BYTE_ORDER = ("bool", "int8", "uint8", "string", "raw")

_WHOLE: dict[str, Collection[Value]] = {"input": ["C"], "write": ["whole", "none"], "read": ["whole"]}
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
}


def default(axis: str) -> Value:
    return next(iter(AXES[axis]))


def conflict(chosen: Mapping[str, Value]) -> str | None:
    """Name two of these choices that do not go together, if there are any. Not every axis need be chosen."""
    for axis, value in chosen.items():
        for other, allowed in _NEEDS.get((axis, value), {}).items():
            if other in chosen and chosen[other] not in allowed:
                return f"{AXES[axis][value].word} does not go with {AXES[other][chosen[other]].word}"
    return None
