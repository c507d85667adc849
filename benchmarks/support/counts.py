"""Turning a method into a `track_` benchmark that counts what it does: requests, or memory.

The benchmark keeps that method as its `operation`, which is what `chunkmark explain` looks at.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from chunkmark_guest import meters, proxy

Method = Callable[..., None]
Tracker = Callable[..., float]


def requests_of(*params: Sequence[object], only: str | None = None) -> Callable[[Method], Tracker]:
    """Count the requests that a method sends with these parameters, or `only` those of one HTTP method."""

    def decorate(method: Method) -> Tracker:
        @functools.wraps(method)
        def counted(*arguments: object) -> float:
            if not proxy.is_present():  # nothing counts the requests to a user's own bucket
                method(*arguments)
                return math.nan
            with proxy.undelayed() as requests:
                method(*arguments)
            return requests[only] if only else requests.total()

        vars(counted).update(params=params, unit="requests", operation=method)
        return counted

    return decorate


def peak_of(method: Method, copies_of: int | None = None) -> Tracker:
    """Track a method's peak allocation: in bytes, or as a multiple of `copies_of` bytes.

    tracemalloc sees Python's and NumPy's memory, and none that C or Rust code takes for itself.
    """

    @functools.wraps(method)
    def traced(benchmark: Any, *choice: object) -> float:
        @contextmanager
        def prepared() -> Iterator[meters.Function]:
            benchmark.teardown(*choice)
            benchmark.setup(*choice)
            yield lambda: method(benchmark, *choice)

        method(benchmark, *choice)  # a first call imports and caches things, which should not count
        peak = meters.repeatable_memory(prepared)
        return round(peak / copies_of, 2) if copies_of else peak

    vars(traced).update(unit="copies" if copies_of else "bytes", exact=False, operation=method)
    return traced
