"""Stored counts. A count is valid on any machine, so all machines share one file for a stack and network."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from chunkmark.model.metrics import Metric
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload
from chunkmark.results import jsonl

FOLDER = "counts"
SUFFIX = ".counts.jsonl"


class StoredCounts(BaseModel):
    """One line of a file of counts: what is known of one workload."""

    model_config = ConfigDict(frozen=True, extra="allow")

    workload: str  # the workload's label
    version: str  # the benchmark's version
    values: dict[Metric, int | float] = {}  # a count for one of several repetitions need not be whole
    missing: dict[Metric, str] = {}  # why the workload has no such count, as when child processes do its work
    failed: dict[Metric, str] = {}  # why the last attempt failed; the next run tries again
    counter: str = ""  # what counted the instructions, as in "callgrind on AMD EPYC"

    @classmethod
    def empty(cls, workload: Workload) -> "StoredCounts":
        return cls(workload=workload.label, version=workload.benchmark["version"])

    def lacking(self, metrics: Iterable[Metric]) -> list[Metric]:
        """Those of the metrics that are still worth counting."""
        return [metric for metric in metrics if metric not in self.values and metric not in self.missing]

    def filled(
        self,
        values: Mapping[Metric, int | float],
        missing: Mapping[Metric, str],
        failed: Mapping[Metric, str],
    ) -> "StoredCounts":
        """These counts, with another machine's for the metrics that they lack."""
        values = self.values | {metric: values[metric] for metric in self.lacking(values)}
        missing = self.missing | {metric: missing[metric] for metric in self.lacking(missing)}
        reasons = {**failed, **self.failed}
        failed = {metric: why for metric, why in reasons.items() if metric not in {*values, *missing}}
        return self.model_copy(update={"values": values, "missing": missing, "failed": failed})

    def with_outcome(self, metrics: Sequence[Metric], outcome: Outcome, counter: str = "") -> "StoredCounts":
        """These counts, with some metrics replaced by the outcome of counting them."""
        values = {metric: count for metric, count in self.values.items() if metric not in metrics}
        missing = {metric: reason for metric, reason in self.missing.items() if metric not in metrics}
        failed = {metric: reason for metric, reason in self.failed.items() if metric not in metrics}
        for metric in metrics:
            if found := outcome.values(metric):
                values[metric] = int(found[0]) if found[0] % 1 == 0 else found[0]
            elif reason := outcome.missing().get(metric):
                # Instructions need a tool that this machine may lack and the next may have.
                (failed if metric == "instructions" else missing)[metric] = reason
            else:
                what = "counting failed" if outcome.status == "failed" else "it was skipped while counting"
                failed[metric] = f"{what}: {outcome.message}".removesuffix(": ")
        if "instructions" not in metrics:
            counter = self.counter
        elif "instructions" not in values:
            counter = ""
        return self.model_copy(
            update={"values": values, "missing": missing, "failed": failed, "counter": counter}
        )


class CountsFile:
    """The counts that belong to one of asv's result files, and to its namesakes of other machines."""

    def __init__(self, result_file: Path) -> None:
        self._path = result_file.parents[1] / FOLDER / f"{result_file.stem}{SUFFIX}"
        self._lines = {line.workload: line for line in jsonl.read(self._path, StoredCounts)}

    def of(self, workload: Workload) -> StoredCounts:
        """A workload's counts. Those of another version of its benchmark are ignored."""
        line = self._lines.get(workload.label)
        return (
            line if line and line.version == workload.benchmark["version"] else StoredCounts.empty(workload)
        )

    def put(self, counts: StoredCounts) -> None:
        self._lines[counts.workload] = counts
        lines = (line.model_dump(exclude_defaults=True) for _, line in sorted(self._lines.items()))
        jsonl.write(self._path, lines)
