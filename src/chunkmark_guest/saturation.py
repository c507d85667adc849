"""Noticing a sample that is bound by this machine, because our server and proxy left the workload no core.

A real bucket would take none of the client's cores, so such a sample is slower than its network alone makes
it.
"""

import os
import sys
import time
from contextlib import suppress
from typing import NamedTuple

_BUSY_SHARE = 0.85  # of the cores' time, from which they count as saturated
_SERVING_SHARE = 0.15  # of the cores' time, from which the server and proxy are to blame for that
_LEAST_SECONDS = 0.02  # the kernel updates the clock of another process only every few milliseconds


class Serving(NamedTuple):
    """Seconds of CPU time."""

    proxy: float = 0
    server: float = 0

    def since(self, earlier: "Serving") -> "Serving":
        return Serving(self.proxy - earlier.proxy, self.server - earlier.server)


def serving() -> Serving:
    """What the proxy and the server have used so far.

    Only Linux lets us read that, in about a microsecond.
    """
    if sys.platform == "linux" and (pids := os.environ.get("CHUNKMARK_SERVING_PIDS")):
        with suppress(OSError):  # one of them has died, which the host reports
            # This is the clock that `clock_getcpuclockid` gives for a process.
            return Serving(*(time.clock_gettime(~int(pid) << 3 | 2) for pid in pids.split()))
    return Serving()


def is_machine_bound(wall: float, workload_cpu: float, used: Serving, cores: int | None = None) -> bool:
    """Whether the cores were saturated with much of it spent on serving, or the proxy's one thread was.

    On 2 cores, a call of 1 s is bound if all used 1.7 s of CPU time, and the server and proxy 0.3 s of that.
    """
    if wall < _LEAST_SECONDS or not any(used):
        return False
    available = wall * (cores or _cores())
    is_saturated = workload_cpu + sum(used) >= _BUSY_SHARE * available
    return (is_saturated and sum(used) >= _SERVING_SHARE * available) or used.proxy >= _BUSY_SHARE * wall


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
