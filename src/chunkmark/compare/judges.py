"""Deciding whether a stack has a known step."""

from dataclasses import dataclass

from chunkmark.compare.comparison import Rules, compare
from chunkmark.compare.culprits import BrokenError, UnresolvedError
from chunkmark.compare.sampler import Sampler
from chunkmark.model.lock import Lock
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stats import verdict
from chunkmark.stats.verdict import Estimate


@dataclass(frozen=True)
class PairedJudge:
    """Compares a stack with the `baseline`, which is the stack before the step."""

    sampler: Sampler
    task: Task
    rules: Rules
    baseline: Lock
    step: Estimate

    def has_step(self, lock: Lock) -> bool:
        self.sampler.progress(f"  trying {lock.name}")
        (result,) = compare(
            *(self.sampler, [Side(self.baseline), Side(lock)], [self.task], self.rules),
            is_settled=lambda found: verdict.has_step(found, self.step) is not None,
        )
        if not result.estimate:
            raise BrokenError(f"the workload {result.message}")
        if (answer := verdict.has_step(result.estimate, self.step)) is None:
            raise UnresolvedError(f"{lock.name} did not settle in {result.estimate.pairs} pairs.")
        return answer
