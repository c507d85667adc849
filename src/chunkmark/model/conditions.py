"""What results must share to be drawn as one curve."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    cpu: str
    cores: int
    latency_ms: float
    bandwidth_mbps: float | None
