"""A rough estimate of how long a comparison of many workloads will take."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from chunkmark.compare.comparison import follow_up_budgets
from chunkmark.compare.result import Rules
from chunkmark.results.timings import StoredResult
from chunkmark.runner import pairs
from chunkmark.runner.tasks import Task, by_module

FEWEST_WORKLOADS = 10  # with fewer, no estimate is printed

# These fit the first pass over the small catalogue on 2 cores.
_SECONDS_A_MODULE = 6
_SECONDS_A_WORKLOAD = 0.8  # for its setups and checks
_CALLS_A_TIMING = 16
_UNKNOWN_CALL_SECONDS = 0.05
_SHORT_PASS, _FULL_PASS = 0.75, 1.6  # with one short pair, and with three full ones


def expected(tasks: Sequence[Task], recorded: Iterable[StoredResult], rules: Rules) -> str:
    """A sentence for the user. The time of a call is taken from the recorded history, where it has one."""
    times = defaultdict(list)
    for result in recorded:
        if result.value is not None:
            times[result.workload.label].append(result.value)
    calls = sum(
        statistics.median(times.get(task.workload.label) or [_UNKNOWN_CALL_SECONDS])
        for task in tasks
        if task.workload.is_timed
    )
    seconds = (
        _SECONDS_A_MODULE * len(by_module(tasks)) + _SECONDS_A_WORKLOAD * len(tasks) + _CALLS_A_TIMING * calls
    )
    seconds *= _SHORT_PASS if len(tasks) > pairs.MANY_WORKLOADS else _FULL_PASS
    follow_up = rules.seconds * follow_up_budgets(len(tasks), rules)
    return (
        f"{len(tasks)} workloads: the first pass takes roughly {_minutes(seconds)} on 2 cores, "
        f"and following up what it finds at most {_minutes(follow_up)} more."
    )


def _minutes(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} s"
