"""Every workload by month, as data for the heat map and for the comparison of two months."""

import json
import shlex
from collections.abc import Mapping
from datetime import date
from typing import Any

from chunkmark.model.workload import is_floor
from chunkmark.results.timings import StoredResult
from chunkmark.site import addresses, tags, words
from chunkmark.site.curves import History, WorkloadCurve, run_of
from chunkmark.site.releases import Releases
from chunkmark.stats.levels import grade, level

SHADES = (1.5, 2.5, 10)  # the factors at which a change gets a stronger shade


def message(result: StoredResult) -> str:
    return result.details.message if result.details else "plain asv keeps no message"


def shade(curve: WorkloadCurve, day: date) -> int:
    """A cell's shade, from -4 (far better than the curve's first months) to 4 (far worse)."""
    return grade(level(curve.points, curve.ends[0]), curve.points[day], curve.threshold, SHADES)


def _heat_cell(curve: WorkloadCurve, day: date, runs: list[Any]) -> dict[str, Any] | None:
    if not (result := curve.results.get(day)):
        return None
    if result.value is None:
        note = message(result)[:300] if result.status == "failed" or result.is_nan else ""
        return {"kind": result.status, "text": result.status, "note": note}
    shown = {
        "value": result.value,
        "text": words.value(result.value, curve.workload.unit),
        "run": runs.index(run_of(result)),
    }
    if day not in curve.points:
        return shown | {"kind": "apart", "note": "from another run than the rest"}
    first = level(curve.points, curve.ends[0])
    note = words.change(first, result.value, curve.workload.unit) if (strength := shade(curve, day)) else ""
    if note and curve.is_noise(first, result.value):
        note += ", which is within this curve's noise"
    return shown | {"kind": f"shade{strength}", "note": note}


def _row(curve: WorkloadCurve, history: History, summary: str) -> dict[str, Any]:
    workload, runs = curve.workload, sorted(set(map(run_of, curve.results.values())))
    return {
        "label": workload.label,
        "module": workload.module,
        "summary": summary,
        "tags": tags.of(workload),
        "options": shlex.join([*curve.arguments, *history.arguments]),
        "page": addresses.workload_page(workload.label),
        "directions": words.directions(workload.unit),
        "percentBelow": words.percent_below(workload.unit),
        "noise": curve.noise,
        "isFloor": is_floor(workload.name),
        "cells": [_heat_cell(curve, day, runs) for day in history.days],
    }


def script(history: History, releases: Releases, summaries: Mapping[str, str]) -> str:
    """The table as JavaScript, since a page opened from `file://` may load scripts but not JSON."""
    table = {
        "months": [words.month(day) for day in history.days],
        "pins": [releases.locks[day].pins if day in releases.locks else None for day in history.days],
        "tracked": releases.tracked,
        "spellings": tags.spellings(),
        "rows": [_row(curve, history, summaries.get(label, "")) for label, curve in history.curves.items()],
    }
    return f"window.chunkmarkTable = {json.dumps(table, separators=(',', ':'))};\n"
