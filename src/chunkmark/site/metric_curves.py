"""A workload's curves of its other metrics, in the same form as its curve of time."""

from dataclasses import replace

from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.workload import Workload
from chunkmark.results.timings import StoredResult
from chunkmark.site.curves import WorkloadCurve


def curve_of(curve: WorkloadCurve, metric: Metric) -> WorkloadCurve:
    """The curve of one metric. A month that lacks the metric is a gap, like a skipped one."""
    if metric == "time":
        return curve
    described = METRICS[metric]
    benchmark = {**curve.workload.benchmark, "unit": described.unit}
    workload = replace(
        curve.workload, benchmark=benchmark | ({"type": "track"} if described.is_count else {})
    )
    return WorkloadCurve(
        workload, {day: _result(one, workload, metric) for day, one in curve.results.items()}
    )


def _result(result: StoredResult, workload: Workload, metric: Metric) -> StoredResult:
    value = result.value_of(metric)
    return replace(
        result,
        workload=workload,
        status="skipped" if value is None else "ok",
        value=value,
        low=value,
        high=value,
        # A count does not depend on the run that took it, so all of a workload's counts form one line.
        details=None if METRICS[metric].is_count else result.details,
    )


def recorded(curve: WorkloadCurve) -> list[Metric]:
    """The metrics for which some month has a value, or a reason why it has none. Time is always first."""
    return [
        metric
        for metric in METRICS
        if metric == "time"
        or any(one.value_of(metric) is not None or metric in one.missing for one in curve.results.values())
    ]
