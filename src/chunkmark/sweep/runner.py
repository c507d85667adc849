"""Running a sweep: every layout with every Dask setup, in shuffled rounds.

Each Dask setup has one worker, which outlasts a run, since starting it costs more than most runs do. A worker
is replaced after a failure, or when it holds on to memory that would count as the next run's.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from chunkmark.runner.pool import WorkerPool
from chunkmark.runner.rounds import shuffled
from chunkmark.runner.worker import Answer, GuestError, Worker
from chunkmark.sweep import recipe, rows
from chunkmark.sweep.config import BenchmarkConfig, BenchmarkResult, DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.plan import SweepPlan
from chunkmark.sweep.store_root import StoreRoot

_START_SECONDS = 600
_STOP_SECONDS = 90
_NO_LIMIT = 10**9  # nobody knows how long a user's array takes on a user's disk
_LONGEST_ERROR = 600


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
    _pool: WorkerPool = field(default_factory=WorkerPool)

    def results(self, repetitions: int) -> Iterator[BenchmarkResult]:
        configurations = list(product(self.setups, self.plan.layouts))
        for repetition, (setup, layout) in shuffled(configurations, repetitions):
            result = self._run(setup, layout, repetition)
            yield result
            if result.error and self.root.worker_env:
                self.root.worker_env.check(result.error)

    def ready(self, setup: DaskSetup) -> Worker:
        """Give the turn to a setup's worker. A new worker first starts or joins its cluster, and warms up."""
        worker = self._pool.give_turn(self._worker(setup))
        if worker.is_running:
            return worker
        worker.close()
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
        variables = dict(self.root.variables)
        if setup.address:  # the user's Dask settings say how to reach the cluster, such as by certificates
            variables |= {name: text for name, text in os.environ.items() if re.match("HOME$|DASK_", name)}
        return self._pool.get(setup, lambda: Worker.in_stack(self.python, "sweep", variables, self.scratch))

    def _run(self, setup: DaskSetup, layout: ChunkLayout, repetition: int) -> BenchmarkResult:
        array = self.plan.array
        job = recipe.job(array, layout, self.plan.patterns, sampled=self.plan.present is not None)
        answer: Mapping[str, Any] = {}
        try:
            answer, error = self._on_store(self.ready(setup), _NO_LIMIT, do="run", job=job), ""
        except GuestError as failure:
            error = " ".join(str(failure).split())[:_LONGEST_ERROR]
        if error or (answer["grown"] and not setup.address):
            self._stop(setup)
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

    def _on_store(self, worker: Worker, seconds: int, **request: Any) -> Answer:
        """Remove the previous run's store, and put a request that writes a new one in its place."""
        store = {"kind": self.root.kind, "address": self.root.current}
        if self.root.is_local:  # the host removes it, so that this leaves nothing in the worker's memory
            self.root.clear()
        else:
            worker.ask({"do": "remove", **store}, _NO_LIMIT)
        return worker.ask(request | store, seconds)

    def _stop(self, setup: DaskSetup) -> None:
        """End a setup's worker. If it was killed, a new one removes our code from an existing cluster."""
        worker = self._worker(setup)
        try:
            if not worker.is_running:
                worker.close()
            if worker.is_running or setup.has_joined:
                with suppress(GuestError):
                    worker.ask({"do": "stop", "address": setup.address}, _STOP_SECONDS)
        finally:
            worker.close()
            setup.has_joined = False
