"""Comparing counts. A count does not drift with the machine, so a stack's samples serve every comparison."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from chunkmark.compare.result import Result, Rules
from chunkmark.compare.sampler import Sampler
from chunkmark.model.metrics import LEAST_MEMORY_BYTES, USUAL_COUNTS, Metric
from chunkmark.model.outcome import Outcome, combine
from chunkmark.runner.counting import CountRequest
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.stats import verdict

Wanted = Mapping[Task, Sequence[Metric]]

_LOOKS = (2, 3, 4, 6, 8)  # the numbers of processes on each side after which a count is judged
_LOOKS_BESIDE_TIME = (1, 2, 3)
_ERROR_BESIDE_TIME = 0.001  # for each count
# Peak allocation depends on how threads overlap, so two processes can agree by chance.
_FEWEST_FOR_MEMORY = 3
# Tracing allocations is slow. Among many workloads, memory is counted again only if it moved this much.
_MANY_WORKLOADS, _LEAST_MEMORY_RATIO = 20, 1.25


class Counts:
    """The counts that a command has taken so far."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._outcomes: defaultdict[tuple[str, Task], list[Outcome]] = defaultdict(list)

    def take(self, sides: Sequence[Side], wanted: Wanted, samples: int) -> None:
        """Count until each side has this many samples of each metric, or is known to have none."""
        distinct = {side.key: side for side in sides}.values()
        while requests := [
            CountRequest(side, task, lacking)
            for task, metrics in wanted.items()
            for side in distinct
            if (lacking := [metric for metric in metrics if self._lacks(side, task, metric, samples)])
        ]:
            for request, outcome in self._sampler.counts(requests):
                self._outcomes[request.side.key, request.task].append(outcome)

    def _lacks(self, side: Side, task: Task, metric: Metric, samples: int) -> bool:
        return not self.problem(side, task, metric) and len(self.values(side, task, metric)) < samples

    def outcome(self, side: Side, task: Task) -> Outcome:
        return combine(self._outcomes[side.key, task] or [Outcome("ok")])

    def values(self, side: Side, task: Task, metric: Metric) -> list[float]:
        return self.outcome(side, task).values(metric)

    def problem(self, side: Side, task: Task, metric: Metric) -> NoValueError | None:
        """Why a side has no such count: the workload failed or was skipped, or the count would be too low."""
        outcome = self.outcome(side, task)
        if reason := outcome.missing().get(metric):
            outcome = Outcome("skipped", message=reason)
        return None if outcome.status == "ok" else NoValueError(side.lock, outcome)

    def compare(self, sides: Sequence[Side], tasks: Sequence[Task], rules: Rules) -> list[Result]:
        """Verdicts on the count that the rules name. Their intervals hold together, as those of time do."""
        looks = [look for look in _LOOKS if look <= rules.pairs]
        error = verdict.ERROR / len(looks) / max(len(tasks), rules.questions)
        found = self._settle(sides, {task: [rules.metric] for task in tasks}, rules.threshold, looks, error)
        return [
            replace(found[task][rules.metric], counts={m: r for m, r in found[task].items() if r.estimate})
            for task in tasks
        ]

    def beside_time(
        self, sides: Sequence[Side], tasks: Sequence[Task], threshold: float
    ) -> dict[Task, dict[Metric, Result]]:
        """Quick verdicts on the usual counts. Only those that differ in the first process are taken again."""
        wanted = dict.fromkeys(tasks, USUAL_COUNTS)
        return self._settle(sides, wanted, threshold, _LOOKS_BESIDE_TIME, _ERROR_BESIDE_TIME)

    def _settle(
        self, sides: Sequence[Side], wanted: Wanted, threshold: float, looks: Sequence[int], error: float
    ) -> dict[Task, dict[Metric, Result]]:
        results: dict[Task, dict[Metric, Result]] = {task: {} for task in wanted}
        is_many = len(wanted) > _MANY_WORKLOADS and looks[0] == 1
        for look in looks:
            if not wanted:
                break
            if len(results) > 1:
                self._sampler.progress(
                    f"counting {len(wanted)} workloads, process {look} of at most {looks[-1]}"
                )
            self.take(sides, wanted, look)
            unsettled = defaultdict(list)
            for task, metrics in wanted.items():
                for metric in metrics:
                    result = results[task][metric] = self._judge(
                        sides, task, metric, threshold, error, look == looks[-1]
                    )
                    if result.verdict == "inconclusive" and not (is_many and _is_slight_memory(result)):
                        unsettled[task].append(metric)
            wanted = unsettled
        return results

    def _judge(
        self, sides: Sequence[Side], task: Task, metric: Metric, threshold: float, error: float, last: bool
    ) -> Result:
        if problems := [problem for side in sides if (problem := self.problem(side, task, metric))]:
            return Result.without_value(task, min(problems, key=lambda one: one.outcome.status), metric)
        befores, afters = (self.values(side, task, metric) for side in sides)
        found = verdict.estimate_unpaired(befores, afters, error)
        repeats = found.pairs > 1 and len(set(befores)) == len(set(afters)) == 1
        if repeats and (metric == "requests" or not found.before):
            found = replace(found, exact=True)
        difference = abs(found.after - found.before)
        if (
            metric == "memory"
            and difference < LEAST_MEMORY_BYTES
            and max(*befores, *afters) < LEAST_MEMORY_BYTES / threshold
        ):
            judged: verdict.Verdict = "unchanged"
        elif found.pairs == 1:
            allowed = 0 if metric == "requests" else found.before * threshold / 2
            judged = "unchanged" if difference <= allowed else "inconclusive"
        elif metric == "memory" and found.pairs < _FEWEST_FOR_MEMORY:
            judged = "inconclusive"
        else:
            judged = verdict.judge(found, threshold, last)
        return Result(task, judged, found, metric=metric)


def _is_slight_memory(result: Result) -> bool:
    return result.metric == "memory" and abs(result.log_ratio) < math.log(_LEAST_MEMORY_RATIO)
