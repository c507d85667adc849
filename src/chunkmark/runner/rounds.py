"""The schedule for many candidates: rounds in which each has one turn, in a new random order every round.

A slow spell of the machine then falls on other candidates in each round, and cannot pass for a trend.
"""

import random
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from chunkmark.model.lock import Lock
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Task, by_module

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class Turn:
    runner: Runner
    side: Side
    tasks: Sequence[Task]
    round: int


def shuffled(
    candidates: Sequence[Candidate], rounds: int, seed: str | None = None
) -> Iterator[tuple[int, Candidate]]:
    """The round's number and the candidate of each turn. The same `seed` gives the same order."""
    order = random.Random(seed)
    for number in range(rounds):
        for candidate in order.sample(candidates, len(candidates)):
            yield number, candidate


def turns(
    context: RunContext,
    locks: Sequence[Lock],
    tasks: Sequence[Task],
    rounds_of: Callable[[Task], int],
    seed: str | None = None,
) -> Generator[Turn, None, None]:
    """The turns of some stacks at some tasks. Every turn has a new worker.

    One module has all its rounds before the next begins, so that the points of a curve are measured as close
    together in time as they can be.
    """
    for module in by_module(tasks):
        module_seed = seed and f"{seed} {module[0].workload.module}"
        order = list(shuffled(locks, max(map(rounds_of, module)), module_seed))
        for number in sorted({number for number, _ in order}):
            due = [task for task in module if number < rounds_of(task)]
            with closing(Runner(context)) as runner:
                for lock in (lock for turn, lock in order if turn == number):
                    yield Turn(runner, Side(lock), due, number)
