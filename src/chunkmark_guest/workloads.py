"""The worker that measures workloads. Staying alive saves only starting Python and importing the stack."""

import ctypes
import gc
import os
import sys
import time
from typing import Any

from chunkmark_guest import asv_benchmarks, loop, proxy, reference
from chunkmark_guest.loop import Message, RestartNeeded

_PR_SET_PTRACER = 0x59616D61


def _move_to(core: int) -> None:
    """Continue on this core, but stay free to leave it."""
    allowed = os.sched_getaffinity(0)
    if core in allowed:
        os.sched_setaffinity(0, {core})
        os.sched_setaffinity(0, allowed)


def profiled_call(function: Any, arguments: tuple[Any, ...], seconds: float) -> int:
    """A profile counts only the time in which this frame is on the main thread's stack."""
    calls, end = 0, time.perf_counter() + seconds
    while not calls or time.perf_counter() < end:
        function(*arguments)
        calls += 1
    return calls


class Requests:
    """Each public method answers one kind of request. A `workload` holds the arguments of `find`."""

    def __init__(self) -> None:
        self._workload: Message | None = None
        self._benchmark: Any = None

    def _choose(self, workload: Message) -> Any:
        if workload != self._workload:
            benchmark = asv_benchmarks.find(**workload)
            if self._benchmark and any(map(asv_benchmarks.needs_own_process, (benchmark, self._benchmark))):
                raise RestartNeeded
            self._workload, self._benchmark = workload, benchmark
            gc.collect()
        return self._benchmark

    def discover(self, root: str) -> Message:
        return {"benchmarks": asv_benchmarks.listing(root)}

    def load(self, root: str, module: str) -> Message:
        asv_benchmarks.import_module(root, module)
        return {}

    def measure(
        self, workload: Message, attributes: Message, core: int | None, with_reference: bool = False
    ) -> Message:
        benchmark = self._choose(workload)
        before = proxy.requests_so_far()
        if core is not None:
            _move_to(core)
        opening = reference.seconds() if with_reference else None
        answer = asv_benchmarks.run(benchmark, attributes)
        reference_seconds = opening and (opening + reference.seconds()) / 2
        has_requests = proxy.requests_so_far() != before or asv_benchmarks.cache_used_server(benchmark)
        uses_server = None if before is None else has_requests
        of_round = {"uses_server": uses_server, "reference_seconds": reference_seconds}
        return answer | {"samples": [sample | of_round for sample in answer["samples"]]}

    def allow_profiler(self, workload: Message) -> Message:
        """Let the host's other children attach. Linux would otherwise allow only our ancestors to."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
        return {}

    def repeat(self, workload: Message, seconds: float) -> Message:
        """Call a workload again and again, while a profiler records it."""
        benchmark, calls, end = self._choose(workload), 0, time.perf_counter() + seconds
        while not calls or time.perf_counter() < end:
            benchmark.do_setup()
            calls += profiled_call(benchmark.func, benchmark._build_params(), 0 if benchmark._setups else 0.1)
            benchmark.do_teardown()
        return {"calls": calls}


if __name__ == "__main__":
    loop.serve(loop.methods_of(Requests()))
