"""The table with which a run ends."""

from collections.abc import Sequence

from chunkmark.render.columns import columns
from chunkmark.render.units import human
from chunkmark.results.timings import StoredResult

_STACKS_A_BLOCK = 6


def shown(cell: StoredResult) -> str:
    return cell.status if cell.value is None else human(cell.value, cell.workload.benchmark["unit"])


def table(cells: Sequence[StoredResult]) -> str:
    """A row for each workload and a column for each stack, in blocks that fit a screen."""
    texts = {(cell.workload.label, cell.stack): shown(cell) for cell in cells}
    labels = list(dict.fromkeys(label for label, _ in texts))
    stacks = list(dict.fromkeys(cell.stack for cell in sorted(cells, key=lambda cell: cell.date)))
    blocks = []
    for start in range(0, len(stacks), _STACKS_A_BLOCK):
        chosen = stacks[start : start + _STACKS_A_BLOCK]
        rows = [[label, *(texts.get((label, stack), "") for stack in chosen)] for label in labels]
        blocks.append(columns([["workload", *chosen], *rows], to_the_right=range(1, len(chosen) + 1)))
    return "\n\n".join(blocks)
