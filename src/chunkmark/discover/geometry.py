"""The shape, chunks and shards that a probe's axes stand for."""

import math
from dataclasses import dataclass

from chunkmark.discover.probe import SPARSE, Probe

Shape = tuple[int, ...]

# Powers of two, as a probe is screened and at a realistic size: 2**5 is 32 chunks.
_CHUNKS = {
    "few": (2, 2),
    "large": (2, 2),
    "many": (5, 8),
    "medium": (6, 8),
    "sparse": (14, 18),
    "vast": (20, 20),
}
# A medium array has far more chunks than zarr handles at once, so a copy of all of it shows in the memory.
_CHUNK_BYTES = {"large": (18, 22), "medium": (15, 18)}
_SMALL_CHUNK_ELEMENTS = 6
_MOST_CHUNKS_IN_SHARD = 8
_MEMBERS = {"few": (3, 3), "many": (10, 100)}
# A string of varying length costs about as much to encode as 128 bytes of numbers.
_ITEM_BYTES = {
    "uint8": 1,
    "bool": 1,
    "int16": 2,
    "float16": 2,
    "float32": 4,
    "big-endian": 4,
    "text": 32,
    "string": 128,
}


@dataclass(frozen=True)
class Geometry:
    shape: Shape
    chunks: Shape
    shards: Shape | None
    region: Shape  # the corner that holds data. Unless the array is sparse, that is all of it.
    members: int  # of a group


def geometry(probe: Probe, realistic: bool = False) -> Geometry:
    elements = _SMALL_CHUNK_ELEMENTS
    if probe.scale in _CHUNK_BYTES:
        elements = _CHUNK_BYTES[probe.scale][realistic] - int(math.log2(_ITEM_BYTES.get(probe.dtype, 8)))
    # Rows and columns are chunks of length 1 along the one axis that is split.
    every = list(range(probe.dimensions))
    split = {"blocks": every, "rows": every[:1], "columns": every[-1:]}[probe.chunking]
    long = every if probe.chunking == "blocks" else [axis for axis in every if axis not in split]

    def spread(power: int, axes: list[int]) -> Shape:
        """Lengths whose product is 2**power, as equal as can be along these axes and 1 along the others."""
        return tuple(2 ** len(range(axes.index(at), power, len(axes))) if at in axes else 1 for at in every)

    chunks = spread(elements, long)

    def extent(power: int) -> Shape:
        return tuple(count * length for count, length in zip(spread(power, split), chunks, strict=True))

    def trimmed(shape: Shape) -> Shape:
        cuts = (math.ceil((length - 1) / 3) * (probe.edges == "ragged") for length in chunks)
        return tuple(length - cut for length, cut in zip(shape, cuts, strict=True))

    power = _CHUNKS[probe.scale][realistic]
    shards = {"none": None, "small": extent(1), "whole": extent(min(power, _MOST_CHUNKS_IN_SHARD))}
    region = extent(_CHUNKS["few"][0] if probe.scale in SPARSE else power)
    members = _MEMBERS.get(probe.scale, (0, 0))[realistic]
    return Geometry(trimmed(extent(power)), chunks, shards[probe.shards], trimmed(region), members)
