"""Single samples from live workers, and two stacks sampled in turn."""

import math
import os
import random
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome, excused
from chunkmark.runner.catalogue import DISCOVERY_SECONDS
from chunkmark.runner.context import RunContext, Task
from chunkmark.runner.worker import GuestError, Worker

Pair = tuple[float, float]  # what one pair of processes says of a workload: before and after

_TURNS = 3  # of each worker at a timing, after one that warms it up
_MOST_TURNS = 15  # for samples so short that more cost next to nothing
_COLD = 1.2  # a first sample so much slower than all later ones paid for something that they did not
_SHORT_SECONDS = 0.05
_LONG_SECONDS = 0.5  # once a workload's turns have taken this long, another pair tells more than another turn


@dataclass(frozen=True)
class Side:
    lock: Lock
    variables: Mapping[str, str] = field(default_factory=dict)  # added to its workers' environment


class NoValue(Exception):
    """A workload was skipped, or failed."""

    def __init__(self, lock: Lock, outcome: Outcome) -> None:
        super().__init__(
            f"{outcome.status} in {lock.name}" + (f": {outcome.message}" if outcome.message else "")
        )
        self.status = outcome.status


class Sampler:
    """A stack's worker, for the workloads of one module."""

    def __init__(self, context: RunContext, side: Side, task: Task) -> None:
        self._context = context
        self._lock = side.lock
        self._first = task
        self.worker = Worker(
            context.python(side.lock), {**task.source.variables, **side.variables}, context.worker_env.scratch
        )

    def close(self) -> None:
        self.worker.close()

    def load(self) -> None:
        request = {"do": "load", "root": str(self._first.source.root), "module": self._first.workload.module}
        with suppress(GuestError):  # each sample will meet it again
            self.worker.ask(request, DISCOVERY_SECONDS)

    def ask(self, task: Task, request: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        try:
            return self.worker.ask(request, timeout)
        except GuestError as error:
            outcome = self._context.worker_env.failure(error, task.source.root)
            if task.source.is_catalogue:
                outcome = excused(outcome, self._context.stacks.snapshots.requirements.absent(self._lock))
            raise NoValue(self._lock, outcome) from None

    def sample(self, task: Task, core: int | None = None) -> float:
        if self._context.offers(self._lock, task):
            request = {
                "do": "sample",
                "root": str(task.source.root),
                "name": task.workload.name,
                "choice": task.workload.choice,
                "caches": str(self._context.worker_env.scratch / "caches" / self._lock.contents),
                "core": core,
            }
            if samples := self.ask(task, request, task.workload.timeout)["samples"]:
                return float(samples[0])
        raise NoValue(self._lock, Outcome("skipped"))


def modules(tasks: Sequence[Task]) -> list[list[Task]]:
    """The tasks that one worker can serve."""
    return [list(group) for _, group in groupby(tasks, lambda task: (task.source, task.workload.module))]


def measure(
    context: RunContext, sides: Sequence[Side], tasks: Sequence[Task]
) -> Iterator[tuple[Task, Pair | NoValue, float]]:
    """One new pair of processes for each module: each task's values, and the seconds that they cost."""
    for group in modules(tasks):
        with ExitStack() as live:
            samplers = [live.enter_context(closing(Sampler(context, side, group[0]))) for side in sides]
            start = time.monotonic()
            with ThreadPoolExecutor() as pool:
                list(pool.map(Sampler.load, samplers))
            starting = (time.monotonic() - start) / len(group)
            for task in random.sample(group, len(group)):
                start = time.monotonic()
                try:
                    found: Pair | NoValue = _pair(samplers, task)
                except NoValue as missing:
                    found = missing
                yield task, found, starting + time.monotonic() - start


def _any_core() -> int | None:
    """Where both samples of a turn start. Cores differ in speed, and a process tends to stay on its own."""
    return random.choice(sorted(os.sched_getaffinity(0))) if sys.platform == "linux" else None


def _turn(samplers: Sequence[Sampler], task: Task) -> Pair:
    """A sample from each, in random order. If one is skipped the other still runs, since it may fail."""
    values, missing = [math.nan, math.nan], []
    core = _any_core()
    for at in random.sample((0, 1), 2):
        with samplers[1 - at].worker.paused():
            try:
                values[at] = samplers[at].sample(task, core)
            except NoValue as error:
                missing.append((error.status, at, error))
    if missing:
        raise min(missing)[2]
    return values[0], values[1]


def _pair(samplers: Sequence[Sampler], task: Task) -> Pair:
    first = _turn(samplers, task)
    needs_no_warming = task.workload.benchmark.get("warmup_time") == 0 and min(first) > _LONG_SECONDS
    if not task.workload.is_timed or needs_no_warming:
        return first
    turns, start = [], time.monotonic()
    while True:
        turns.append(_turn(samplers, task))
        spent = time.monotonic() - start
        enough = len(turns) >= _TURNS and spent > _SHORT_SECONDS
        if len(turns) % 2 and (enough or spent > _LONG_SECONDS or len(turns) >= _MOST_TURNS):
            return middle([first, *turns] if _was_warm(first, turns) else turns)


def _was_warm(first: Pair, later: Sequence[Pair]) -> bool:
    """Whether the turn that warms up may count too."""
    return len(later) >= _TURNS and all(first[at] <= _COLD * max(turn[at] for turn in later) for at in (0, 1))


def middle(turns: Sequence[Pair]) -> Pair:
    """The turn with the median ratio, or the mean of two. Drift cancels within a turn."""
    ordered = sorted(turns, key=lambda turn: math.atan2(turn[1], turn[0]))
    lower, upper = ordered[(len(turns) - 1) // 2], ordered[len(turns) // 2]
    return math.sqrt(lower[0] * upper[0]), math.sqrt(lower[1] * upper[1])
