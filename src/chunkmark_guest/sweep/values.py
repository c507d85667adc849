"""The values that a run writes. They are made in advance, so that making them is never timed.

Each process that runs tasks holds the array's blocks, and a task hands out a view of one. If the array is
larger than `HELD_BYTES`, only that many bytes of blocks are held, and they repeat through the array. No codec
looks beyond one chunk, so the repeats do not help compression. However, the check would miss two repeats of
one block being swapped.
"""

import itertools
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

Shape = tuple[int, ...]
Region = tuple[slice, ...]

HELD_BYTES = 1 << 25
_SLAB = 1 << 20  # values that are made at once

_held: list[Any] = []
_sample: list[IO[bytes]] = []  # in a file, so that it takes no part in peak memory


class WrongValueError(Exception):
    pass


@dataclass(frozen=True)
class BlockGrid:
    """An array's shape cut into blocks. `sampled` says that its values come from the user's array."""

    shape: Shape
    dtype: str
    block: Shape
    sampled: bool = False

    @property
    def grid(self) -> Shape:
        return tuple(-(-size // step) for size, step in zip(self.shape, self.block, strict=True))

    def region(self, index: Sequence[int]) -> Region:
        return tuple(
            slice(at * step, min((at + 1) * step, size))
            for at, step, size in zip(index, self.block, self.shape, strict=True)
        )


def numpy_type(dtype: str) -> Any:
    """zarr's `str` is NumPy's type for strings of any length, which NumPy itself calls `T`."""
    return np.dtype("T" if dtype == "str" else dtype)


def text_bytes(found: Any) -> int:
    """The mean length of strings whose length varies, which NumPy's `itemsize` leaves out. Otherwise 0."""
    return (
        round(sum(len(text.encode()) for text in found.flat) / found.size) if found.dtype.kind == "T" else 0
    )


def save(boxes: Any, file: str) -> None:
    """Write the file that `receive` takes. NumPy can store strings of any length only as pickled objects."""
    kind = boxes.dtype.kind
    np.save(file, boxes.astype(object if kind == "T" else boxes.dtype.newbyteorder("="), order="C"))


def plain_fill(fill: Any) -> float | str:
    """A fill value, given as an array with no axes, in the form in which JSON carries it to a run."""
    if fill.dtype.kind in "Mm":
        return "NaT" if np.isnat(fill) else int(fill.astype("int64"))
    value = fill.item()
    return (
        value.decode("latin-1")
        if isinstance(value, bytes)
        else value.real
        if isinstance(value, complex)
        else value
    )


def touched(region: Region, cell: Sequence[int]) -> Iterator[Shape]:
    """The cells of a grid that a region reaches into."""
    return itertools.product(
        *(range(part.start // step, -(-part.stop // step)) for part, step in zip(region, cell, strict=True))
    )


def receive(sample: bytes) -> None:
    """Keep boxes of real values, stacked along a first axis, in NumPy's file format."""
    _sample[:] = [tempfile.TemporaryFile()]  # noqa: SIM115
    _sample[0].write(sample)


def hold(blocks: BlockGrid) -> None:
    release()
    boxes = None
    if blocks.sampled:
        _sample[0].seek(0)
        boxes = np.load(_sample[0], allow_pickle=True).astype(numpy_type(blocks.dtype), copy=False)
    itemsize = numpy_type(blocks.dtype).itemsize + (0 if boxes is None else text_bytes(boxes))
    count = math.prod(blocks.grid)
    if math.prod(blocks.shape) * itemsize <= HELD_BYTES:
        whole = next(_made(boxes, blocks.shape, blocks.dtype, [(0,) * len(blocks.shape)]))
        _held.extend(whole[blocks.region(index)].copy() for index in np.ndindex(blocks.grid))
        return
    shape = tuple(map(min, blocks.block, blocks.shape))
    held = max(1, HELD_BYTES // (math.prod(shape) * itemsize))
    places = np.transpose(np.unravel_index(np.arange(held) * count // held, blocks.grid))
    origins = list(map(tuple, (places * blocks.block).tolist()))
    _held.extend(_made(boxes, shape, blocks.dtype, origins))


def is_holding() -> bool:
    return bool(_held)


def release() -> None:
    _held.clear()


def block(blocks: BlockGrid, block_id: Shape) -> Any:
    if not _held:
        raise RuntimeError("a Dask worker joined or was replaced, as happens when one dies")
    held = _held[np.ravel_multi_index(block_id, blocks.grid) % len(_held)]
    return held[tuple(slice(part.stop - part.start) for part in blocks.region(block_id))]


def check(found: Any, blocks: BlockGrid, region: Region) -> None:
    """Raise unless these are the region's values. NaN equals NaN, and NaT equals NaT."""
    shape = tuple(part.stop - part.start for part in region)
    if (found.shape, found.dtype) != (shape, numpy_type(blocks.dtype)):
        raise WrongValueError(f"read {found.dtype} {found.shape}, not {blocks.dtype} {shape}")
    for index in touched(region, blocks.block):
        own = blocks.region(index)
        both = [slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(own, region, strict=True)]
        read, written = found[_within(both, region)], block(blocks, index)[_within(both, own)]
        if not np.array_equal(read, written, equal_nan=found.dtype.kind in "fcMm"):
            wrong = (read != written) & ((read == read) | (written == written))
            at = np.unravel_index(np.argmax(wrong), wrong.shape)
            place = tuple(int(part.start + offset) for part, offset in zip(both, at, strict=True))
            raise WrongValueError(f"at {place}: wrote {written[at]}, read {read[at]}")


def checked_block(found: Any, blocks: BlockGrid, cut: BlockGrid, block_id: Shape) -> Any:
    check(found, blocks, cut.region(block_id))
    return dropped(found)


def dropped(found: Any) -> Any:
    """A tiny stand-in for a block that was read, so that memory does not grow with the array."""
    return np.ones((1,) * found.ndim, bool)


def _within(inner: Sequence[slice], outer: Region) -> Region:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def _made(boxes: Any, shape: Shape, dtype: str, origins: Sequence[Shape]) -> Iterator[Any]:
    if boxes is None:
        return (_synthetic(origin, shape, dtype) for origin in origins)
    return itertools.islice(_assembled(boxes, shape), len(origins))


def _synthetic(origin: Shape, shape: Shape, dtype: str) -> Any:
    """A wave along each axis, and seeded noise.

    The value 1043.2 becomes 1043 of a time's unit, or the string `1043-label`, cut to the type's length.
    """
    made, random = np.empty(shape, numpy_type(dtype)), np.random.default_rng(origin)
    level, height, noise = (64, 40, 3) if made.itemsize == 1 else (1000, 600, 20)
    slab = list(shape)
    while math.prod(slab) > _SLAB:
        slab[slab.index(max(slab))] = -(-max(slab) // 2)
    slabs = BlockGrid(shape, dtype, tuple(slab))
    for region in map(slabs.region, np.ndindex(slabs.grid)):
        field = level + noise * random.standard_normal(made[region].shape, "float32")
        for axis, along in enumerate(np.ogrid[region]):
            field += (height / len(shape) * np.sin((along + origin[axis]) / (11 + 4 * axis))).astype("f4")
        if made.dtype.kind == "c":
            field = field + 1j * np.flip(field)
        elif made.dtype.kind in "Mm":
            field = field.astype("int64")
        elif made.dtype.kind in "TUS":
            field = np.array([f"{number}-label" for number in range(2 * level)])[field.astype("int64")]
        made[region] = field > level if made.dtype.kind == "b" else field
    return made


def _assembled(boxes: Any, shape: Shape) -> Iterator[Any]:
    """Blocks that are tiled from pieces of the sampled boxes. No piece repeats until all have been used."""
    piece = tuple(map(min, shape, boxes.shape[1:]))
    cut = BlockGrid(boxes.shape[1:], str(boxes.dtype), piece)
    whole_pieces = tuple(size // step for size, step in zip(cut.shape, piece, strict=True))
    pieces = itertools.cycle(box[cut.region(index)] for index in np.ndindex(whole_pieces) for box in boxes)
    filled = BlockGrid(shape, cut.dtype, piece)
    while True:
        made = np.empty(shape, boxes.dtype)
        for region in map(filled.region, np.ndindex(filled.grid)):
            made[region] = next(pieces)[_within(region, region)]
        yield made
