"""What a sweep will cost in a user's bucket, worked out from its plan."""

import math
from collections.abc import Sequence

from chunkmark.model.cost import Cost
from chunkmark.sweep import layouts
from chunkmark.sweep.arrays import Shape
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.plan import SweepPlan

_METADATA_REQUESTS = 20  # to create, open, list and delete a store
_WARM_UP_REQUESTS = 60  # of a new worker's tiny run
_PASSES = 3  # a run writes every object, reads it, and reads it again to check it


def of_sweep(plan: SweepPlan, setups: int, repetitions: int) -> Cost:
    """The bytes are those before compression, since only a run can tell how well the values compress."""
    runs = sum((of_run(plan, layout) for layout in plan.layouts), Cost(_WARM_UP_REQUESTS))
    return runs * (setups * repetitions)


def of_run(plan: SweepPlan, layout: ChunkLayout) -> Cost:
    array, chunk_bytes = plan.array, plan.array.bytes_of(layout.chunks)
    objects = layouts.cells(array.shape, layout.stored)
    whole = Cost(objects, layouts.cells(array.shape, layout.chunks) * chunk_bytes)
    cost = whole * _PASSES + Cost(_METADATA_REQUESTS)
    for bounds in (bounds for pattern in plan.patterns for bounds in pattern.reads):
        chunks = _touched(bounds, layout.chunks)
        indexes = _touched(bounds, layout.shards) if layout.shards else 0
        cost += Cost(chunks + indexes, chunks * chunk_bytes)
    return cost


def _touched(bounds: Sequence[tuple[int, int]], cell: Shape) -> int:
    """The number of cells of a grid that a read reaches into: 90 to 110 touches two cells of 100."""
    return math.prod(
        -(-stop // step) - start // step for (start, stop), step in zip(bounds, cell, strict=True)
    )
