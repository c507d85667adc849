"""Results as one row for each stack and workload."""

import csv
import io
import json
import shlex
from collections.abc import Iterable
from typing import Any

from chunkmark.model.metrics import METRICS
from chunkmark.render.spreadsheet import inert
from chunkmark.results.timings import StoredResult

_CONTRACT = ("stack", "date", "machine", "benchmark", "params", "value", "unit", "low", "high", "status")
_FROM_SIDECAR = ("message", "sitting", "rounds", "rounds_planned", "cpu", "cores")
_OTHER_METRICS = {described.column: metric for metric, described in METRICS.items() if metric != "time"}
COLUMNS = (
    *(*_CONTRACT, *_FROM_SIDECAR, "latency_ms", "bandwidth_mbps", "s3_url", "lock"),
    *("network", "python", *_OTHER_METRICS, "missing", "with", "uses_server", "machine_bound_samples"),
    "reference_seconds",
)


def row(result: StoredResult) -> dict[str, Any]:
    return {
        "stack": result.stack,
        "date": result.date.isoformat(),
        "machine": result.machine,
        "benchmark": result.workload.name,
        "params": result.workload.params,
        "value": result.value,
        "unit": result.workload.benchmark["unit"],
        "low": result.low,
        "high": result.high,
        "status": result.status,
        **{name: getattr(result.details, name, None) for name in _FROM_SIDECAR},
        "latency_ms": result.network.latency_ms,
        "bandwidth_mbps": result.network.bandwidth_mbps,
        "s3_url": result.network.url,
        "lock": result.identity[:8],
        "network": result.network.name,
        "python": result.python,
        **{column: result.value_of(metric) for column, metric in _OTHER_METRICS.items()},
        "missing": {METRICS[metric].column: reason for metric, reason in result.missing.items()},
        "with": shlex.join(result.extras) or None,
        "uses_server": result.uses_server,
        "machine_bound_samples": result.details and result.details.machine_bound_samples,
        "reference_seconds": result.details and result.details.reference_seconds,
    }


def as_json(results: Iterable[StoredResult]) -> str:
    return json.dumps([row(result) for result in results], indent=1) + "\n"


def as_csv(results: Iterable[StoredResult]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for fields in map(row, results):
        fields["params"] = json.dumps(fields["params"])
        fields["missing"] = json.dumps(fields["missing"]) if fields["missing"] else ""
        writer.writerow({name: inert(value) for name, value in fields.items()})
    return text.getvalue()
