"""A sample: the metrics of one call of a workload."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# `time` is the benchmark's own value. That is its wall time, or what a `track_` benchmark returns.
Metric = Literal["time", "cpu-time", "calls", "instructions", "memory", "requests", "traffic"]


@dataclass(frozen=True)
class Sample:
    values: Mapping[Metric, float]
    missing: Mapping[Metric, str] = field(default_factory=dict)  # why a metric could not be measured
