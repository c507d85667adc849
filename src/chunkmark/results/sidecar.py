"""Sidecars. Each of asv's result files has a `.jsonl` file beside it, for what asv's format cannot hold."""

import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from chunkmark.model.conditions import Conditions
from chunkmark.model.outcome import Outcome, Status
from chunkmark.model.sample import uses_server
from chunkmark.results import jsonl


class ResultDetails(BaseModel):
    """One line of a sidecar: how and when one workload was measured."""

    model_config = ConfigDict(frozen=True, extra="allow", ser_json_inf_nan="constants")

    workload: str  # the workload's label
    version: str  # the benchmark's version
    status: Status
    message: str
    sitting: str  # the name of the run
    rounds: int
    rounds_planned: int
    cpu: str
    cores: int
    latency_ms: float
    bandwidth_mbps: float | None
    # The value in asv's file when this line was written. If they differ, plain asv has measured it again.
    value: float | None
    cpu_seconds: float | None = None  # the median CPU time of a call
    cpu_missing: str = ""  # why a timing has no CPU time
    uses_server: bool | None = None  # whether any request passed the proxy; None if that is not known
    machine_bound_samples: int = 0  # in how many samples our server and proxy saturated the cores
    reference_seconds: float | None = None  # the median time of the reference task beside its samples

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.cpu, self.cores, self.latency_ms, self.bandwidth_mbps)


def cpu_fields(outcome: Outcome) -> dict[str, Any]:
    """The fields for an outcome's CPU time. If any sample lacks it, the others could be too low as well."""
    if reason := outcome.missing().get("cpu-time"):
        return {"cpu_missing": reason}
    seconds = outcome.values("cpu-time")
    return {"cpu_seconds": float(f"{statistics.median(seconds):.4g}")} if seconds else {}


def reference_fields(outcome: Outcome) -> dict[str, Any]:
    return {"reference_seconds": float(f"{seconds:.3g}")} if (seconds := outcome.reference_seconds) else {}


def server_fields(outcome: Outcome) -> dict[str, Any]:
    bound = sum(sample.is_machine_bound for sample in outcome.samples)
    return {"uses_server": uses_server(outcome.samples), "machine_bound_samples": bound}


def read(result_file: Path) -> dict[str, ResultDetails]:
    """The lines of a result file's sidecar, by the label of their workload."""
    return {line.workload: line for line in jsonl.read(result_file.with_suffix(".jsonl"), ResultDetails)}


def write(result_file: Path, lines: Iterable[ResultDetails]) -> None:
    ordered = sorted(lines, key=lambda line: line.workload)
    jsonl.write(
        result_file.with_suffix(".jsonl"), (line.model_dump(exclude_defaults=True) for line in ordered)
    )
