"""Where a comparison gets its values. The rules see only this protocol, so tests can give them a table."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from chunkmark.runner import pairs
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.stats.summary import Pair


class Sampler(Protocol):
    def progress(self, text: str) -> None: ...

    def pairs(
        self, sides: Sequence[Side], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Pair | NoValueError, float]]:
        """From one new pair of processes: each task, its value on both sides, and the seconds spent on it."""


class LiveSampler:
    """Measures in real workers."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    def progress(self, text: str) -> None:
        self._context.progress(text)

    def pairs(
        self, sides: Sequence[Side], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Pair | NoValueError, float]]:
        return pairs.measure(self._context, sides, tasks)
