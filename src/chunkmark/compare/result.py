"""The rules of a comparison, and its result for one workload."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from chunkmark.model.metrics import METRICS, Metric
from chunkmark.runner.runner import NoValueError
from chunkmark.runner.tasks import Task
from chunkmark.stats import verdict
from chunkmark.stats.verdict import Estimate, Verdict


@dataclass(frozen=True)
class Rules:
    threshold: float = verdict.DEFAULT_THRESHOLD
    pairs: int = verdict.DEFAULT_PAIRS  # each workload's budget, in pairs of processes and in seconds
    seconds: float = 60.0
    questions: int = 1  # the allowed error is divided among the workloads, but by at least this number
    metric: Metric = "time"
    budgets: float = 4  # after the first look, all workloads together get this many times `seconds`


@dataclass(frozen=True)
class Result:
    task: Task
    verdict: Verdict
    estimate: Estimate | None = None
    message: str = ""
    metric: Metric = "time"
    counts: Mapping[Metric, "Result"] = field(default_factory=dict)  # the other metrics that were measured
    missing: Mapping[Metric, str] = field(default_factory=dict)  # why the remaining ones could not be
    uses_server: bool | None = None
    is_machine_bound: bool = False  # whether any timing of either stack was

    @classmethod
    def without_value(cls, task: Task, error: NoValueError, metric: Metric) -> "Result":
        return cls(
            task, "failed" if error.outcome.status == "failed" else "skipped", None, str(error), metric
        )

    @property
    def is_change(self) -> bool:
        return self.verdict in ("better", "worse")

    @property
    def log_ratio(self) -> float:
        """The signed size of the change: 0.69 for a doubling, -0.69 for a halving, and 0 with no estimate."""
        return verdict.log_ratio(self.estimate) if self.estimate else 0

    @property
    def unit(self) -> str:
        return self.task.workload.unit if self.metric == "time" else METRICS[self.metric].unit

    @property
    def moved_counts(self) -> list["Result"]:
        return [one for metric, one in self.counts.items() if one.is_change and METRICS[metric].is_count]

    @property
    def has_any_verdict(self) -> bool:
        """Whether its own metric or its calls are settled, or any other count has moved."""
        calls = self.counts.get("calls")
        return self.verdict != "inconclusive" or bool(
            self.moved_counts or (calls and calls.verdict == "unchanged")
        )
