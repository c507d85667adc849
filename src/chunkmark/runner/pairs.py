"""The schedule for two stacks: a pair of live workers that take turns, so that drift affects both alike."""

import os
import random
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import NoValueError, Runner, Side
from chunkmark.runner.tasks import Task, by_module
from chunkmark.stats.summary import Pair, median_turn

_TURNS = 3  # of each worker at a timing, after the turn that warms it up
_MOST_TURNS = 15  # for samples so short that more of them cost next to nothing
_COLD = 1.2
_SHORT_SECONDS = 0.05
_LONG_SECONDS = 0.5  # once a workload's turns have taken this long, another pair tells more than another turn


def measure(
    context: RunContext, sides: Sequence[Side], tasks: Sequence[Task]
) -> Iterator[tuple[Task, Pair | NoValueError, float]]:
    """Start a new pair of workers for each module. Yields each task, its two values and the seconds spent."""
    sides = [replace(side, slot=slot) for slot, side in enumerate(sides)]
    for module in by_module(tasks):
        with closing(Runner(context)) as runner:
            start = time.monotonic()
            runner.import_module(sides, module[0])
            import_seconds = (time.monotonic() - start) / len(module)
            for task in random.sample(module, len(module)):
                start = time.monotonic()
                try:
                    values: Pair | NoValueError = _pair(runner, sides, task)
                except NoValueError as error:
                    values = error
                yield task, values, import_seconds + time.monotonic() - start


def _any_core() -> int | None:
    """The core on which both samples of a turn start.

    Cores differ in speed, and a process stays on its own.
    """
    return random.choice(sorted(os.sched_getaffinity(0))) if sys.platform == "linux" else None


def _turn(runner: Runner, sides: Sequence[Side], task: Task) -> Pair:
    """One sample from each side, in random order.

    If one is skipped the other still runs, since it may fail.
    """
    core = _any_core()
    outcomes = {
        at: runner.measure(sides[at], task, 1, warm_up=False, core=core) for at in random.sample((0, 1), 2)
    }
    for status in ("failed", "skipped"):
        for at in (0, 1):
            if outcomes[at].status == status:
                raise NoValueError(sides[at].lock, outcomes[at])
    return outcomes[0].values()[0], outcomes[1].values()[0]


def _pair(runner: Runner, sides: Sequence[Side], task: Task) -> Pair:
    first = _turn(runner, sides, task)
    needs_no_warming = task.workload.benchmark.get("warmup_time") == 0 and min(first) > _LONG_SECONDS
    if not task.workload.is_timed or needs_no_warming:
        return first
    turns, start = [], time.monotonic()
    while True:
        turns.append(_turn(runner, sides, task))
        spent = time.monotonic() - start
        enough = len(turns) >= _TURNS and spent > _SHORT_SECONDS
        if len(turns) % 2 and (enough or spent > _LONG_SECONDS or len(turns) >= _MOST_TURNS):
            return median_turn([first, *turns] if _was_warm(first, turns) else turns)


def _was_warm(first: Pair, later: Sequence[Pair]) -> bool:
    """Whether to keep the first turn, which is a warm-up.

    It is kept only if at least three more follow and it was at most 20% slower than the slowest of them.
    """
    return len(later) >= _TURNS and all(first[at] <= _COLD * max(turn[at] for turn in later) for at in (0, 1))
