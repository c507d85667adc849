"""Comparing two stacks: pairs of processes are added until a workload has a verdict or its budget ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from chunkmark.compare.sampler import Sampler
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.stats import verdict
from chunkmark.stats.summary import Pair
from chunkmark.stats.verdict import Estimate, Verdict

DEFAULT_SECONDS = 60.0


@dataclass(frozen=True)
class Rules:
    threshold: float = verdict.DEFAULT_THRESHOLD
    pairs: int = verdict.DEFAULT_PAIRS  # the budget of each workload, in pairs of processes and in seconds
    seconds: float = DEFAULT_SECONDS
    questions: int = 1  # the allowed error is divided among the workloads, but by at least this number


@dataclass(frozen=True)
class Result:
    task: Task
    verdict: Verdict
    estimate: Estimate | None = None
    message: str = ""

    @property
    def is_change(self) -> bool:
        return self.verdict in ("better", "worse")


@dataclass
class _Trial:
    pairs: list[Pair] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def is_out_of_time(self, next_look: int, budget: float) -> bool:
        # The first pair is not charged, since it may have had to write the test data.
        return sum(self.seconds[1:]) + self.seconds[-1] * (next_look - len(self.pairs)) > budget


def compare(
    sampler: Sampler,
    sides: Sequence[Side],
    tasks: Sequence[Task],
    rules: Rules,
    is_settled: Callable[[Estimate], bool] | None = None,
) -> list[Result]:
    """Sampling a workload stops at its verdict or, if `is_settled` is given, once that returns True."""
    looks = verdict.looks(rules.pairs)
    error = verdict.ERROR / len(looks) / max(len(tasks), rules.questions)
    trials = {task: _Trial() for task in tasks}
    results: dict[Task, Result] = {}

    def look(task: Task, trial: _Trial) -> Result | None:
        count = len(trial.pairs)
        if task.workload.is_count and (counted := verdict.exact(trial.pairs)):
            return Result(task, verdict.judge(counted, rules.threshold, last=True), counted)
        if count not in looks:
            return None
        found = verdict.estimate(trial.pairs, error)
        last = count == looks[-1] or (
            count > looks[0] and trial.is_out_of_time(looks[looks.index(count) + 1], rules.seconds)
        )
        judged = verdict.judge(found, rules.threshold, last)
        if is_settled:
            done = is_settled(found)
        else:
            hopeless = verdict.is_hopeless(trial.pairs, error, rules.threshold, rules.pairs)
            done = hopeless or judged != "inconclusive"
        return Result(task, judged, found) if done or last else None

    while unsettled := [task for task in tasks if task not in results]:
        number = len(trials[unsettled[0]].pairs) + 1
        if len(tasks) > 1:
            sampler.progress(
                f"pair {number} of at most {rules.pairs}: {len(unsettled)} of {len(tasks)} unsettled"
            )
        for task, found, seconds in sampler.pairs(sides, unsettled):
            if isinstance(found, NoValueError):
                results[task] = Result(
                    task, "failed" if found.outcome.status == "failed" else "skipped", None, str(found)
                )
                continue
            trials[task].pairs.append(found)
            trials[task].seconds.append(seconds)
            if result := look(task, trials[task]):
                results[task] = result
    return [results[task] for task in tasks]
