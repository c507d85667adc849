"""A sample: the metrics of one call of a workload."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from chunkmark.model.metrics import Metric

MACHINE_BOUND = (
    "bound by this machine: the local server and proxy saturated its cores, so a real bucket may be faster"
)


@dataclass(frozen=True)
class Sample:
    values: Mapping[Metric, float]
    missing: Mapping[Metric, str] = field(default_factory=dict)  # why a metric could not be measured
    uses_server: bool | None = None  # whether any request passed the proxy in its round; None without a proxy
    is_machine_bound: bool = False  # whether our server and proxy saturated the cores
    reference_seconds: float | None = None  # the reference task's mean time before and after its round


def uses_server(samples: Iterable[Sample]) -> bool | None:
    """Whether any of the samples used the server, or None if none of them tells."""
    return max((one.uses_server for one in samples if one.uses_server is not None), default=None)
