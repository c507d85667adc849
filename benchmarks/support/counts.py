"""Turning a method into a `track_` benchmark that counts what it does: requests, or memory."""

import functools
import gc
import json
import math
import os
import socket
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Method = Callable[..., None]
Tracker = Callable[..., float]


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """The requests of the block by method, once it has ended. Meanwhile the link adds no delay."""
    host, port = os.environ["CHUNKMARK_LINK_COUNTS"].split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile() as answers:
        connection.sendall(b"undelayed\n")
        before = json.loads(answers.readline())["requests"]
        requests: Counter[str] = Counter()
        yield requests
        connection.sendall(b"\n")
        connection.shutdown(socket.SHUT_WR)
        requests += Counter(json.load(answers)["requests"]) - Counter(before)  # read until the delay is back


def requests_of(*params: Sequence[object], only: str | None = None) -> Callable[[Method], Tracker]:
    """The requests that a method sends, or `only` those of one HTTP method, for these parameters."""

    def decorate(method: Method) -> Tracker:
        @functools.wraps(method)
        def counted(*arguments: object) -> float:
            if "CHUNKMARK_LINK_COUNTS" not in os.environ:  # a user's own bucket has no link to count
                method(*arguments)
                return math.nan
            with counting() as requests:
                method(*arguments)
            return requests[only] if only else requests.total()

        vars(counted).update(params=params, unit="requests")
        return counted

    return decorate


def peak_of(method: Method, copies_of: int | None = None) -> Tracker:
    """The most that a method has allocated at once: in bytes, or in copies of so many bytes.

    tracemalloc sees Python's and NumPy's memory, and none that C or Rust code takes for itself.
    """

    @functools.wraps(method)
    def traced(benchmark: Any, *choice: object) -> float:
        method(benchmark, *choice)  # what only a first call imports or caches is no part of the work
        benchmark.teardown(*choice)
        benchmark.setup(*choice)
        gc.collect()
        tracemalloc.start()
        try:
            method(benchmark, *choice)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        return round(peak / copies_of, 2) if copies_of else peak

    vars(traced).update(unit="copies" if copies_of else "bytes", exact=False)
    return traced
