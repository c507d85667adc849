"""The table of results that `chunkmark run` prints at its end."""

from collections.abc import Sequence

from chunkmark.model.sample import MACHINE_BOUND
from chunkmark.render.columns import columns
from chunkmark.render.units import human
from chunkmark.results.timings import StoredResult

_STACKS_PER_BLOCK = 6


def shown(result: StoredResult) -> str:
    if result.is_nan:
        return "NaN"
    if result.value is None:
        return result.status
    return "*" * result.is_machine_bound + human(result.value, result.workload.benchmark["unit"])


def table(results: Sequence[StoredResult]) -> str:
    """A row for each workload and a column for each stack, in blocks that fit a screen."""
    texts = {(result.workload.label, result.stack): shown(result) for result in results}
    labels = list(dict.fromkeys(label for label, _ in texts))
    stacks = list(dict.fromkeys(result.stack for result in sorted(results, key=lambda result: result.date)))
    blocks = []
    for start in range(0, len(stacks), _STACKS_PER_BLOCK):
        chosen = stacks[start : start + _STACKS_PER_BLOCK]
        rows = [[label, *(texts.get((label, stack), "") for stack in chosen)] for label in labels]
        blocks.append(columns([["workload", *chosen], *rows], to_the_right=range(1, len(chosen) + 1)))
    if any(result.is_machine_bound for result in results):
        blocks.append(f"* Some of its samples are {MACHINE_BOUND}.")
    return "\n\n".join(blocks)
