"""Every workload by month, as data for the heat map and for the comparison of two months."""

import json
import shlex
from collections.abc import Mapping
from datetime import date
from typing import Any

from chunkmark.model.workload import is_floor
from chunkmark.results.timings import StoredResult
from chunkmark.site import addresses, words
from chunkmark.site.curves import Curve, History, sitting
from chunkmark.site.releases import Releases
from chunkmark.stats.levels import grade, level

SHADES = (1.5, 2.5, 10)  # the factors at which a change gets a stronger shade


def message(cell: StoredResult) -> str:
    return cell.details.message if cell.details else "plain asv keeps no message"


def shade(curve: Curve, day: date) -> int:
    """From -4, far better than the curve's first months, to 4, far worse."""
    return grade(level(curve.points, curve.ends[0]), curve.points[day], curve.threshold, SHADES)


def _cell(curve: Curve, day: date, sittings: list[Any]) -> dict[str, Any] | None:
    if not (cell := curve.cells.get(day)):
        return None
    if cell.value is None:
        note = message(cell)[:300] if cell.status == "failed" else ""
        return {"kind": cell.status, "text": cell.status, "note": note}
    shown = {
        "value": cell.value,
        "text": words.value(cell.value, curve.workload.unit),
        "sitting": sittings.index(sitting(cell)),
    }
    if day not in curve.points:
        return shown | {"kind": "apart", "note": "from another sitting than the rest"}
    first = level(curve.points, curve.ends[0])
    note = words.change(first, cell.value, curve.workload.unit) if (strength := shade(curve, day)) else ""
    if note and curve.is_noise(first, cell.value):
        note += ", which is within this curve's noise"
    return shown | {"kind": f"shade{strength}", "note": note}


def _row(curve: Curve, history: History, summary: str) -> dict[str, Any]:
    workload, sittings = curve.workload, sorted(set(map(sitting, curve.cells.values())))
    return {
        "label": workload.label,
        "module": workload.module,
        "summary": summary,
        "page": addresses.workload_page(workload.label),
        "directions": words.directions(workload.unit),
        "percentBelow": words.percent_below(workload.unit),
        "noise": curve.noise,
        "isFloor": is_floor(workload.name),
        "cells": [_cell(curve, day, sittings) for day in history.days],
    }


def script(history: History, releases: Releases, summaries: Mapping[str, str]) -> str:
    """A script, since a page opened from a file may fetch nothing else."""
    table = {
        "months": [words.month(day) for day in history.days],
        "pins": [releases.locks[day].pins if day in releases.locks else None for day in history.days],
        "tracked": releases.tracked,
        "options": shlex.join(["--bench", "REGEX", *history.network.arguments]),
        "rows": [_row(curve, history, summaries.get(label, "")) for label, curve in history.curves.items()],
    }
    return f"window.chunkmarkTable = {json.dumps(table, separators=(',', ':'))};\n"
