"""Estimating what a command will cost in a user's bucket, by trying its workloads on our own server first.

Recorded counts would not do, since they leave out what a bucket also bills: uploading the test data, checking
what was written, and deleting it. They also do not say how many samples fit into a round.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from chunkmark.model.cost import Cost
from chunkmark.model.lock import Lock
from chunkmark.model.network import MOST_LATENCY_MS, Network
from chunkmark.render.units import cost_in_words
from chunkmark.runner import pairs
from chunkmark.runner.context import NotImportedError, RunContext
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Task
from chunkmark.runner.worker_environment import start_worker_environment
from chunkmark_guest import proxy, refusals
from chunkmark_guest.stores import KINDS, S3

_CALLS_A_COUNT = 3  # one warms up, one counts calls, and one traces memory
_ELSEWHERE = ("memory", *(name for name, kind in KINDS.items() if not issubclass(kind, S3)))


@dataclass(frozen=True)
class _Call:
    """One call of a workload, with its setup and its check."""

    cost: Cost
    seconds: float


class _DryRun:
    def __init__(self, context: RunContext, lock: Lock, runner: Runner) -> None:
        self.context, self.side, self.runner = context, Side(lock), runner
        self.uploads = Cost()  # of the test data, which a command pays for once
        self._left_out = 0

    def spent(self) -> Cost:
        return Cost(**proxy.totals(self.context.worker_env.variables[proxy.ADDRESS]))

    def calls(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, _Call]]:
        """Call each workload that uses the bucket twice. What the first call costs more is the upload."""
        for task in tasks:
            if task.source.is_catalogue and task.workload.params.get("store") in _ELSEWHERE:
                continue
            first = self._call(task)
            if first and first.cost.requests and (second := self._call(task)):
                self.uploads += first.cost - second.cost
                yield task, second

    def _call(self, task: Task) -> _Call | None:
        before, start = self.spent(), time.monotonic()
        try:
            is_remote = refusals.VARIABLE in (task.source.variables or {})  # a dataset in the user's bucket
            has_failed = is_remote or self.runner.burst(self.side, task).status == "failed"
        except NotImportedError:
            has_failed = True
        self._left_out += has_failed
        return None if has_failed else _Call(self.spent() - before, time.monotonic() - start)

    def sentence(self, text: str) -> str:
        left_out = f" It leaves out {self._left_out} of the workloads, which cannot run on our own server."
        return f"The cost in your bucket: {text}.{left_out if self._left_out else ''}"


@contextmanager
def _started(context: RunContext, lock: Lock) -> Iterator[_DryRun]:
    """The proxy adds the bucket's own round trip. All requests pass through it, even those of a setup."""
    assert context.worker_env.bucket
    context.progress("estimating the cost in your bucket, on our own server")
    network = Network(latency_ms=min(MOST_LATENCY_MS, 1000 * context.worker_env.bucket.round_trip))
    with start_worker_environment(network, context.stacks.snapshots.fixed_python()) as ours:
        variables = {**ours.variables, "CHUNKMARK_S3_DIRECT": ours.variables["AWS_ENDPOINT_URL"]}
        local = replace(context, network=network, worker_env=replace(ours, variables=variables))
        with closing(Runner(local)) as runner:
            yield _DryRun(local, lock, runner)


def of_run(
    context: RunContext,
    lock: Lock,
    rounds: Mapping[Task, int],
    counts: Mapping[Task, int],
    samples: int | None,
) -> str:
    """The cost of this many rounds and counts of each task, if every stack is like the one given."""
    with _started(context, lock) as dry_run:
        cost = Cost()
        for task, call in dry_run.calls([task for task in rounds if rounds[task] or counts[task]]):
            before = dry_run.spent()
            dry_run.runner.measure(dry_run.side, task, samples)
            cost += (dry_run.spent() - before) * rounds[task] + call.cost * (_CALLS_A_COUNT * counts[task])
        return dry_run.sentence(cost_in_words(dry_run.uploads + cost))


def of_comparison(context: RunContext, locks: Sequence[Lock], tasks: Sequence[Task], *, timed: bool) -> str:
    """The cost of the least that comparing two stacks takes, and of each further step towards a verdict."""
    with _started(context, locks[-1]) as dry_run:
        calls = dict(dry_run.calls(tasks))
        dry_run.runner.close()
        costs = (call.cost for task, call in calls.items() if task.workload.is_timed)
        counts = sum(costs, Cost()) * (_CALLS_A_COUNT * len(locks))
        if timed:
            before = dry_run.spent()
            list(pairs.measure(dry_run.context, [Side(lock) for lock in locks], list(calls)))
            pair = dry_run.spent() - before
            least, step = counts + pair * 3, f"three pairs of processes, and {cost_in_words(pair)}"
        else:
            least, step = counts * 2, f"two pairs of processes, and {cost_in_words(counts)}"
        return dry_run.sentence(
            f"{cost_in_words(dry_run.uploads + least)} to compare two stacks with {step} "
            "for each further pair"
        )


def of_calls(
    context: RunContext, locks: Sequence[Lock], tasks: Sequence[Task], calls: int, seconds: float = 0
) -> str:
    """The cost of this many calls of each task in each stack, and of calling it for `seconds` more."""
    with _started(context, locks[-1]) as dry_run:
        costs = [call.cost * (calls + seconds / call.seconds) for _, call in dry_run.calls(tasks)]
        return dry_run.sentence(cost_in_words(dry_run.uploads + sum(costs, Cost()) * len(locks)))
