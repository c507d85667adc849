"""The outcome of measuring a workload, in one round or in several."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from chunkmark.model.metrics import Metric
from chunkmark.model.sample import Sample

Status = Literal["ok", "skipped", "failed"]

IS_NAN = "the value is NaN"  # the message of a skip, since that is how asv stores a NaN
NOTABLY_SLOW = 1.25  # users are told if the reference task took this many times as long as elsewhere


@dataclass(frozen=True)
class Outcome:
    status: Status
    samples: Sequence[Sample] = ()
    number: int | None = None  # how many calls asv timed together; None for a `track_` benchmark
    message: str = ""

    @classmethod
    def of(cls, values: Iterable[float], number: int | None = None) -> "Outcome":
        """A successful outcome whose samples hold only the benchmark's own value."""
        return cls("ok", [Sample({"time": value}) for value in values], number)

    def values(self, metric: Metric = "time") -> list[float]:
        return [sample.values[metric] for sample in self.samples if metric in sample.values]

    @property
    def reference_seconds(self) -> float | None:
        """The median time of the reference task beside these samples."""
        times = [sample.reference_seconds for sample in self.samples if sample.reference_seconds]
        return statistics.median(times) if times else None

    def missing(self) -> dict[Metric, str]:
        """The metrics that some sample lacks, each with the reason."""
        return {metric: reason for sample in self.samples for metric, reason in sample.missing.items()}


def skip_if_package_absent(outcome: Outcome, absent: Iterable[str]) -> Outcome:
    """Turn a failure into a skip if it is only the import of a package that the stack does not have."""
    if re.match(r"(ModuleNotFound|Import)Error", outcome.message):
        for package in absent:
            if re.search(rf"\b{re.escape(package)}\b(?!/)", outcome.message):
                return Outcome("skipped", message=f"it has no {package}")
    return outcome


def combine(rounds: Sequence[Outcome]) -> Outcome:
    """Pool the samples of several rounds. If any round failed or was skipped, that is the outcome."""
    for status in ("failed", "skipped"):
        for outcome in rounds:
            if outcome.status == status:
                return outcome
    return Outcome("ok", [sample for outcome in rounds for sample in outcome.samples], rounds[0].number)
