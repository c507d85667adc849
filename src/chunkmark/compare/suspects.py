"""Where in a range of stacks to look for steps: in recorded curves, or else in a rough survey."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from chunkmark.compare.counts import Counts
from chunkmark.compare.sampler import Sampler
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.network import Network
from chunkmark.model.outcome import IS_NAN, Outcome, combine
from chunkmark.results import networks
from chunkmark.results.timings import StoredResult
from chunkmark.runner import machine
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.stats import steps
from chunkmark.stats.steps import Curve

OnFailure = Callable[[Task, Lock, str], None]

_ROUNDS = 2


@dataclass(frozen=True)
class Suspect:
    task: Task
    positions: tuple[int, int]  # of the stacks on either side of the step
    size: float = 0.0
    origin: int | None = (
        None  # for an exact value, the first stack with the value before the step, if earlier
    )


def suspects_in(task: Task, curve: Curve, threshold: float, is_exact: bool) -> list[Suspect]:
    threshold = 0 if is_exact else threshold
    found = steps.suspects(curve, threshold)
    known = [position for position, value in enumerate(curve) if value is not None]
    if known and not found:  # a slope may add up to a change
        ends_only = [value if at in (known[0], known[-1]) else None for at, value in enumerate(curve)]
        found = steps.suspects(ends_only, threshold)
    starts = [*known[:1], *(right for _, right, _ in found)]
    return [
        Suspect(task, (left, right), size, start if is_exact and start < left else None)
        for (left, right, size), start in zip(found, starts, strict=False)
    ]


def recorded_curves(
    results: Iterable[StoredResult], locks: Sequence[Lock], network: Network
) -> dict[str, list[StoredResult]]:
    """For each workload, a curve that one run recorded in all these stacks. This machine's is preferred."""
    runs: defaultdict[tuple[bool, str, str, str], dict[str, StoredResult]] = defaultdict(dict)
    own = machine.default_name()
    for result in networks.under(list(results), network):
        run = result.details.sitting if result.details else ""
        runs[result.machine == own, run, result.machine, result.workload.label][result.identity] = result
    return {
        key[-1]: [found[lock.identity] for lock in locks]
        for key, found in sorted(runs.items())
        if all(lock.identity in found for lock in locks)
    }


def recorded_values(
    results: Iterable[StoredResult], locks: Sequence[Lock], network: Network, metric: Metric
) -> dict[tuple[str, str], Curve]:
    """The whole recorded curves of a metric, by the workload's label and the benchmark's version.

    A count may come from any machine and run. If a timing lacks the metric, its curve is not whole.
    """
    results = [one for one in results if one.status != "ok" or one.value_of(metric) is not None]
    if METRICS[metric].is_count:
        by_label: defaultdict[str, dict[str, StoredResult]] = defaultdict(dict)
        for result in sorted(networks.under(results, network), key=lambda one: one.status == "ok"):
            by_label[result.workload.label][result.identity] = result
        whole = [found for found in by_label.values() if all(lock.identity in found for lock in locks)]
        curves = [[found[lock.identity] for lock in locks] for found in whole]
    else:
        curves = list(recorded_curves(results, locks, network).values())
    return {
        (curve[0].workload.label, curve[0].workload.benchmark["version"]): [
            one.value_of(metric) for one in curve
        ]
        for curve in curves
    }


def survey(
    sampler: Sampler,
    counts: Counts,
    locks: Sequence[Lock],
    tasks: Sequence[Task],
    metric: Metric,
    on_failure: OnFailure,
) -> dict[Task, Curve]:
    """Rough curves: one sample of a count, or the median of two shuffled rounds of a timing."""
    outcomes: defaultdict[tuple[Task, str], list[Outcome]] = defaultdict(list)
    if METRICS[metric].is_count:
        counts.take([Side(lock) for lock in locks], {task: [metric] for task in tasks}, 1)
        for task in tasks:
            for lock in locks:
                outcomes[task, lock.identity].append(counts.outcome(Side(lock), task))
    else:
        for number in range(_ROUNDS):
            due = [task for task in tasks if not (number and task.workload.is_exact)]
            for lock, task, outcome in sampler.round(locks, due):
                outcomes[task, lock.identity].append(outcome)
    curves: dict[Task, Curve] = {task: [] for task in tasks}
    for task, curve in curves.items():
        for lock in locks:
            outcome = combine(outcomes[task, lock.identity])
            has_turned_nan = outcome.message == IS_NAN and bool(curve) and curve[-1] is not None
            if outcome.status == "failed" or has_turned_nan:
                on_failure(task, lock, str(NoValueError(lock, outcome)))
            elif reason := outcome.missing().get(metric):
                on_failure(task, lock, f"it has no {METRICS[metric].words}, since {reason}")
            curve.append(statistics.median(values) if (values := outcome.values(metric)) else None)
    return curves
