"""Running a sweep: every layout with every Dask setup, in shuffled rounds.

Every round starts new processes for each Dask setup. Some processes are faster than others for their whole
life, so repetitions in one process would agree too well, and a chance difference would look real. The
processes are not forked, since forks share their memory layout and hash seed, and Blosc uses no threads in
one.

Within a round, the layouts take turns in their setup's worker, since starting a cluster costs more than most
runs do. A worker is also replaced after a failure, or when it holds on to memory that would count as the next
run's.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from chunkmark.runner.pool import WorkerPool
from chunkmark.runner.rounds import shuffled
from chunkmark.runner.worker import Answer, GuestError, Worker
from chunkmark.storage import own_bucket
from chunkmark.sweep import recipe, rows
from chunkmark.sweep.config import BenchmarkConfig, BenchmarkResult, DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.plan import SweepPlan
from chunkmark.sweep.store_root import StoreRoot

_START_SECONDS = 600
_STOP_SECONDS = 90
_LONGEST_ERROR = 600

# Every process that we start gets these, whether it runs threads or is a worker of a cluster. Dask would set
# some of them for its workers alone, but keeps the values that it finds.
_SAME_FOR_ALL = {
    # glibc moves these two thresholds as a process runs. They are fixed at the most that they can reach.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "1",  # only the first arena can return all its freed memory between two runs
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
}


@dataclass(eq=False)
class DaskSetup:
    config: DaskConfig
    address: str | None = None  # the scheduler of an existing cluster
    has_joined: bool = False  # whether that cluster may hold our code, which must then be removed


@dataclass
class SweepRunner:
    plan: SweepPlan
    setups: Sequence[DaskSetup]
    root: StoreRoot
    stack: str
    python: Path
    scratch: Path
    sample: Path | None  # values from the user's own array
    keep_stores: bool
    timeout: float | None  # the user's limit on the seconds of a run
    _pool: WorkerPool = field(default_factory=WorkerPool)

    def results(self, repetitions: int) -> Iterator[BenchmarkResult]:
        configurations = list(product(self.setups, self.plan.layouts))
        for turn, (repetition, (setup, layout)) in enumerate(shuffled(configurations, repetitions)):
            if repetition and turn % len(configurations) == 0:
                for each in self.setups:
                    self._stop(each)
            bucket = self.root.worker_env.bucket if self.root.worker_env else None
            yield own_bucket.patiently(partial(self._run, setup, layout, repetition), bucket)

    def ready(self, setup: DaskSetup) -> Worker:
        """Give the turn to a setup's worker. A new worker first starts or joins its cluster, and warms up."""
        worker = self._pool.give_turn(self._worker(setup))
        if worker.is_running:
            return worker
        self._stop(setup)
        dask = setup.config
        wanted = {"scheduler": dask.scheduler, "threads": dask.n_threads, "workers": dask.workers}
        wanted |= {"threads_per_worker": dask.threads_per_worker, "address": setup.address}
        worker.ask({"do": "connect", "dask": wanted}, _START_SECONDS)
        setup.has_joined = bool(setup.address)
        folder, sample = self.root.address if self.root.is_local else None, self.sample and str(self.sample)
        found = worker.ask({"do": "equip", "sample": sample, "folder": folder}, _START_SECONDS)
        if setup.address:  # only now do we know how many threads the cluster has
            label = f"cluster({setup.address})"
            setup.config = DaskConfig("distributed", found["threads"], found["threads_per_worker"], label)
        self._on_store(worker, _START_SECONDS, do="warm_up", jobs=recipe.warm_up_jobs(self.plan))
        return worker

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self._pool.close)
            for setup in self.setups:
                closing.callback(self._stop, setup)

    def _worker(self, setup: DaskSetup) -> Worker:
        credentials = self.root.worker_env.credentials if self.root.worker_env else {}
        variables = {**self.root.variables, **credentials, **_SAME_FOR_ALL}
        if setup.address:  # the user's Dask settings say how to reach the cluster, such as by certificates
            variables |= {name: text for name, text in os.environ.items() if re.match("HOME$|DASK_", name)}
        return self._pool.get(
            setup, lambda: Worker.in_stack(self.python, "sweep", variables, self.scratch), credentials
        )

    def _run(self, setup: DaskSetup, layout: ChunkLayout, repetition: int) -> BenchmarkResult:
        array, worker_env = self.plan.array, self.root.worker_env
        if worker_env:
            worker_env.refresh_credentials()
        job = recipe.job(array, layout, self.plan.patterns, sampled=self.plan.present is not None)
        answer: Mapping[str, Any] = {}
        seconds = self.timeout or self.plan.usual_timeout
        try:
            answer, error = self._on_store(self.ready(setup), seconds, do="run", job=job), ""
        except GuestError as failure:
            error = " ".join(str(failure).split())[:_LONGEST_ERROR]
            if error == f"timed out after {seconds:g} s":
                error += "; a larger --timeout allows more"
        if error or (answer["grown"] and not setup.address):
            self._stop(setup)
        if error and worker_env:
            worker_env.check(error)
        config = BenchmarkConfig(
            array.shape, array.dtype, layout.chunks, layout.shards, setup.config, layout.codec
        )
        result = (
            BenchmarkResult.failed(config, repetition, error)
            if error
            else rows.result(config, repetition, answer)
        )
        result.more = {"tmp_dir_root": self.root.label, "codec": layout.codec, "store": self.root.kind}
        result.more |= {"stack": self.stack, "block_shape": str(job["block"])}
        result.more |= rows.figures(answer, self.plan.patterns, is_local=self.root.is_local)
        if self.keep_stores:
            name = re.sub(r"\W+", "-", str(layout))
            result.more["store_path"] = self.root.keep(f"{name}.ome.zarr") if answer else ""
        return result

    def _on_store(self, worker: Worker, seconds: float, **request: Any) -> Answer:
        """Remove the previous run's store, and put a request that writes a new one in its place."""
        store = {"kind": self.root.kind, "address": self.root.current}
        if self.root.is_local:  # the host removes it, so that this leaves nothing in the worker's memory
            self.root.clear()
        else:
            worker.ask({"do": "remove", **store}, self.plan.usual_timeout)
        return worker.ask(request | store, seconds)

    def _stop(self, setup: DaskSetup) -> None:
        """Kill a setup's processes, which is quicker than asking them to end.

        Before that, our code is removed from an existing cluster, by a new worker if the old one has died.
        """
        worker = self._worker(setup)
        try:
            if not worker.is_running:
                worker.close()
            if setup.has_joined:
                with suppress(GuestError):
                    worker.ask({"do": "leave", "address": setup.address}, _STOP_SECONDS)
        finally:
            worker.close()
            setup.has_joined = False
