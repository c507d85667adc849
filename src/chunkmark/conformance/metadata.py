"""The array of a case: its shape, groups and attributes, and its metadata as the specifications spell it."""

from typing import Any, NamedTuple

from chunkmark.conformance import values
from chunkmark.model.conformance.axes import FLOATS, XARRAY_WRITES
from chunkmark.model.conformance.case import Case


class Grid(NamedTuple):
    chunk: tuple[int, ...]  # one stored object, which may be a shard
    counts: tuple[int, ...]
    inner: tuple[int, ...]  # a chunk within a shard
    innermost: tuple[int, ...]  # a chunk within `inner`, where that is a shard itself


# No chunk is square, so that swapped axes show. Most exceed 128 bytes, below which Blosc only copies.
GRIDS = (
    Grid((), (), (), ()),
    Grid((132,), (11,), (44,), (22,)),
    Grid((10, 14), (3, 2), (5, 7), (1, 7)),
    Grid((4, 6, 7), (3, 2, 2), (2, 3, 7), (1, 3, 7)),
    Grid((2, 4, 3, 6), (3, 1, 1, 2), (2, 2, 3, 3), (1, 2, 3, 3)),
    Grid((2, 3, 2, 4, 3), (3, 1, 1, 2, 1), (1, 3, 2, 2, 3), (1, 3, 1, 2, 3)),
)

_ATTRIBUTES = {
    "title": 'm\xb2 \u65e5\u672c \U0001f600 "quoted"\n',
    "count": -(2**53) + 1,
    "scale": 0.1,
    "nested": {"flags": [True, False, None], "empty": {}},
}
_GROUPED = ("group", "consolidated")
_TYPE_LETTERS = {"bool": "b", "raw": "V", "datetime64": "M", "timedelta64": "m"}


def shape(case: Case) -> list[int]:
    grid = GRIDS[case.dims]
    lengths = [
        chunk * count - (chunk // 2 if case.shape == "ragged" and count > 1 else 0)
        for chunk, count in zip(grid.chunk, grid.counts, strict=True)
    ]
    return [0, *lengths[1:]] if case.shape == "empty" else lengths


def first_shape(case: Case) -> list[int]:
    """The shape that the array is created with.

    A resize changes the first dimension, to or from mid-chunk.
    """
    lengths = shape(case)
    if direction := {"grow": -1, "append": -1, "shrink": 1}.get(case.resize):
        lengths[0] += direction * (GRIDS[case.dims].chunk[0] + 1)
    return lengths


def dimension_names(case: Case) -> list[str]:
    return ["time", "y", "x", "level", "member"][: case.dims]


def path(case: Case) -> str:
    if case.write_api in XARRAY_WRITES:
        return "data"
    return "outer/inner/data" if case.node in _GROUPED else ""


def groups(case: Case) -> dict[str, dict[str, Any]]:
    """Each group's path and attributes, parents first."""
    return {"": _ATTRIBUTES, "outer": {}, "outer/inner": {"depth": 2}} if case.node in _GROUPED else {}


def attributes(case: Case) -> dict[str, Any]:
    return {} if case.node == "bare" else _ATTRIBUTES | {"role": "array"}


def document(case: Case) -> dict[str, Any]:
    """The content of the array's `.zarray` or `zarr.json`, without attributes."""
    common = {
        "zarr_format": case.format,
        "shape": first_shape(case),
        "fill_value": values.fill_as_json(case),
    }
    return common | (_format_2(case) if case.format == 2 else _format_3(case))


def _format_2(case: Case) -> dict[str, Any]:
    compressors = {
        "gzip": {"id": "gzip", "level": 5},
        "zstd": {"id": "zstd", "level": 3},
        "blosc": {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1, "blocksize": 0},
    }
    variable = {"string": {"id": "vlen-utf8"}, "bytes": {"id": "vlen-bytes"}}
    first = variable.get(case.dtype) or _filter(case, case.endian)
    fields = [[name, _typestr(dtype, case.endian)] for name, dtype in values.FIELDS.items()]
    return {
        "chunks": list(GRIDS[case.dims].chunk),
        "dtype": fields if case.dtype == "struct" else _typestr(case.dtype, case.endian),
        "compressor": compressors.get(case.codec),
        "filters": [first] if first else None,
        "order": case.order,
        "dimension_separator": "." if case.keys == "usual" else "/",
    }


def _filter(case: Case, endian: str) -> dict[str, Any] | None:
    """The filter as numcodecs configures it."""
    if case.filter == "none":
        return None
    stored = case.dtype
    if case.filter.endswith("_narrow"):
        stored = "int32" if case.dtype == "int64" else "int16"
    types = {"dtype": _typestr(case.dtype, endian), "astype": _typestr(stored, endian)}
    filters: dict[str, dict[str, Any]] = {
        "delta": {"id": "delta", **types},
        "scale": {"id": "fixedscaleoffset", "scale": values.SCALE, "offset": values.OFFSET, **types},
        "bitround": {"id": "bitround", "keepbits": values.KEPT_BITS},
        "shuffle": {"id": "shuffle", "elementsize": values.size(case.dtype)},
    }
    return filters[case.filter.removesuffix("_narrow")]


def _typestr(dtype: str, endian: str) -> str:
    size = values.size(dtype)
    if dtype in ("string", "bytes"):
        return "|O"
    order = "|" if size == 1 or dtype == "raw" else "<" if endian == "little" else ">"
    if dtype == "utf32":
        return f"{order}U{values.UTF32_LENGTH}"
    unit = f"[{values.TIME_UNITS[dtype]}]" if dtype in values.TIME_UNITS else ""
    return f"{order}{_TYPE_LETTERS.get(dtype, dtype[0])}{size}{unit}"


def _named(name: str, **configuration: Any) -> dict[str, Any]:
    return {"name": name, "configuration": configuration}


def _format_3(case: Case) -> dict[str, Any]:
    grid, codecs = GRIDS[case.dims], _codecs(case)
    if case.sharding == "nested":
        codecs = _sharded(_sharded(codecs, grid.innermost, "end"), grid.inner, "end")
    elif case.sharding != "none":
        codecs = _sharded(codecs, grid.inner, case.sharding)
    encoding = "v2" if case.keys.startswith("v2") else "default"
    return {
        "node_type": "array",
        "data_type": _data_type(case.dtype),
        "chunk_grid": _named("regular", chunk_shape=list(grid.chunk)),
        "chunk_key_encoding": _named(encoding, separator="/" if case.keys in ("usual", "v2slash") else "."),
        "codecs": codecs,
    }


def _sharded(codecs: list[dict[str, Any]], chunk: tuple[int, ...], location: str) -> list[dict[str, Any]]:
    index = {"index_codecs": [_named("bytes", endian="little"), {"name": "crc32c"}]}
    inner = {"chunk_shape": list(chunk), "codecs": codecs}
    return [_named("sharding_indexed", **inner, **index, index_location=location)]


def _data_type(dtype: str) -> str | dict[str, Any]:
    if dtype == "struct":
        return _named(
            "struct", fields=[{"name": name, "data_type": one} for name, one in values.FIELDS.items()]
        )
    if dtype in values.TIME_UNITS:
        return _named(f"numpy.{dtype}", unit=values.TIME_UNITS[dtype], scale_factor=1)
    if dtype == "utf32":
        return _named("fixed_length_utf32", length_bytes=values.size(dtype))
    return f"r{8 * values.size(dtype)}" if dtype == "raw" else dtype


def _codecs(case: Case) -> list[dict[str, Any]]:
    axes = list(range(case.dims))
    # Unlike a reversal, a rotation is not its own inverse.
    orders = {"F": axes[::-1], "rotated": axes[1:] + axes[:1]}
    blosc = {"cname": "lz4", "clevel": 5, "typesize": values.size(case.dtype), "blocksize": 0}
    last = {
        "gzip": _named("gzip", level=5),
        "zstd": _named("zstd", level=3, checksum=False),
        "blosc": _named("blosc", **blosc, shuffle="bitshuffle" if case.dtype in FLOATS else "shuffle"),
        "crc32c": {"name": "crc32c"},
    }
    variable = {"string": _named("vlen-utf8"), "bytes": _named("vlen-bytes")}
    middle = [variable.get(case.dtype) or _named("bytes", endian=case.endian)]
    if settings := _filter(case, "little"):  # a filter sees numbers here, which have no byte order yet
        codec = _named(f"numcodecs.{settings.pop('id')}", **settings)
        middle = [*middle, codec] if case.filter == "shuffle" else [codec, *middle]
    return [
        *([_named("transpose", order=orders[case.order])] if case.order in orders else []),
        *middle,
        *([last[case.codec]] if case.codec in last else []),
    ]
