"""Listing the benchmarks of the catalogue or of a user's file, and choosing among their workloads."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.workload import Benchmark, Workload
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import plain_variables
from chunkmark.system import cache

IMPORT_SECONDS = 300


def list_benchmarks(root: Path, python: Path, variables: Mapping[str, str]) -> list[Benchmark]:
    with (
        cache.scratch() as scratch,
        closing(Worker.in_stack(python, "workloads", variables, scratch)) as worker,
    ):
        return list(worker.ask({"do": "discover", "root": str(root)}, IMPORT_SECONDS)["benchmarks"])


def discover(folder: Path, python: Path) -> list[Benchmark]:
    """The benchmarks of the catalogue."""
    try:
        return list_benchmarks(folder, python, plain_variables(os.environ))
    except GuestError as error:
        raise ChunkmarkError(f"the benchmarks in {folder} do not import: {error}") from None


def compile_patterns(texts: Iterable[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(text) for text in texts]
    except re.error as error:
        raise InputError(f"--bench {error.pattern!r} is no regular expression: {error}.") from None


def select(offered: Sequence[Workload], patterns: Sequence[re.Pattern[str]], size: str) -> list[Workload]:
    """The workloads of this size that match any pattern. A pattern that matches none is refused."""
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
