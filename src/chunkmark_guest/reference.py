"""The reference task: fixed work that uses no package of the stack, and so times only the machine.

It interprets Python and copies memory in about equal parts, as the workloads do. Never change its work, since
stored results are compared by it.
"""

import mmap
import time
from functools import cache

_COPIED = 8 << 20


@cache
def _memory() -> mmap.mmap:
    """It bypasses malloc, whose thresholds would move if it had served so large a block."""
    return mmap.mmap(-1, 2 * _COPIED, mmap.MAP_PRIVATE)


def _once() -> float:
    memory, start = _memory(), time.perf_counter()
    for number in range(5000):
        {"key": str(number)}.get("key")
    memory.move(0, _COPIED, _COPIED)
    memory.move(_COPIED, 0, _COPIED)
    return time.perf_counter() - start


def seconds() -> float:
    """The median of three calls, so that the first, which meets cold caches, does not count."""
    return sorted(_once() for _ in range(3))[1]
