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
from chunkmark.model.outcome import Outcome
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Task

SLOWDOWN = 20  # a workload may take this many times its `timeout` while it is warmed up and counted
_MOST_WORKERS = 4


@dataclass(frozen=True, eq=False)
class CountRequest:
    side: Side
    task: Task
    metrics: Sequence[Metric]


@contextmanager
def counting_runner(
    context: RunContext, side: Side, cancelled: Event | None = None
) -> Iterator[tuple[Runner, Side]]:
    """A runner whose workers count, and the side to give it: with fixed hashes, and a proxy of its own."""
    with (
        context.worker_env.private_proxy() as proxy,
        closing(Runner(context, "counting", cancelled)) as runner,
    ):
        yield runner, replace(side, variables={**side.variables, **proxy, "PYTHONHASHSEED": "0"})


def count(
    context: RunContext, requests: Iterable[CountRequest]
) -> Generator[tuple[CountRequest, Outcome], None, None]:
    """One sample for each request, from new workers, in the order in which they finish."""
    batches = defaultdict(list)  # the requests that one worker can serve
    for request in requests:
        batches[request.task.source, request.task.workload.module, request.side.key].append(request)
    finished: SimpleQueue[tuple[CountRequest, Outcome] | BaseException] = SimpleQueue()
    cancelled = Event()

    def serve(batch: Sequence[CountRequest]) -> None:
        try:
            with counting_runner(context, batch[0].side, cancelled) as (runner, side):
                for request in batch:
                    timeout = request.task.workload.timeout * SLOWDOWN
                    message = {"do": "count", "metrics": request.metrics}
                    finished.put((request, runner.outcome(side, request.task, message, timeout)))
        except BaseException as error:
            finished.put(error)

    tasks = [request.task for batch in batches.values() for request in batch]
    with ThreadPoolExecutor(_workers_for(tasks)) as threads:
        try:
            for batch in batches.values():
                threads.submit(serve, batch)
            for _ in tasks:
                if isinstance(done := finished.get(), BaseException):
                    raise done
                yield done
        finally:
            cancelled.set()
            threads.shutdown(cancel_futures=True)


def _workers_for(tasks: Sequence[Task]) -> int:
    """A user's workload may write to a fixed path, and a full-size one needs gigabytes, so those
    run alone.
    """
    if all(task.source.is_catalogue and task.workload.size == "small" for task in tasks):
        return min(os.cpu_count() or 1, _MOST_WORKERS)
    return 1
