"""Checking at the proxy how many requests a client really sends at once."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from chunkmark_guest import proxy

from . import values

_PATIENCE_SECONDS = 10
_SURPLUS_SECONDS = 0.1  # the time that a client gets to send more than it should


def require(expected: int, read: Callable[[], object]) -> None:
    """Fail unless `read` sends exactly this many requests while the proxy holds all answers back.

    The peak of a timed read would not do: a client that is short of CPU gets its first answers before it has
    sent its last request. A user's own bucket has no proxy, so nothing is checked there.
    """
    if not proxy.is_present():
        return
    proxy.reset_peak()
    with proxy.undelayed(), ThreadPoolExecutor(1) as thread:
        with proxy.held():
            reading = thread.submit(read)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while (proxy.peak_in_flight() or 0) < expected and time.monotonic() < deadline:
                time.sleep(0.02)
            time.sleep(_SURPLUS_SECONDS)
        reading.result()
    found = proxy.peak_in_flight()
    values.require(found == expected, f"{found} requests were in flight at the proxy, not {expected}")
