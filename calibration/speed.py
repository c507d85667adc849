"""What a snapshot costs to measure: wall time, the share of it that is timed work, and peak memory.

Targets: for `small`, at most 4 minutes with at least half of it timed; for `full`, under 8 GB.
Run it from the checkout once the fixtures exist, with nothing else running:
`python calibration/speed.py [SIZE [DATE]]`. At `full` it takes one sample of each workload.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from chunkmark.history.run import Run, RunRequest
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload, workloads_of
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


class Stopwatch:
    """Adds up the samples. The two classes that report a time for each call are thereby undercounted."""

    timed = 0.0

    def say(self, text: str) -> None: ...
    def building(self, lock: Lock) -> None: ...
    def counted(self, lock: Lock, workload: Workload) -> None: ...
    def planned(self, steps: int, done: int) -> None: ...
    def measuring(self, lock: Lock, workload: Workload) -> None: ...

    def measured(self, lock: Lock, workload: Workload, outcome: Outcome, steps: int) -> None:
        if workload.benchmark["unit"] == "seconds":
            self.timed += sum(outcome.values())


def resident_bytes() -> int:
    """Of this process, its workers, the proxy and MinIO together."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def main(size: str = "small", day: str = "2026-12") -> None:
    checkout = Workspace.at()
    snapshots = Snapshots(checkout)
    benchmarks = catalogue.discover(checkout.benchmarks, snapshots.fixed_python())
    workloads = catalogue.select(workloads_of(benchmarks), [], size)
    once = 1 if size == "full" else None
    locks = [snapshots.get(dates.parse(day))]
    request = RunRequest(locks, workloads, "speed", Network(), rounds=once, samples=once)
    stopwatch, peak = Stopwatch(), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        workspace = Workspace(Path(folder))
        ResultsFolder(workspace.results).save_benchmarks(benchmarks)
        start = time.perf_counter()
        run = pool.submit(Run(workspace, request, stopwatch).run)
        while not run.done():
            peak = max(peak, resident_bytes())
            time.sleep(0.25)
        wall = time.perf_counter() - start
    failed = sum(result.status == "failed" for result in run.result())
    print(f"{day}, {len(workloads)} {size} workloads, {failed} failed")
    print(f"wall {wall:.0f} s, timed {stopwatch.timed / wall:.0%}, peak memory {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
