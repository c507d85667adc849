"""The table with which a run ends."""

from collections.abc import Sequence

from chunkmark.measure.results import Cell
from chunkmark.units import human

_STACKS_A_BLOCK = 6


def shown(cell: Cell) -> str:
    return cell.status if cell.value is None else human(cell.value, cell.workload.benchmark["unit"])


def table(cells: Sequence[Cell]) -> str:
    """A row for each workload and a column for each stack, in blocks that fit a screen."""
    texts = {(cell.workload.label, cell.stack): shown(cell) for cell in cells}
    labels = list(dict.fromkeys(label for label, _ in texts))
    stacks = list(dict.fromkeys(cell.stack for cell in sorted(cells, key=lambda cell: cell.date)))
    width = max(map(len, labels))
    blocks = []
    for start in range(0, len(stacks), _STACKS_A_BLOCK):
        columns = stacks[start : start + _STACKS_A_BLOCK]
        rows = [["workload", *columns]]
        rows += [[label, *(texts.get((label, stack), "") for stack in columns)] for label in labels]
        widths = [max(10, len(stack)) for stack in columns]
        lines = ("  ".join([first.ljust(width), *map(str.rjust, rest, widths)]) for first, *rest in rows)
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
