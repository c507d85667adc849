"""The suite's workloads, and choosing among them."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.workload import Benchmark, Workload
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import plain_variables
from chunkmark.system import cache

DISCOVERY_SECONDS = 300


def discover(folder: Path, python: Path) -> list[Benchmark]:
    with cache.scratch() as scratch, closing(Worker(python, plain_variables(os.environ), scratch)) as worker:
        try:
            return list(worker.ask({"do": "discover", "root": str(folder)}, DISCOVERY_SECONDS)["benchmarks"])
        except GuestError as error:
            raise ChunkmarkError(f"the benchmarks in {folder} do not import: {error}") from None


def compile_patterns(texts: Iterable[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(text) for text in texts]
    except re.error as error:
        raise InputError(f"--bench {error.pattern!r} is no regular expression: {error}.") from None


def select(offered: Sequence[Workload], patterns: Sequence[re.Pattern[str]], size: str) -> list[Workload]:
    """The workloads of this size that match any pattern. A pattern that adds none is a mistake."""
    for pattern in patterns:
        sizes = {workload.size for workload in offered if pattern.search(workload.label)}
        if size not in sizes:
            modules = ", ".join(sorted({workload.module for workload in offered}))
            step = f"add --size {sizes.pop()}" if sizes else f"the modules are {modules}"
            raise InputError(f"--bench {pattern.pattern!r} matches no {size} workload: {step}.")
    return [
        workload
        for workload in offered
        if workload.size == size and (not patterns or any(p.search(workload.label) for p in patterns))
    ]
