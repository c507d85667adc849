"""Deciding whether a stack has a known step, by a count or by a paired comparison."""

import statistics
from dataclasses import dataclass, replace
from typing import Protocol

from chunkmark.compare.comparison import compare
from chunkmark.compare.counts import Counts
from chunkmark.compare.result import Result, Rules
from chunkmark.compare.sampler import Sampler
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.runner.runner import Side
from chunkmark.stats import verdict
from chunkmark.stats.verdict import Estimate

_MOST_COUNTS = 5  # samples of one stack
_NOISY_BUDGETS = 4  # a stack may take this many times a workload's budget before it is judged as it stands


class BrokenError(Exception):
    """The workload does not run in a stack that was tried."""


@dataclass(frozen=True)
class Judgement:
    has_step: bool
    before: float  # the value in the stack before the step
    value: float
    what: str  # the metric, in words

    def __str__(self) -> str:
        size = f"{self.value / self.before:.3g}x" if self.before else f"{self.value:g}, from 0"
        return f"{self.what} {size}, {'with' if self.has_step else 'without'} the change"


class Judge(Protocol):
    def judge(self, lock: Lock) -> Judgement:
        """Raises BrokenError if the workload has no value in this stack."""


@dataclass(frozen=True)
class PairedJudge:
    """Compares a stack with the `baseline`, which is the stack before the `step`."""

    sampler: Sampler
    rules: Rules
    baseline: Lock
    step: Result

    def judge(self, lock: Lock) -> Judgement:
        whole = _estimate(self.step)
        rules = replace(self.rules, pairs=self.rules.pairs * 2, seconds=self.rules.seconds * _NOISY_BUDGETS)
        (result,) = compare(
            *(self.sampler, [Side(self.baseline), Side(lock)], [self.step.task], rules),
            is_settled=lambda one: verdict.has_step(_estimate(one), whole) is not None,
        )
        found = _estimate(result)
        answer = verdict.has_step(found, whole)
        if answer is None:  # the nearer side is the best guess, and the final check catches a wrong one
            answer = verdict.log_ratio(found) / verdict.log_ratio(whole) > 0.4
        is_value = self.step.metric == "time" and not self.step.task.workload.is_timed
        return Judgement(
            answer, found.before, found.after, "value" if is_value else METRICS[self.step.metric].words
        )


@dataclass(frozen=True)
class CountJudge:
    """Counts a stack, and needs no baseline beside it. It has the step if it is a third of the way there."""

    counts: Counts
    step: Result

    def judge(self, lock: Lock) -> Judgement:
        side, task, metric, whole = Side(lock), self.step.task, self.step.metric, _estimate(self.step)
        mark = whole.before + (whole.after - whole.before) / 3
        noise = whole.before * (whole.high - whole.low) / 2 if whole.low and whole.high else 0
        for samples in range(1, _MOST_COUNTS + 1):
            self.counts.take([side], {task: [metric]}, samples)
            if problem := self.counts.problem(side, task, metric):
                raise BrokenError(f"the workload {problem}")
            value = statistics.median(self.counts.values(side, task, metric))
            if abs(value - mark) >= min(noise, abs(whole.after - whole.before) / 4):
                break
        has_step = (value >= mark) if whole.after > whole.before else (value <= mark)
        return Judgement(has_step, whole.before, value, METRICS[metric].words)


def _estimate(result: Result) -> Estimate:
    if not result.estimate:
        raise BrokenError(f"the workload {result.message}")
    return result.estimate
