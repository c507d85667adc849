"""A training loop's data loader, in plain multiprocessing."""

import multiprocessing
import threading
import time
from typing import Any

import zarr

from .support import children, values, walk
from .support.base import Brief

_WORKERS = 2
_PATIENCE = 10  # seconds; a child that inherited a dead event loop would wait for ever
_PROBE = 1009  # a worker returns every 1,009th value, to be checked

_array: Any = None  # in a worker


def _start(array: Any, ready: Any) -> None:
    """As in PyTorch, the parent opened the array, and a worker inherits or unpickles it."""
    global _array
    _array = array
    _array[0]
    ready.wait()


def _sample(index: int) -> Any:
    return _array[0].ravel()[index::_PROBE].copy()


class Loader(Brief):
    """The time per training sample, when two worker processes read one 17 MB chunk for each sample.

    How a worker is started decides what it inherits: numcodecs turns Blosc's threads off in a child, and
    zarr 3's event loop does not survive a fork by itself.
    """

    version = "1"
    params = (("fork", "spawn", "forkserver"),)
    param_names = ("start",)
    repeat = (1, 1, 0)  # starting the workers takes longer than the reads, so one timing covers many reads
    samples = timer_divisor = 32
    fresh_process = True

    def timer(self) -> float:
        return time.perf_counter() / self.samples

    def setup(self, start: str) -> None:
        children.let_import_benchmarks()
        context: Any = multiprocessing.get_context(start)
        array = zarr.open_array(str(walk.stored("small")), mode="r")
        ready = context.Barrier(_WORKERS + 1, timeout=_PATIENCE)
        self.pool = context.Pool(_WORKERS, _start, (array, ready))
        try:
            ready.wait()
        except threading.BrokenBarrierError:
            raise TimeoutError(f"a worker started by {start} read nothing in {_PATIENCE} s") from None

    def time_sample(self, start: str) -> None:
        self.probes = self.pool.map(_sample, range(self.samples), chunksize=1)

    def teardown(self, start: str) -> None:
        self.pool.terminate()
        for index, probe in enumerate(self.probes):
            values.check(probe, walk.values("small").ravel()[index::_PROBE], f"sample {index}")
