"""Comparing two stacks.

Every workload gets its counts and three pairs of processes, or one pair if there are many workloads. Further
pairs go first to the workloads whose counts or first timings suggest a change, until they have a verdict or
the budget ends.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from chunkmark.compare.counts import Counts
from chunkmark.compare.result import Result, Rules
from chunkmark.compare.sampler import Sampler
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.sample import uses_server
from chunkmark.runner.pairs import MANY_WORKLOADS, SamplePair
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.stats import verdict
from chunkmark.stats.summary import Pair
from chunkmark.stats.verdict import Estimate

IsSettled = Callable[[Result], bool | None]


class _Trial:
    """The pairs of one workload, and its result as of the last look."""

    def __init__(self, task: Task, rules: Rules, error: float, is_settled: IsSettled | None) -> None:
        self.task = task
        self.result = Result(task, "inconclusive", metric=rules.metric)
        self.is_over = False
        self._rules = rules
        self._looks = verdict.looks(rules.pairs)
        self._error = error
        self._is_settled = is_settled
        self._samples: list[SamplePair] = []
        self._seconds: list[float] = []

    def _pairs(self, metric: Metric) -> list[Pair]:
        return [(before.values[metric], after.values[metric]) for before, after in self._samples]

    def add(self, samples: SamplePair | NoValueError, seconds: float) -> None:
        metric = self._rules.metric
        if isinstance(samples, NoValueError):
            self.result, self.is_over = Result.without_value(self.task, samples, metric), True
            return
        missing = {**self.result.missing, **samples[0].missing, **samples[1].missing}
        self.result = replace(self.result, missing=missing)
        if metric in missing:
            self.result, self.is_over = Result(self.task, "skipped", None, missing[metric], metric), True
            return
        self._samples.append(samples)
        self._seconds.append(seconds)
        if self.task.workload.is_exact and (exact := verdict.exact(self._pairs(metric))):
            judged = verdict.judge(exact, self._rules.threshold, last=True)
            self.result, self.is_over = replace(self.result, verdict=judged, estimate=exact), True
        elif len(self._samples) in self._looks:
            self._look()

    def judge_first_pair(self) -> None:
        """Give a workload an estimate from its first pair, which is all that most get among many workloads.

        A timing stays unsettled. Any other value is `unchanged` if both stacks gave the same, or, unless it
        is exact, if they differ by at most a fifth of the threshold (1% by default).
        """
        if self.is_over:
            return
        workload, (before, after) = self.task.workload, self._pairs(self._rules.metric)[0]
        self.result = replace(self.result, estimate=Estimate(before, after, None, None, pairs=1))
        if workload.is_exact and before == after:
            ratio = 1.0 if before else None
            self.result = replace(self.result, estimate=Estimate(before, after, ratio, ratio, 1, exact=True))
            self.is_over = True
        elif not (workload.is_exact or workload.is_timed or workload.unit == "seconds"):
            self.is_over = abs(after - before) <= abs(before) * self._rules.threshold / 5
        if self.is_over:
            self.result = replace(self.result, verdict="unchanged")

    def add_counts(self, counts: Mapping[Metric, Result]) -> None:
        missing = {metric: one.message for metric, one in counts.items() if not one.estimate}
        measured = {metric: one for metric, one in counts.items() if one.estimate}
        self.result = replace(self.result, counts=measured, missing={**self.result.missing, **missing})

    def _look(self) -> None:
        rules, pairs = self._rules, self._pairs(self._rules.metric)
        found = verdict.estimate(pairs, self._error)
        # The first pair is not charged, since it may have had to write the test data.
        is_out_of_time = (
            self.has_follow_up and sum(self._seconds[1:]) + self.seconds_to_next_look > rules.seconds
        )
        last = len(pairs) == self._looks[-1] or is_out_of_time
        self.result = replace(
            self.result, verdict=verdict.judge(found, rules.threshold, last), estimate=found
        )
        is_settled = self._is_settled(self.result) if self._is_settled else None
        if is_settled is None:
            is_hopeless = verdict.is_hopeless(pairs, self._error, rules.threshold, rules.pairs)
            is_settled = self.result.verdict != "inconclusive" or (
                is_hopeless and not self.result.moved_counts
            )
        self.is_over = last or is_settled

    def final(self) -> Result:
        """The result, judged as at a last look, with the CPU time of the same pairs among its counts."""
        result, threshold = self.result, self._rules.threshold
        if not (found := result.estimate):
            return result
        samples = [sample for pair in self._samples for sample in pair]
        is_bound = any(sample.is_machine_bound for sample in samples)
        result = replace(result, uses_server=uses_server(samples), is_machine_bound=is_bound)
        if found.pairs > 1:
            result = replace(result, verdict=verdict.judge(found, threshold, last=True))
        if not self.task.workload.is_timed or "cpu-time" in result.missing:
            return result
        pairs = self._pairs("cpu-time")[: found.pairs]
        cpu = verdict.estimate(pairs, self._error) if pairs[1:] else Estimate(*pairs[0], None, None, pairs=1)
        cpu_time = Result(self.task, verdict.judge(cpu, threshold, last=True), cpu, metric="cpu-time")
        return replace(result, counts={"cpu-time": cpu_time, **result.counts})

    @property
    def has_follow_up(self) -> bool:
        return len(self._samples) > self._looks[0]

    @property
    def is_suspect(self) -> bool:
        """Whether a count has moved, or the ratio so far is more than half the threshold from 1."""
        size = abs(self.result.log_ratio)
        return bool(self.result.moved_counts) or size > math.log1p(self._rules.threshold) / 2

    def _seconds_until(self, pairs: int) -> float:
        return self._seconds[-1] * (pairs - len(self._samples))

    @property
    def seconds_to_next_look(self) -> float:
        return self._seconds_until(
            next((n for n in self._looks if n > len(self._samples)), len(self._samples))
        )

    @property
    def seconds_to_verdict(self) -> float:
        """A guess from the pairs so far. If no verdict is in sight, it is the time of all remaining pairs."""
        rules = self._rules
        if len(self._samples) < self._looks[0]:  # a larger ratio is likely to settle sooner
            size = abs(self.result.log_ratio)
            return self._seconds_until(
                min(rules.pairs, self._looks[0] + round(1 / max(size, 1 / rules.pairs)))
            )
        needed = verdict.pairs_needed(self._pairs(rules.metric), self._error, rules.threshold, rules.pairs)
        return self._seconds_until(needed or rules.pairs)


def compare(
    sampler: Sampler,
    sides: Sequence[Side],
    tasks: Sequence[Task],
    rules: Rules,
    counts: Counts | None = None,
    is_settled: IsSettled | None = None,
) -> list[Result]:
    """A result for each task, in the metric that the rules name.

    With `counts`, a timing's result has the usual counts beside it. Sampling a workload stops at its verdict,
    unless `is_settled` answers True or False in place of None.
    """
    usable = [task for task in tasks if rules.metric == "time" or task.workload.is_timed]
    if METRICS[rules.metric].is_count:
        results = (counts or Counts(sampler)).compare(sides, usable, rules)
    else:
        results = _compare_timings(sampler, sides, usable, rules, counts, is_settled)
    found = {result.task: result for result in results}
    reason = f"only a timed workload has {METRICS[rules.metric].words}"
    return [found.get(task) or Result(task, "skipped", None, reason, rules.metric) for task in tasks]


def _compare_timings(
    sampler: Sampler,
    sides: Sequence[Side],
    tasks: Sequence[Task],
    rules: Rules,
    counts: Counts | None,
    is_settled: IsSettled | None,
) -> list[Result]:
    looks = verdict.looks(rules.pairs)
    error = verdict.ERROR / len(looks) / max(len(tasks), rules.questions)
    trials = {task: _Trial(task, rules, error, is_settled) for task in tasks}

    def add_pair(chosen: Sequence[_Trial], purpose: str) -> float:
        if len(tasks) > 1 and chosen:
            sampler.progress(f"timing {len(chosen)} of {len(tasks)} workloads, {purpose}")
        spent = 0.0
        for task, samples, seconds in sampler.pairs(sides, [t for t in tasks if trials[t] in chosen]):
            trials[task].add(samples, seconds)
            spent += seconds
        return spent

    def unsettled() -> list[_Trial]:
        return [trial for trial in trials.values() if not trial.is_over]

    is_many = len(tasks) > MANY_WORKLOADS and math.isfinite(rules.budgets)
    first_pairs = 1 if is_many else looks[0]
    for number in range(1, first_pairs + 1):
        add_pair(unsettled(), f"pair {number} of the first {first_pairs}")
        if counts and number == 1:  # after the first pair, so that a workload that hangs does so only once
            timed = [trial.task for trial in unsettled() if trial.task.workload.is_timed]
            for task, found in counts.beside_time(sides, timed, rules.threshold).items():
                trials[task].add_counts(found)
    for trial in trials.values() if is_many else ():
        trial.judge_first_pair()
    spent, follow_up = 0.0, replace(rules, budgets=follow_up_budgets(len(tasks), rules))
    while chosen := _worth_a_pair(unsettled(), follow_up, spent):
        spent += add_pair(chosen, f"following up, {spent:.0f} s spent on that")
    return [trial.final() for trial in trials.values()]


def follow_up_budgets(workloads: int, rules: Rules) -> float:
    """The first pass over many workloads is long already, so they get half the usual follow-up."""
    return rules.budgets / 2 if workloads > MANY_WORKLOADS else rules.budgets


def _worth_a_pair(unsettled: Sequence[_Trial], rules: Rules, spent: float) -> list[_Trial]:
    """The workloads that get the next pair: the suspects first, and of those the quickest to settle.

    Suspects share `rules.budgets` budgets. The others go on only while the first budget lasts.
    """
    chosen: list[_Trial] = []
    planned = spent
    for trial in sorted(unsettled, key=lambda one: (not one.is_suspect, one.seconds_to_verdict)):
        limit = rules.seconds * (rules.budgets if trial.is_suspect or math.isinf(rules.budgets) else 1)
        is_only_one = len(unsettled) == 1 and not trial.has_follow_up  # a fourth pair is always allowed
        if planned + trial.seconds_to_next_look <= limit or is_only_one:
            chosen.append(trial)
            planned += min(trial.seconds_to_verdict, rules.seconds)
    return chosen
