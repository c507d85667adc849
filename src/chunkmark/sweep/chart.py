"""A ranking, as a Vega-Lite chart: a bar for each mean, and a tick for each run."""

from collections.abc import Callable
from typing import Any

from chunkmark.render.units import human
from chunkmark.sweep.rankings import Candidate, Ranking

MOST_BARS = 12

_TIED, _SLOWER = "#3a8fcf", "#98a2ad"  # both show on a light and on a dark page
_ROW = 38  # pixels, for a bar and its label above it


def chart(ranking: Ranking, label: Callable[[Candidate], str]) -> dict[str, Any]:
    shown = ranking.candidates[:MOST_BARS]
    unit, scale = ("s", 1) if shown[-1].mean >= 1 else ("ms", 1000)
    is_ranked = ranking.is_repeated and len(shown) > 1
    top = "fastest" if len(ranking.tied) == 1 else "tied with the fastest"
    bars = [
        {
            "row": row,
            "label": f"{human(one.mean, 'seconds')}  ·  {label(one)}",
            "candidate": str(one),
            "range": one.spread,
            "standing": top if one.is_tied and is_ranked else "slower",
            "mean": one.mean * scale,
            "run": [seconds * scale for seconds in one.times],
        }
        for row, one in enumerate(shown)
    ]
    axis = {"tickCount": 4, "grid": False, "labelExpr": f"format(datum.value, '~g') + ' {unit}'"}
    x = {"type": "quantitative", "title": None, "axis": axis}
    standings = list(dict.fromkeys(bar["standing"] for bar in bars))
    colour = {
        "field": "standing",
        "scale": {"domain": [top, "slower"], "range": [_TIED, _SLOWER]},
        "legend": {"orient": "bottom", "title": None, "offset": 8, "values": standings}
        if is_ranked
        else None,
    }
    tooltip = [{"field": "candidate"}, {"field": "range"}]
    size = {"expr": "width < 400 ? 10.5 : 12"}
    text = {"type": "text", "align": "left", "dy": -13, "fontSize": size, "limit": {"expr": "width"}}
    return {
        "width": "container",
        "height": _ROW * len(bars),
        "autosize": {"type": "fit-x", "contains": "padding"},
        "data": {"values": bars},
        "encoding": {"y": {"field": "row", "type": "ordinal", "axis": None}},
        "layer": [
            {
                "mark": {"type": "bar", "size": 10, "opacity": 0.7},
                "encoding": {"x": {"field": "mean", **x}, "color": colour, "tooltip": tooltip},
            },
            {
                "transform": [{"flatten": ["run"]}],
                "mark": {"type": "rule", "yOffset": -6, "y2Offset": 6, "strokeWidth": 1.5},
                "encoding": {"x": {"field": "run", **x}, "y2": {"field": "row"}},
            },
            {"mark": text, "encoding": {"x": {"value": 0}, "text": {"field": "label"}}},
        ],
    }
