"""Results as one row for each stack and workload."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from chunkmark.measure.results import Cell

_CONTRACT = ("stack", "date", "machine", "benchmark", "params", "value", "unit", "low", "high", "status")
_FROM_NOTE = ("message", "sitting", "rounds", "rounds_planned", "cpu", "cores")
COLUMNS = (*_CONTRACT, *_FROM_NOTE, "latency_ms", "bandwidth_mbps", "s3_url", "lock")


def row(cell: Cell) -> dict[str, Any]:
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
        **{name: getattr(cell.note, name, None) for name in _FROM_NOTE},
        "latency_ms": cell.link.latency_ms,
        "bandwidth_mbps": cell.link.bandwidth_mbps,
        "s3_url": cell.link.url,
        "lock": cell.identity[:8],
    }


def as_json(cells: Iterable[Cell]) -> str:
    return json.dumps([row(cell) for cell in cells], indent=1) + "\n"


def as_csv(cells: Iterable[Cell]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for fields in map(row, cells):
        fields["params"] = json.dumps(fields["params"])
        writer.writerow({name: inert(value) for name, value in fields.items()})
    return text.getvalue()


def inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
