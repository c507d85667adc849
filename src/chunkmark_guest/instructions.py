"""The worker that counts instructions. It takes no other count, since it may run under Valgrind."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chunkmark_guest import children, counting, loop, meters
from chunkmark_guest.callgrind import CallgrindCounter
from chunkmark_guest.loop import Message
from chunkmark_guest.meters import Function, Prepared, UnmeasurableError
from chunkmark_guest.perf_events import PerfCounter

SPINS = "a thread keeps running between the calls"

# The threads of OpenBLAS and OpenMP spin while they wait, for work or for each other. OpenMP's can be told to
# sleep instead, but OpenBLAS has to do without threads.
_NO_SPINNING = {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}
# The other threads are at rest if they use less than 1 ms of CPU time in 0.1 s. They get 3 s to come to rest.
_REST_SECONDS, _RESTING_CPU_SECONDS, _REST_TRIES = 0.1, 0.001, 30
_SWITCH_SECONDS = 1.0


def _threads_come_to_rest() -> bool:
    """What a spinning thread adds to a count depends on the clock, and cannot be told from real work."""
    for _ in range(_REST_TRIES):
        before = time.process_time() - time.thread_time()
        time.sleep(_REST_SECONDS)
        if time.process_time() - time.thread_time() - before < _RESTING_CPU_SECONDS:
            return True
    return False


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Keep the garbage collector off, and let no thread demand the GIL every 5 ms."""
    was_collecting, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        if was_collecting:
            gc.enable()


def _instructions(count: Callable[[Function], int], function: Function) -> int:
    watch = children.Watch()
    if not _threads_come_to_rest():
        function()  # the teardown may check what the call did
        raise UnmeasurableError(children.MAY_WORK if watch.saw_children() else SPINS)
    with _undisturbed():
        value = count(function)
    if watch.saw_children():
        raise UnmeasurableError(children.MAY_WORK)
    return value


def sample(count: Callable[[Function], int], prepared: Prepared) -> Message:
    """The instructions of one call, after a call that warms up."""
    with prepared() as function:
        function()
    with prepared() as function:
        try:
            return {"values": {"instructions": _instructions(count, function)}, "missing": {}}
        except UnmeasurableError as error:
            return {"values": {}, "missing": {"instructions": str(error)}}


if __name__ == "__main__":
    counter = CallgrindCounter() if os.environ["CHUNKMARK_COUNTER"] == "callgrind" else PerfCounter()
    meters.pin_cores()
    os.environ.update(_NO_SPINNING)
    loop.serve(loop.methods_of(counting.Requests(lambda prepared, _: sample(counter.count, prepared))))
