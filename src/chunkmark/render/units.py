"""Values as people read them."""

from chunkmark.model.cost import Cost

_SCALES = {
    "seconds": ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
    "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B")),
}


def human(value: float, unit: str) -> str:
    """Three significant digits, except for counts of requests, calls and instructions, which are
    written out.
    """
    if unit == "requests":
        return f"{value:.0f}"
    if unit in ("calls", "instructions"):
        return f"{value:,.0f}"
    rounded = float(f"{value:.3g}")
    for scale, symbol in _SCALES.get(unit, ()):
        if abs(rounded) >= scale:
            return f"{rounded / scale:g} {symbol}"
    return f"{rounded:g}"


def cost_in_words(cost: Cost) -> str:
    """An estimate, to two significant digits, as in "about 1,200 requests and 85 MB"."""
    requests, traffic = (float(f"{value:.2g}") for value in (cost.requests, cost.traffic))
    return f"about {requests:,.0f} requests and {human(traffic, 'bytes') if traffic else '0 B'}"
