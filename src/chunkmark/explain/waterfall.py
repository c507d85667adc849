"""A waterfall of requests, which shows those that ran together and those that ran one after another."""

import math
from collections.abc import Sequence

from chunkmark.explain.request_diff import counted, patterns, tally
from chunkmark.explain.requests import Request
from chunkmark.render.columns import columns
from chunkmark.render.units import human

_WIDTH = 40
_MOST_ROWS = 12


def waves(requests: Sequence[Request]) -> list[list[Request]]:
    """Split requests, given in the order of their starts, into groups that were all in flight at one moment.

    A wave ends when the first of its requests does. There are thus as many waves as there are requests in
    the longest chain in which each starts after the one before it has ended.
    """
    found: list[list[Request]] = []
    first_end = -math.inf
    for request in requests:
        if request.start >= first_end:
            found.append([])
            first_end = math.inf
        found[-1].append(request)
        first_end = min(first_end, request.end)
    return found


def duration(requests: Sequence[Request]) -> float:
    return max((request.end for request in requests), default=0)


def lines(name: str, requests: Sequence[Request], seconds: float) -> list[str]:
    """A row for each wave, or for several if there are many. The full width stands for `seconds`."""
    found = waves(requests)
    title = f"{name}: {counted(len(requests), 'request')} in {counted(len(found), 'wave')}"
    step, rows = math.ceil(len(found) / _MOST_ROWS), []
    for first in range(0, len(found), step):
        last = min(first + step, len(found))
        row = [request for wave in found[first:last] for request in wave]
        numbers = f"{first + 1}-{last}" if last > first + 1 else str(last)
        rows.append([numbers, f"|{_bar(row, seconds)}|", f"{tally(row)}: {patterns(r.key for r in row)}"])
    return [
        f"{title}, {human(duration(requests), 'seconds')}",
        *columns(rows, to_the_right=(0,)).splitlines(),
    ]


def _bar(requests: Sequence[Request], seconds: float) -> str:
    cells, scale = [" "] * _WIDTH, _WIDTH / (seconds or 1)
    for request in requests:
        start = min(round(request.start * scale), _WIDTH - 1)
        for cell in range(start, max(start + 1, round(request.end * scale))):
            cells[cell] = "#"
    return "".join(cells)
