"""Results as one row for each stack and workload."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from chunkmark.render.spreadsheet import inert
from chunkmark.results.timings import StoredResult

_CONTRACT = ("stack", "date", "machine", "benchmark", "params", "value", "unit", "low", "high", "status")
_FROM_SIDECAR = ("message", "sitting", "rounds", "rounds_planned", "cpu", "cores")
COLUMNS = (*_CONTRACT, *_FROM_SIDECAR, "latency_ms", "bandwidth_mbps", "s3_url", "lock")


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
    }


def as_json(results: Iterable[StoredResult]) -> str:
    return json.dumps([row(result) for result in results], indent=1) + "\n"


def as_csv(results: Iterable[StoredResult]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for fields in map(row, results):
        fields["params"] = json.dumps(fields["params"])
        writer.writerow({name: inert(value) for name, value in fields.items()})
    return text.getvalue()
