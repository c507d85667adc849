"""How an array is cut and compressed, and which cuts are worth a try."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chunkmark.sweep.arrays import Array, Shape, spelled

MOST_TASKS = 10_000  # beyond this, Dask's graph would cost more time and memory than the layout

_LARGEST_DEFAULT = 1 << 28  # bytes in a chunk that nobody asked for
_PROPOSED_CHUNK, _PROPOSED_SHARD = 1 << 20, 1 << 26
_FEWEST_PROPOSED = 16  # chunks in a small array


@dataclass(frozen=True)
class Layout:
    chunks: Shape
    shards: Shape | None
    codec: str

    def __str__(self) -> str:
        shards = f"shards {spelled(self.shards)}" if self.shards else "no shards"
        return (
            f"chunks {spelled(self.chunks)}, {shards}, {'no codec' if self.codec == 'none' else self.codec}"
        )

    @property
    def stored(self) -> Shape:
        """What one file or object holds."""
        return self.shards or self.chunks

    def flaw(self) -> str | None:
        for axis, (shard, chunk) in enumerate(zip(self.stored, self.chunks, strict=True)):
            if shard % chunk:
                return (
                    f"the shard is no multiple of the chunk: on axis {axis}, {chunk} does not divide {shard}"
                )
        return None

    def block(self, shape: Shape) -> Shape:
        """What one Dask task writes or reads: one object, or several if there are very many."""
        block = list(self.stored)
        while cells(shape, block) > MOST_TASKS:
            block[max(range(len(shape)), key=lambda axis: shape[axis] / block[axis])] *= 2
        return tuple(block)


def grid(shape: Shape, cell: Sequence[int]) -> Shape:
    return tuple(-(-size // step) for size, step in zip(shape, cell, strict=True))


def cells(shape: Shape, cell: Sequence[int]) -> int:
    return math.prod(grid(shape, cell))


def halved(array: Array) -> Shape:
    """Half the shape, and less where that would not fit into memory many times over."""
    return shrunk(array, [max(1, size // 2) for size in array.shape], _LARGEST_DEFAULT)


def shrunk(array: Array, shape: Iterable[int], most_bytes: int) -> Shape:
    """Halved along its longest axis until it is small enough."""
    sizes = list(shape)
    while array.bytes_of(sizes) > most_bytes:
        sizes[sizes.index(max(sizes))] = -(-max(sizes) // 2)
    return tuple(sizes)


def proposed(array: Array) -> list[tuple[Shape, Shape | None]]:
    """Chunks and shards: cubes, cubes in shards, small cubes in shards, flat chunks and long ones."""
    size = min(_PROPOSED_CHUNK, array.nbytes // _FEWEST_PROPOSED)
    first, *others = array.extents or [0]
    everywhere, one = [first, *others], (1,) * len(array.shape)
    cube, small = (_grown(array, one, everywhere, most) for most in (size, size // 8))
    flat = _grown(array, one, others[-2:] or [first], size)
    long = _grown(array, _grown(array, one, [first], size), others, size)
    shard = min(_PROPOSED_SHARD, array.nbytes // 4)
    sharded = [(chunks, _grown(array, chunks, everywhere, shard, clip=False)) for chunks in (cube, small)]
    pairs = [(cube, None), *sharded, (flat, None), (long, None)]
    return list(dict.fromkeys((chunks, None if shards == chunks else shards) for chunks, shards in pairs))


def _grown(array: Array, start: Shape, axes: Sequence[int], most_bytes: int, *, clip: bool = True) -> Shape:
    """Doubled along the shortest of these axes, for as long as it is small enough."""
    sizes = list(start)
    while 2 * array.bytes_of(sizes) <= most_bytes:
        if not (short := [axis for axis in axes if sizes[axis] < array.shape[axis]]):
            break
        axis = min(reversed(short), key=lambda axis: sizes[axis])
        sizes[axis] = min(2 * sizes[axis], array.shape[axis]) if clip else 2 * sizes[axis]
    return tuple(sizes)
