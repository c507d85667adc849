"""Ways to read a part of the array. Every layout and repetition reads the same seeded places."""

import random
from collections.abc import Collection
from dataclasses import dataclass

from chunkmark.sweep.arrays import Array, Shape, spelled
from chunkmark.sweep.layouts import shrunk

KINDS = ("whole", "planes", "line", "patches")

_MOST_BYTES = 1 << 26  # in one read; a larger plane or line is read through a window
_PATCH_EDGE = 64
_READS = {"planes": 3, "line": 5, "patches": 10}


@dataclass(frozen=True)
class Pattern:
    name: str  # the prefix of its columns in the results
    title: str
    size: Shape
    reads: list[list[tuple[int, int]]]  # each has a start and a stop for every axis

    @property
    def detail(self) -> str:
        return f"one read of {spelled(self.size)} values; the mean of {len(self.reads)} at random places"


def usual_patch(array: Array) -> Shape:
    """The default patch: a quarter of each of the last three axes, up to 64."""
    shape, spatial = array.shape, array.extents[-3:]
    return tuple(min(_PATCH_EDGE, -(-size // 4)) if axis in spatial else 1 for axis, size in enumerate(shape))


def patterns(array: Array, kinds: Collection[str], patch: Shape | None = None) -> list[Pattern]:
    """The patterns of these kinds for an array.

    Planes and lines need two axes longer than 1. With fewer, a plane would be one value and a line the whole
    array.
    """
    shape, names, axes = array.shape, array.names, [n for n, size in enumerate(array.shape) if size > 1]
    wanted: list[tuple[str, str, str, list[int]]] = []
    if len(axes) > 1:
        for axis in axes:
            size = [*shape[:axis], 1, *shape[axis + 1 :]]
            wanted.append(("planes", f"plane_{axis}", f"A plane at one {names[axis]}", size))
        along = (array.extents or axes)[0]
        size = [length if axis == along else 1 for axis, length in enumerate(shape)]
        wanted.append(("line", "line", f"A line along {names[along]}", size))
    wanted.append(
        ("patches", "patches", "A random patch", list(map(min, patch or usual_patch(array), shape)))
    )
    return [
        _placed(name, title, shape, shrunk(array, size, _MOST_BYTES), _READS[kind])
        for kind, name, title, size in wanted
        if kind in kinds
    ]


def _placed(name: str, title: str, shape: Shape, size: Shape, reads: int) -> Pattern:
    seeded = random.Random(name)
    places = [[seeded.randint(0, a - b) for a, b in zip(shape, size, strict=True)] for _ in range(reads)]
    bounds = [
        [(start, start + length) for start, length in zip(place, size, strict=True)] for place in places
    ]
    return Pattern(name, title, size, bounds)
