"""Curves as Vega-Lite specifications, for both the pages and the picture.

They are plain dictionaries because a site has hundreds, and Altair takes a third of a second to check each.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from chunkmark.model.metrics import Metric
from chunkmark.site import addresses, curves, words
from chunkmark.site.curves import History, WorkloadCurve
from chunkmark.site.fastest import FastestCurve
from chunkmark.site.headline import Panel
from chunkmark.site.point_causes import PointCause, PointCauses
from chunkmark.site.releases import Releases

ChartSpec = dict[str, Any]
# For the point of a curve and a day: its causes, and where a click on it leads.
_Notes = Callable[[WorkloadCurve, date], tuple[Sequence[PointCause], str | None]]

# Okabe and Ito's colours, which colour-blind readers can tell apart, and a shape for those who see none.
_BLUE, _GREY = "#1f83c4", "#8a919a"  # of middle brightness, so that they show in both themes
STYLES = {
    "s3fs": ("#D55E00", "circle"),
    "obstore": (_BLUE, "square"),
    "local": ("#009E73", "triangle-up"),
    "tuned, s3": ("#CC79A7", "diamond"),
    "tuned, local": ("#E69F00", "diamond"),
    "floor, s3": (_GREY, "stroke"),
    "floor, local": ("#009E73", "stroke"),
    "gzip": ("#E69F00", "circle"),
    "zstd": ("#CC79A7", "square"),
    "blosc-zstd": ("#56B4E9", "triangle-up"),
    "blosc-lz4": (_GREY, "diamond"),
}
_LABELS = {
    "seconds": "datum.value ? replace(format(datum.value, '~s'), /([a-zµ]?)$/, ' $1s') : '0'",
    "bytes": "datum.value ? replace(format(datum.value, '~s'), /([a-zA-Z]?)$/, ' $1B') : '0'",
    **dict.fromkeys(("calls", "instructions"), "format(datum.value, '~s')"),
}
_TOOLTIP = {"tooltip": {"field": "result"}}
_MARGIN = timedelta(days=15)
_WIDE_RANGE = 20  # a workload's own chart starts at 0, unless its values span such a factor


def _point(curve: WorkloadCurve, day: date, name: str, notes: _Notes) -> ChartSpec:
    result, (causes, link) = curve.results[day], notes(curve, day)
    absent = "no value" if result.status == "skipped" else result.status
    text = absent if result.value is None else words.value(result.value, result.workload.unit)
    if isinstance(curve, FastestCurve) and day in curve.winners:
        text += f", with {curve.winners[day].params['settings']}"
    sentences = [f"{words.month(day)}{name and ', '}{name}: {text}."]
    sentences += [f"Cause: {cause.text}" if cause.address else cause.text for cause in causes]
    return {
        "date": day.isoformat(),
        "series": name,
        "result": " ".join(sentences),
        "address": f"#{words.month(day)}",
        **({"link": link} if link else {}),
        **({"is_confirmed": True} if any(cause.address for cause in causes) else {}),
    }


def _x(days: Sequence[date]) -> ChartSpec:
    is_long = (days[-1] - days[0]).days > 700
    every = 12 if is_long else 1 + (days[-1] - days[0]).days // 140
    axis = {"format": "%Y" if is_long else "%Y-%m", "tickCount": {"interval": "month", "step": every}}
    return {
        "field": "date",
        "type": "temporal",
        "title": None,
        "scale": {"type": "utc", "domain": [str(days[0] - _MARGIN), str(days[-1] + _MARGIN)]},
        "axis": axis | {"grid": False, "labelFlush": False},
    }


def _y(bounds: Sequence[float], unit: str, *, is_log: bool) -> ChartSpec:
    axis: ChartSpec = {"labelExpr": _LABELS[unit]} if unit in _LABELS else {}
    if is_log:
        low, high = min(bounds) / 1.25, max(bounds) * 1.5
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
        ticks = [step * 10.0**power for power in powers for step in ((1, 2, 5) if high < low * 500 else (1,))]
        ticks = [tick for tick in ticks if low <= tick <= high]
        axis |= {"values": ticks} if len(ticks) > 1 else {"tickCount": 3}
        scale = {"type": "log", "domain": [low, high], "nice": False}
    else:
        scale = {"domain": [min(0, *bounds), max(bounds) * 1.15 or 1], "nice": False}
        axis |= {"tickCount": 5} | ({"tickMinStep": 1} if unit == "requests" else {})
    return {"field": "value", "type": "quantitative", "title": None, "scale": scale, "axis": axis}


def _chart(
    series: Mapping[str, WorkloadCurve],
    days: Sequence[date],
    releases: Releases,
    notes: _Notes,
    *,
    is_log: bool,
) -> ChartSpec:
    points: list[ChartSpec] = [
        _point(curve, result.date, name, notes)
        | {"line": number, "value": result.value, "low": result.low, "high": result.high}
        for name, curve in series.items()
        for number, line in enumerate(curves.lines(curve.results.values()))
        for result in line
    ]
    failed = [
        _point(curve, result.date, name, notes)
        for name, curve in series.items()
        for result in curve.results.values()
        if result.status == "failed"
    ]
    bounds = [point[end] for point in points for end in ("low", "high")]
    unit = next(iter(series.values())).workload.unit
    colours, shapes = zip(*(STYLES.get(name, (_BLUE, "circle")) for name in series), strict=True)
    by_series = {"field": "series", "title": None, "legend": None}
    y = _y(bounds, unit, is_log=is_log and min(bounds) > 0)
    line = {"y": y, "color": by_series | {"scale": {"domain": list(series), "range": colours}}}
    line["detail"] = {"field": "line"}
    dashes = {"condition": {"test": "indexof(datum.series, 'floor') == 0", "value": [4, 3]}, "value": [1, 0]}
    sizes = {"condition": {"test": "datum.is_confirmed", "value": 110}, "value": 30}
    layers: list[ChartSpec] = [
        {
            "mark": {"type": "area", "opacity": 0.2},
            "encoding": line | {"y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {"mark": {"type": "line", "strokeWidth": 1.6}, "encoding": line | {"strokeDash": dashes}},
        {
            "mark": {"type": "point", "filled": True, "opacity": 1},
            "encoding": line
            | _TOOLTIP
            | {"size": sizes, "shape": by_series | {"scale": {"domain": list(series), "range": shapes}}},
        },
    ]
    if failed:
        cross = {"type": "text", "text": "\N{MULTIPLICATION SIGN}", "fontSize": 18, "y": "height", "dy": -9}
        layers.append({"data": {"values": failed}, "mark": cross, "encoding": _TOOLTIP})
    if majors := releases.majors(days):
        marks = {"data": {"values": [{"date": str(day), "text": text} for day, text in majors.items()]}}
        side = {"expr": "indexof(datum.text, 'zarr') == 0 ? 'left' : 'right'"}  # avoids overlaps
        label = {"type": "text", "baseline": "bottom", "align": side, "y": -3, "fontSize": 11}
        layers.insert(0, marks | {"mark": {"type": "rule", "color": _GREY, "strokeDash": [2, 3]}})
        layers.append(marks | {"mark": label, "encoding": {"text": {"field": "text"}}})
    return {"data": {"values": points}, "encoding": {"x": _x(days)}, "layer": layers, "width": "container"}


def _panel_chart(panel: Panel, releases: Releases, notes: _Notes) -> ChartSpec:
    days = sorted({day for curve in panel.series.values() for day in curve.results})
    return _chart(panel.series, days, releases, notes, is_log=True) | {"height": 230}


def panel_chart(
    panel: Panel, root: str, folder: str, *, releases: Releases, causes: PointCauses
) -> ChartSpec:
    """Each point's `link` leads to its one confirmed cause, or else to its month on its workload's page.

    `root` and `folder` are the relative paths to html/ and to the history's folder.
    """

    def notes(curve: WorkloadCurve, day: date) -> tuple[Sequence[PointCause], str]:
        workload = (
            curve.winners.get(day, curve.workload) if isinstance(curve, FastestCurve) else curve.workload
        )
        found = causes.at(workload.label, day)
        if len(found) == 1 and found[0].address:
            return found, root + found[0].address
        return found, folder + addresses.workload_month(workload.label, day)

    return _panel_chart(panel, releases, notes)


def workload_chart(
    curve: WorkloadCurve, metric: Metric, *, releases: Releases, causes: PointCauses
) -> ChartSpec | None:
    """A workload's chart, or None if it has no value. The parameter `picked` highlights a clicked month."""
    if not curve.points:
        return None

    def notes(curve: WorkloadCurve, day: date) -> tuple[Sequence[PointCause], None]:
        return causes.at(curve.workload.label, day, metric), None

    is_log = max(curve.points.values()) > _WIDE_RANGE * min(curve.points.values())
    spec = _chart({"": curve}, list(curve.results), releases, notes, is_log=is_log)
    picked = {"condition": {"test": "datum.address == picked", "value": 0.25}, "value": 0}
    months = {
        "data": {"values": [_point(curve, day, "", notes) for day in curve.results]},
        "mark": {
            "type": "rule",
            "color": _GREY,
            "cursor": "pointer",
            "strokeWidth": {"expr": f"min(24, width / {len(curve.results)})"},
        },
        "encoding": {"opacity": picked} | _TOOLTIP,
    }
    return spec | {
        "layer": [*spec["layer"], months],
        "params": [{"name": "picked", "value": ""}],
        "height": 280,
    }


def picture(history: History, panels: Sequence[Panel], releases: Releases) -> ChartSpec:
    """The panels as one figure with legends, whose subtitle names the machine and network."""
    charts = []
    for panel in panels:
        chart = _panel_chart(panel, releases, lambda curve, day: ((), None))
        legend = {"orient": "bottom", "symbolOpacity": 1, "symbolStrokeWidth": 1.6, "labelFontSize": 12}
        for layer in chart["layer"]:
            for channel in layer.get("encoding", {}).keys() & {"color", "shape"}:
                layer["encoding"][channel]["legend"] = legend
        charts.append(chart | {"title": {"text": panel.title, "fontSize": 14}, "width": 420})
    results = [
        result for panel in panels for curve in panel.series.values() for result in curve.results.values()
    ]
    hardware = words.hardware(results)
    title = {
        "text": "The Zarr stack, month by month: time taken, lower is better",
        "subtitle": f"Machine {history.machine} ({hardware}); {words.network(history.network)}.",
        "fontSize": 17,
        "offset": 14,
    }
    return {
        "concat": charts,
        "columns": 2,
        "spacing": 24,
        "title": title,
        "resolve": {"scale": {"color": "independent", "shape": "independent"}},
        "config": {"title": {"anchor": "start"}},
    }
