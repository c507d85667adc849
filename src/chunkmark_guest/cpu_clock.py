"""A timer for asv that also notes the CPU time of each interval that asv times."""

import time
from collections.abc import Callable

from chunkmark_guest import children, saturation


class CpuClock:
    """asv calls its timer once before the timed code and once after it.

    The CPU clock is read before the first of those readings and after the second, so it adds no wall time.
    """

    def __init__(self, timer: Callable[[], float]) -> None:
        self._timer = timer
        self._started: float | None = None
        self._had_children = False
        self._began = (0.0, saturation.Serving())
        self.machine_bound: list[bool] = []  # for each interval
        self.intervals: list[float | None] = []  # None where live children may have done some of the work

    def __call__(self) -> float:
        if self._started is None:
            self._had_children = children.exist()
            self._began = (time.perf_counter(), saturation.serving())
            self._started = children.finished_cpu_seconds() + time.process_time()
            return self._timer()
        now = self._timer()
        spent = time.process_time() + children.finished_cpu_seconds() - self._started
        wall, serving = time.perf_counter() - self._began[0], saturation.serving().since(self._began[1])
        self.machine_bound.append(saturation.is_machine_bound(wall, spent, serving))
        self.intervals.append(None if self._had_children or children.exist() else spent)
        self._started = None
        return now
