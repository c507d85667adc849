"""Values as people read them."""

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
