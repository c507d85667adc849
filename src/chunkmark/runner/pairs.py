"""The schedule for two stacks: a pair of live workers that take turns, so that drift affects both alike."""

import os
import random
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from chunkmark.model.metrics import Metric
from chunkmark.model.outcome import IS_NAN, Outcome
from chunkmark.model.sample import Sample, uses_server
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import NoValueError, Runner, Side
from chunkmark.runner.tasks import Task, by_module
from chunkmark.stats.summary import median_turn

SamplePair = tuple[Sample, Sample]  # before and after

MANY_WORKLOADS = 40  # with more workloads than this, a pair is kept as short as it can be

_TURNS, _MOST_TURNS = 3, 9  # of each worker at a timing, after the turn that warms it up
_COLD = 1.2
_LONG_SECONDS = 0.5  # once a workload's turns have taken this long, another pair tells more than another turn
_LONG_SECONDS_AMONG_MANY = 0.03
# A worker that has just been resumed finds the CPU's caches cold, which can triple the time of a brief call.
# So its turn is a burst of samples, as many as fit into this time, and the first of several is dropped.
_BURST_SAMPLES, _BURST_SECONDS = 8, 0.015


def measure(
    context: RunContext, sides: Sequence[Side], tasks: Sequence[Task]
) -> Iterator[tuple[Task, SamplePair | NoValueError, float]]:
    """Start a new pair of workers for each module.

    Yields each task, its two samples and the seconds spent.
    """
    sides = [replace(side, slot=slot) for slot, side in enumerate(sides)]
    long = _LONG_SECONDS_AMONG_MANY if len(tasks) > MANY_WORKLOADS else _LONG_SECONDS
    for module in by_module(tasks):
        with closing(Runner(context)) as runner:
            start = time.monotonic()
            runner.import_module(sides, module[0])
            import_seconds = (time.monotonic() - start) / len(module)
            for task in random.sample(module, len(module)):
                start = time.monotonic()
                try:
                    samples: SamplePair | NoValueError = _pair(runner, sides, task, long)
                except NoValueError as error:
                    samples = error
                yield task, samples, import_seconds + time.monotonic() - start


def _any_core() -> int | None:
    """The core on which both workers start a turn. Cores differ in speed, and a process tends to stay put."""
    return random.choice(sorted(os.sched_getaffinity(0))) if sys.platform == "linux" else None


def _turn(runner: Runner, sides: Sequence[Side], task: Task) -> SamplePair:
    """A sample from each side, in random order. If one is skipped the other still runs, since it may fail."""
    core, order = _any_core(), random.sample((0, 1), 2)
    outcomes = {at: runner.burst(sides[at], task, _BURST_SAMPLES, _BURST_SECONDS, core) for at in order}
    if outcomes[0].status == "ok" and outcomes[1].message == IS_NAN:
        was = f"{IS_NAN}, but it is {outcomes[0].values()[0]:g} in {sides[0].lock.name}"
        outcomes[1] = Outcome("failed", message=was)
    for status in ("failed", "skipped"):
        for at in (0, 1):
            if outcomes[at].status == status:
                raise NoValueError(sides[at].lock, outcomes[at])
    return _warm_sample(outcomes[0]), _warm_sample(outcomes[1])


def _warm_sample(burst: Outcome) -> Sample:
    warm, missing = replace(burst, samples=burst.samples[1:] or burst.samples), burst.missing()
    metrics = [metric for metric in burst.samples[0].values if metric not in missing]
    values = {metric: statistics.median(warm.values(metric)) for metric in metrics}
    return _summary(warm.samples, values, missing)


def _summary(samples: Sequence[Sample], values: dict[Metric, float], missing: dict[Metric, str]) -> Sample:
    """One sample that stands for several. It is bound by this machine if at least half of them are."""
    is_bound = 2 * sum(sample.is_machine_bound for sample in samples) >= len(samples)
    return Sample(values, missing, uses_server(samples), is_bound)


def _pair(runner: Runner, sides: Sequence[Side], task: Task, long: float) -> SamplePair:
    first = _turn(runner, sides, task)
    is_long = min(sample.values["time"] for sample in first) > long
    if not task.workload.is_timed or (is_long and task.workload.benchmark.get("warmup_time") == 0):
        return first
    turns: list[SamplePair] = []
    start = time.monotonic()
    while True:
        turns.append(_turn(runner, sides, task))
        spent = time.monotonic() - start
        is_enough = spent > long or (len(turns) >= _TURNS and spent > long / 2) or len(turns) >= _MOST_TURNS
        if is_enough and len(turns) % 2:
            break
    return _median_turn([first, *turns] if _was_warm(first, turns) else turns)


def _was_warm(first: SamplePair, later: Sequence[SamplePair]) -> bool:
    """Whether to keep the first turn, which is a warm-up.

    It is kept only if at least three more follow and it was at most 20% slower than the slowest of them.
    """
    slowest = [max(turn[at].values["time"] for turn in later) for at in (0, 1)]
    return len(later) >= _TURNS and all(first[at].values["time"] <= _COLD * slowest[at] for at in (0, 1))


def _median_turn(turns: Sequence[SamplePair]) -> SamplePair:
    missing = {metric: why for turn in turns for sample in turn for metric, why in sample.missing.items()}
    before: dict[Metric, float] = {}
    after: dict[Metric, float] = {}
    for metric in turns[0][0].values.keys() - missing.keys():
        before[metric], after[metric] = median_turn([(b.values[metric], a.values[metric]) for b, a in turns])
    earlier, later = zip(*turns, strict=True)
    return _summary(earlier, before, missing), _summary(later, after, missing)
