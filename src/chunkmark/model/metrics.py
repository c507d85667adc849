"""The metrics: the things that are measured of one call of a workload."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

# `time` is the benchmark's own value. That is its wall time, or what a `track_` benchmark returns.
Metric = Literal["time", "cpu-time", "calls", "instructions", "memory", "requests", "traffic"]


@dataclass(frozen=True)
class Description:
    unit: str
    column: str  # its name in `chunkmark export`
    words: str  # as in "18% more calls"
    is_count: bool = True  # a count barely depends on the machine or its load


METRICS: Mapping[Metric, Description] = {
    "time": Description("seconds", "value", "time", is_count=False),
    "cpu-time": Description("seconds", "cpu_seconds", "CPU time", is_count=False),
    "calls": Description("calls", "calls", "calls"),
    "instructions": Description("instructions", "instructions", "instructions"),
    "memory": Description("bytes", "peak_bytes", "memory"),
    "requests": Description("requests", "requests", "requests"),
    "traffic": Description("bytes", "traffic_bytes", "traffic"),
}

# Peak allocation wobbles by a few kilobytes with the objects that the interpreter happens to have at hand.
LEAST_MEMORY_BYTES = 32_000

# Every timed workload gets these. Instructions are counted only on request, since that can take minutes.
USUAL_COUNTS: tuple[Metric, ...] = ("calls", "memory", "requests", "traffic")
