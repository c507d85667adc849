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


def row(cell: StoredResult) -> dict[str, Any]:
    return {
        "stack": cell.stack,
        "date": cell.date.isoformat(),
        "machine": cell.machine,
        "benchmark": cell.workload.name,
        "params": cell.workload.params,
        "value": cell.value,
        "unit": cell.workload.benchmark["unit"],
        "low": cell.low,
        "high": cell.high,
        "status": cell.status,
        **{name: getattr(cell.details, name, None) for name in _FROM_SIDECAR},
        "latency_ms": cell.network.latency_ms,
        "bandwidth_mbps": cell.network.bandwidth_mbps,
        "s3_url": cell.network.url,
        "lock": cell.identity[:8],
    }


def as_json(cells: Iterable[StoredResult]) -> str:
    return json.dumps([row(cell) for cell in cells], indent=1) + "\n"


def as_csv(cells: Iterable[StoredResult]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for fields in map(row, cells):
        fields["params"] = json.dumps(fields["params"])
        writer.writerow({name: inert(value) for name, value in fields.items()})
    return text.getvalue()
