"""The curves as Vega-Lite charts: one specification serves the page and the picture."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import Any

import altair as alt

from chunkmark.measure.results import Cell
from chunkmark.site import curves
from chunkmark.site.curves import Panel, Section
from chunkmark.stacks.lock import Lock
from chunkmark.units import human

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = {
    "s3fs": "#D55E00",
    "obstore": "#0072B2",
    "local": "#009E73",
    "floor, s3": "#333333",
    "floor, local": "#999999",
    "gzip": "#E69F00",
    "zstd": "#CC79A7",
    "blosc-zstd": "#56B4E9",
    "blosc-lz4": "#333333",
}
_SECONDS = "datum.value < 1 ? format(datum.value * 1000, '~g') + ' ms' : format(datum.value, '~g') + ' s'"
_TICKS = [step * 10.0**power for power in range(-4, 4) for step in (1, 2, 5)]
_MARGIN = timedelta(days=15)


def panel_chart(section: Section, panel: Panel, cells: Sequence[Cell], locks: Mapping[str, Lock]) -> Any:
    zarr = {c.stack: locks[c.identity].pins.get("zarr", "") for c in cells if c.identity in locks}
    points = [
        {
            "date": cell.stack,
            "series": curves.series_name(cell, panel),
            "line": number,
            "value": cell.value,
            "low": cell.low,
            "high": cell.high,
            "median": human(cell.value or 0, "seconds"),
            "snapshot": f"{cell.stack}, zarr {zarr.get(cell.stack, 'unknown')}",
        }
        for number, line in enumerate(curves.lines(cells))
        for cell in line
    ]
    names = [name for name in _COLOURS if any(point["series"] == name for point in points)]
    days = sorted({cell.date for cell in section.cells})
    span = [(days[0] - _MARGIN).isoformat(), (days[-1] + _MARGIN).isoformat()]
    every = 1 + (days[-1] - days[0]).days // 200
    x = alt.X("date:T", title=None, scale=alt.Scale(type="utc", domain=span)).axis(
        format="%Y-%m", tickCount={"interval": "month", "step": every}, grid=False
    )
    bounds = [min(c.low for c in cells if c.low) / 1.3, max(c.high for c in cells if c.high) * 1.3]
    ticks = [tick for tick in _TICKS if bounds[0] <= tick <= bounds[1]]
    y = alt.Y("value:Q", title=None, scale=alt.Scale(type="log", domain=bounds, nice=False)).axis(
        labelExpr=_SECONDS, values=ticks if len(ticks) > 1 else alt.Undefined
    )
    colour = alt.Color("series:N", title=None).scale(domain=names, range=[_COLOURS[name] for name in names])
    base = alt.Chart(alt.InlineData(values=points)).encode(
        x=x, color=colour.legend(orient="bottom", symbolOpacity=1, symbolType="circle"), detail="line:N"
    )
    dashes = (
        alt.when("indexof(datum.series, 'floor') == 0").then(alt.value([4, 3])).otherwise(alt.value([1, 0]))
    )
    layers = [
        base.mark_area(opacity=0.18).encode(y="low:Q", y2="high:Q"),
        base.mark_line(strokeWidth=1.6).encode(y=y, strokeDash=dashes),
        base.mark_circle(size=22, opacity=1).encode(y=y, tooltip=["snapshot:N", "series:N", "median:N"]),
        *_major_releases(zarr, x),
    ]
    title = alt.Title(f"{panel.title}, {panel.data[section.size]}", anchor="start", fontSize=14)
    return alt.layer(*layers).properties(title=title, width=420, height=240)


def _major_releases(zarr: Mapping[str, str], x: Any) -> list[Any]:
    """A mark at each snapshot whose zarr has another major version than the one drawn before it."""
    majors = [(day, version.partition(".")[0]) for day, version in sorted(zarr.items())]
    marks = [
        {"date": day, "text": f"zarr {major}"}
        for (_, before), (day, major) in pairwise(majors)
        if major != before
    ]
    base = alt.Chart(alt.InlineData(values=marks)).encode(x=x)
    label = base.mark_text(align="left", baseline="top", dx=4, dy=2, color="#555")
    return [base.mark_rule(color="#888", strokeDash=[2, 2]), label.encode(y=alt.value(0), text="text:N")]


def picture(section: Section, locks: Mapping[str, Lock]) -> Any:
    """A section's panels as one figure, which names its machine and link."""
    charts = [panel_chart(section, panel, cells, locks) for panel, cells in section.panels]
    title = alt.Title(
        "The Zarr stack, month by month: time taken, lower is better",
        subtitle=f"Machine {section.machine} ({section.hardware}); S3 is MinIO with {section.link}.",
        anchor="start",
        fontSize=17,
        offset=14,
    )
    return alt.concat(*charts, columns=2, title=title, spacing=24).resolve_scale(color="independent")
