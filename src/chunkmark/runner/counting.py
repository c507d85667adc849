"""The schedule for counts. A count does not mind a busy machine, so several workers take theirs at once."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from queue import SimpleQueue
from threading import Event

from chunkmark.model.metrics import Metric
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.sample import Sample
from chunkmark.runner.context import RunContext
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Task

SLOWDOWN = 20  # a workload may take this many times its `timeout` while it is warmed up and counted
_CALLGRIND_SLOWDOWN = 50
_CALLGRIND_START_SECONDS = 600  # Python's start and the imports, which fall to a worker's first workload
_MOST_WORKERS = 4


@dataclass(frozen=True, eq=False)
class CountRequest:
    side: Side
    task: Task
    metrics: Sequence[Metric]


@contextmanager
def counting_runner(
    context: RunContext,
    side: Side,
    cancelled: Event | None = None,
    guest: str = "counting",
    launcher: Sequence[str] = (),
) -> Iterator[tuple[Runner, Side]]:
    """A runner whose workers count, and the side to give it: with fixed hashes, and a proxy of its own."""
    with (
        context.worker_env.private_proxy() as proxy,
        closing(Runner(context, guest, cancelled, launcher, Network(latency_ms=0))) as runner,
    ):
        yield runner, replace(side, variables={**side.variables, **proxy, "PYTHONHASHSEED": "0"})


def count(
    context: RunContext, requests: Iterable[CountRequest]
) -> Generator[tuple[CountRequest, Outcome], None, None]:
    """One sample for each request, from new workers, in the order in which they finish.

    A workload that fails beside other workers is tried once more alone. A cold read, for example, fails its
    own check if another worker has just brought its file into the page cache.
    """
    requests, again = list(requests), []
    workers = _workers_for([request.task for request in requests])
    with closing(_count(context, requests, workers)) as outcomes:
        for request, outcome in outcomes:
            if workers > 1 and outcome.status == "failed" and not outcome.message.startswith("timed out"):
                again.append(request)
            else:
                yield request, outcome
    yield from _count(context, again, workers=1)


def _count(
    context: RunContext, requests: Sequence[CountRequest], workers: int
) -> Generator[tuple[CountRequest, Outcome], None, None]:
    batches = defaultdict(list)  # the requests that one worker can serve
    for request in requests:
        batches[request.task.source, request.task.workload.module, request.side.key].append(request)
        if "instructions" in request.metrics:
            instruction_counter()  # if there is none, say so before any work
    finished: SimpleQueue[tuple[CountRequest, Outcome] | BaseException] = SimpleQueue()
    cancelled = Event()

    def serve(batch: Sequence[CountRequest]) -> None:
        try:
            for done in _count_batch(context, batch, cancelled):
                finished.put(done)
        except BaseException as error:
            finished.put(error)

    with ThreadPoolExecutor(workers) as threads:
        try:
            for batch in batches.values():
                threads.submit(serve, batch)
            for _ in requests:
                if isinstance(done := finished.get(), BaseException):
                    raise done
                yield done
        finally:
            cancelled.set()
            threads.shutdown(cancel_futures=True)


def _count_batch(
    context: RunContext, batch: Sequence[CountRequest], cancelled: Event
) -> Iterator[tuple[CountRequest, Outcome]]:
    """Instructions have a worker of their own, since the other counts would be slow under Valgrind."""
    earlier: dict[CountRequest, Outcome] = {}
    if others := [request for request in batch if set(request.metrics) != {"instructions"}]:
        with counting_runner(context, batch[0].side, cancelled) as (runner, side):
            for request in others:
                message = {"do": "count", "metrics": [m for m in request.metrics if m != "instructions"]}
                outcome = runner.outcome(
                    side, request.task, message, request.task.workload.timeout * SLOWDOWN
                )
                if outcome.status == "ok" and "instructions" in request.metrics:
                    earlier[request] = outcome
                else:
                    yield request, outcome
    if left := [request for request in batch if request in earlier or request not in others]:
        for request, outcome in _count_instructions(context, left, cancelled):
            yield request, _joined(earlier[request], outcome) if request in earlier else outcome


def _count_instructions(
    context: RunContext, batch: Sequence[CountRequest], cancelled: Event
) -> Iterator[tuple[CountRequest, Outcome]]:
    counter = instruction_counter()
    slowdown, start = (_CALLGRIND_SLOWDOWN, _CALLGRIND_START_SECONDS) if counter.launcher else (SLOWDOWN, 0)
    side = replace(batch[0].side, variables={**batch[0].side.variables, "CHUNKMARK_COUNTER": counter.name})
    message = {"do": "count", "metrics": ["instructions"]}
    with counting_runner(context, side, cancelled, "instructions", counter.launcher) as (runner, side):
        for request in batch:
            timeout = start + request.task.workload.timeout * slowdown
            yield request, runner.outcome(side, request.task, message, timeout)


def _joined(others: Outcome, instructions: Outcome) -> Outcome:
    """One sample with all the counts. A workload that fails only under Valgrind keeps its other counts."""
    reason = f"{instructions.status} while counting instructions: {instructions.message}".removesuffix(": ")
    first, second = others.samples[0], next(iter(instructions.samples), Sample({}, {"instructions": reason}))
    return Outcome("ok", [Sample({**first.values, **second.values}, {**first.missing, **second.missing})])


def _workers_for(tasks: Sequence[Task]) -> int:
    """Users' workloads run alone, since they may write to fixed paths. So do the large ones, for memory."""
    if all(task.source.is_catalogue and task.workload.size == "small" for task in tasks):
        return min(os.cpu_count() or 1, _MOST_WORKERS)
    return 1
