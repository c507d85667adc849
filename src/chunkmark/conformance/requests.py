"""What a writer and a reader are asked to do for a case, and what the reader must then answer."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from chunkmark.conformance import metadata, values
from chunkmark.model.conformance.axes import PARALLEL_WRITES, XARRAY_WRITES
from chunkmark.model.conformance.case import Case

Slices = list[tuple[int, int, int]]  # start, stop and step in each dimension

_SECOND_WRITE = 7  # added to the elements' numbers, so that a lost overwrite shows
_MISSING = -9999
_CF_ENCODINGS = {
    "none": {},
    "time": {"units": "hours since 2000-01-01", "dtype": "int64"},
    "masked": {"_FillValue": _MISSING},
    "scaled": {
        "_FillValue": _MISSING,
        "dtype": "int16",
        "scale_factor": 1 / values.SCALE,
        "add_offset": float(values.OFFSET),
    },
}


def indices(selection: Sequence[Sequence[int]]) -> Iterator[tuple[int, ...]]:
    return product(*(range(*part) for part in selection))


def extent(selection: Sequence[Sequence[int]]) -> list[int]:
    return [len(range(*part)) for part in selection]


def _sides(case: Case) -> list[tuple[int, int]]:
    return list(zip(metadata.shape(case), metadata.GRIDS[case.dims].chunk, strict=True))


def _written(case: Case) -> list[Slices]:
    sides = _sides(case)
    whole = [(0, length, 1) for length in metadata.first_shape(case)]
    if case.resize == "append" or case.write_api in ("xarray_append", "xarray_region"):
        length, chunk = sides[0]
        cut = length - chunk - 1  # within a chunk, which both blocks then have a part of
        return [[(0, cut, 1), *whole[1:]], [(cut, length, 1), *whole[1:]]]
    return {
        "whole": [whole],
        # Two blocks that cut through chunks and overlap, and that leave the last chunks missing.
        "partial": [
            [(1, min(length, chunk + 1), 1) for length, chunk in sides],
            [(chunk // 2, min(length, chunk + chunk // 2), 1) for length, chunk in sides],
        ],
        # A chunk's worth that ends in the far corner, as when appending.
        "edge": [[(length - chunk, length, 1) for length, chunk in sides]],
        "none": [],
    }[case.write]


def selections(case: Case) -> list[Slices]:
    """What a reader must read.

    The whole array always comes last, so that no fault of the writer is missed.
    """
    sides = _sides(case)
    parts = {
        "whole": [],
        "partial": [[(chunk // 2, max(length - 1, chunk), 1) for length, chunk in sides]],
        "strided": [[(1, length, 3 - axis % 2) for axis, (length, _) in enumerate(sides)]],
    }
    return [*parts[case.read], [(0, length, 1) for length, _ in sides]]


def _writes(case: Case) -> Iterator[tuple[Slices, dict[tuple[int, ...], Any]]]:
    shape = metadata.shape(case)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(case.dims)]
    for turn, selection in enumerate(_written(case)):
        numbers = {at: sum(map(int.__mul__, at, strides)) for at in indices(selection)}
        yield selection, {at: values.element(case, n + turn * _SECOND_WRITE) for at, n in numbers.items()}


def _resizes(case: Case) -> list[list[int]]:
    """The shapes that the array is resized to, in turn, after it is written.

    `regrow` shrinks it to a chunk's edge, because zarr documents that it keeps the rest of a cut chunk.
    """
    shape = metadata.shape(case)
    if case.resize == "regrow":
        return [[metadata.GRIDS[case.dims].chunk[0], *shape[1:]], shape]
    return [shape] if case.resize in ("grow", "shrink") else []


def _added_fields(case: Case) -> dict[str, Any]:
    """The fields of a write request that only some cases have."""
    fields: dict[str, Any] = {"resizes": resizes} if (resizes := _resizes(case)) else {}
    if case.write_api in XARRAY_WRITES:
        fields |= {"dimension_names": metadata.dimension_names(case), "encoding": _CF_ENCODINGS[case.cf]}
    if case.write_api in PARALLEL_WRITES:
        grid = metadata.GRIDS[case.dims]
        misaligned = tuple(2 * side // 3 + 1 for side in grid.chunk)
        fields["blocks"] = {"aligned": grid.chunk, "inner": grid.inner, "misaligned": misaligned}[case.blocks]
    return fields


@cache
def write(case: Case) -> dict[str, Any]:
    fill = values.fill(case)
    return {
        "op": "write",
        "case": case.described(),
        "path": metadata.path(case),
        "groups": metadata.groups(case),
        "attributes": metadata.attributes(case),
        "metadata": metadata.document(case),
        "fill": None if fill is None else values.packed(case.dtype, [fill]),
        "writes": [
            {"selection": where, "shape": extent(where), "data": values.packed(case.dtype, [*block.values()])}
            for where, block in _writes(case)
        ],
        **_added_fields(case),
    }


def read(case: Case) -> dict[str, Any]:
    return {
        "op": "read",
        "case": case.described(),
        "path": metadata.path(case),
        "groups": list(metadata.groups(case)),
        "selections": selections(case),
    }


@cache
def expected(case: Case) -> dict[str, Any]:
    stored = {at: values.after_loss(case, value) for _, block in _writes(case) for at, value in block.items()}
    for shape in _resizes(case):
        stored = {at: value for at, value in stored.items() if at[0] < shape[0]}
    fill, unit = values.fill(case), values.TIME_UNITS.get(case.dtype)
    blocks = [(extent(where), [stored.get(at, fill) for at in indices(where)]) for where in selections(case)]
    return {
        "dtype": "string" if case.dtype in values.TEXTS else f"{case.dtype}[{unit}]" if unit else case.dtype,
        "shape": metadata.shape(case),
        "attributes": metadata.attributes(case),
        "groups": metadata.groups(case),
        "reads": [{"shape": shape, "data": values.packed(case.dtype, block)} for shape, block in blocks],
        **({"dimension_names": metadata.dimension_names(case)} if case.read_api == "xarray" else {}),
    }
