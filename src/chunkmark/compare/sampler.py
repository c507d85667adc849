"""Where a comparison gets its samples. The rules see only this protocol, so tests can give them a table."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Protocol

from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.runner import counting, pairs, rounds
from chunkmark.runner.context import RunContext
from chunkmark.runner.counting import CountRequest
from chunkmark.runner.pairs import SamplePair
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task

TimedPair = tuple[Task, SamplePair | NoValueError, float]  # with the seconds that it took

_SURVEY_SAMPLES = 3
_PROGRESS_SECONDS = 10


class Sampler(Protocol):
    def progress(self, text: str) -> None: ...

    def pairs(self, sides: Sequence[Side], tasks: Sequence[Task]) -> Iterator[TimedPair]:
        """Each task's samples from one new pair of processes."""

    def counts(self, requests: Sequence[CountRequest]) -> Iterator[tuple[CountRequest, Outcome]]:
        """One sample of counts for each request, from a new process."""

    def round(self, locks: Sequence[Lock], tasks: Sequence[Task]) -> Iterator[tuple[Lock, Task, Outcome]]:
        """A few samples of each task in each stack, with the stacks in random order."""


class LiveSampler:
    """Measures in real workers, and says how far it is every ten seconds."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._last_said = time.monotonic()

    def progress(self, text: str) -> None:
        self._last_said = time.monotonic()
        self._context.progress(text)

    def _tick(self, done: int, total: int, task: Task) -> None:
        if time.monotonic() - self._last_said > _PROGRESS_SECONDS and total > max(done, 2):
            self.progress(f"  {done} of {total} done, the last being {task.workload.label}")

    def pairs(self, sides: Sequence[Side], tasks: Sequence[Task]) -> Iterator[TimedPair]:
        for done, pair in enumerate(pairs.measure(self._context, sides, tasks), 1):
            self._tick(done, len(tasks), pair[0])
            yield pair

    def counts(self, requests: Sequence[CountRequest]) -> Iterator[tuple[CountRequest, Outcome]]:
        with closing(counting.count(self._context, requests)) as outcomes:
            for done, (request, outcome) in enumerate(outcomes, 1):
                self._tick(done, len(requests), request.task)
                yield request, outcome

    def round(self, locks: Sequence[Lock], tasks: Sequence[Task]) -> Iterator[tuple[Lock, Task, Outcome]]:
        with closing(rounds.turns(self._context, locks, tasks, lambda task: 1)) as turns:
            for turn in turns:
                self.progress(f"measuring {turn.tasks[0].workload.module} in {turn.side.lock.name}")
                for task in turn.tasks:
                    yield turn.side.lock, task, turn.runner.measure(turn.side, task, _SURVEY_SAMPLES)
