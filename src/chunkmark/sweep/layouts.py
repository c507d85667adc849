"""How an array is chunked, sharded and compressed, and which layouts are worth proposing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chunkmark.sweep.arrays import Array, Shape, spelled

MOST_TASKS = 10_000  # beyond this, Dask's graph would cost more time and memory than the layout

_LARGEST_DEFAULT = 1 << 28  # the most bytes in a chunk that we choose by default
_PROPOSED_CHUNK, _PROPOSED_SHARD = 1 << 20, 1 << 26
_FEWEST_PROPOSED = 16  # a small array is still cut into this many chunks


@dataclass(frozen=True)
class ChunkLayout:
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
        """The shape of one stored file or object: a shard, or a chunk if there are no shards."""
        return self.shards or self.chunks

    def flaw(self) -> str | None:
        """The reason why Zarr does not allow this layout, if any."""
        for axis, (shard, chunk) in enumerate(zip(self.stored, self.chunks, strict=True)):
            if shard % chunk:
                return (
                    f"the shard is no multiple of the chunk: on axis {axis}, {chunk} does not divide {shard}"
                )
        return None

    def block(self, shape: Shape) -> Shape:
        """The shape that one Dask task writes or reads.

        It is one stored object, or several if there would otherwise be over MOST_TASKS tasks.
        """
        block = list(self.stored)
        while cells(shape, block) > MOST_TASKS:
            block[max(range(len(shape)), key=lambda axis: shape[axis] / block[axis])] *= 2
        return tuple(block)


def grid(shape: Shape, cell: Sequence[int]) -> Shape:
    return tuple(-(-size // step) for size, step in zip(shape, cell, strict=True))


def cells(shape: Shape, cell: Sequence[int]) -> int:
    return math.prod(grid(shape, cell))


def halved(array: Array) -> Shape:
    """The default chunks: half the shape on each axis, halved further until a chunk has at most 256 MiB."""
    return shrunk(array, [max(1, size // 2) for size in array.shape], _LARGEST_DEFAULT)


def shrunk(array: Array, shape: Iterable[int], most_bytes: int) -> Shape:
    """Halve a shape along its longest axis until it has at most `most_bytes`."""
    sizes = list(shape)
    while array.bytes_of(sizes) > most_bytes:
        sizes[sizes.index(max(sizes))] = -(-max(sizes) // 2)
    return tuple(sizes)


def proposed(array: Array) -> list[tuple[Shape, Shape | None]]:
    """Chunks and shards worth trying: cubes, cubes in shards, small cubes in shards, flat and long chunks."""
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
    """Double a shape along the shortest of these axes, for as long as it stays within `most_bytes`."""
    sizes = list(start)
    while 2 * array.bytes_of(sizes) <= most_bytes:
        if not (short := [axis for axis in axes if sizes[axis] < array.shape[axis]]):
            break
        axis = min(reversed(short), key=lambda axis: sizes[axis])
        sizes[axis] = min(2 * sizes[axis], array.shape[axis]) if clip else 2 * sizes[axis]
    return tuple(sizes)
