"""Values and ratios as the reports of `compare` and `blame` write them."""

from collections.abc import Iterable

from chunkmark.compare.result import Result
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.render.units import human


def value(number: float, unit: str, exact: bool) -> str:
    return f"{number:.12g}" + (" B" if unit == "bytes" else "") if exact else human(number, unit)


def factor(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.0f}" if 100 <= ratio < 1e6 else f"{ratio:#.3g}"


def count_change(metric: Metric, before: float, after: float) -> str:
    """As in "18% more calls", "2.5x less memory" or "20 -> 40 requests"."""
    unit, words = METRICS[metric].unit, METRICS[metric].words
    if metric == "requests":
        return f"{before:.0f} -> {after:.0f} {words}"
    if not (before and after):
        return f"{words} {human(before, unit)} -> {human(after, unit)}"
    direction = "more" if after > before else "less" if unit in ("bytes", "seconds") else "fewer"
    times = max(after / before, before / after)
    size = f"{factor(times)}x" if times >= 2 else f"{abs(after / before - 1):.0%}"
    return f"{size} {direction} {words}"


def count_changes(counts: Iterable[Result]) -> list[str]:
    return [
        count_change(one.metric, one.estimate.before, one.estimate.after) for one in counts if one.estimate
    ]
