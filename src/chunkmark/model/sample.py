"""A sample: the metrics of one call of a workload."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from chunkmark.model.metrics import Metric


@dataclass(frozen=True)
class Sample:
    values: Mapping[Metric, float]
    missing: Mapping[Metric, str] = field(default_factory=dict)  # why a metric could not be measured
