"""The suite's workloads, and choosing among them."""

import ast
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chunkmark import cache
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.measure.guests import plain_variables
from chunkmark.measure.worker import GuestError, Worker

Benchmark = Mapping[str, Any]  # an entry of asv's benchmarks.json

SIZES = ("small", "full")
DISCOVERY_SECONDS = 300
_DEFAULT_TIMEOUT = 600


def is_floor(benchmark_name: str) -> bool:
    """A floor runs in the fixed snapshot at every stack's turn, so its curve shows the machine alone."""
    return benchmark_name.endswith(".time_floor")


@dataclass(frozen=True)
class Workload:
    benchmark: Benchmark
    index: int  # among all choices of the parameters, in asv's order
    choice: tuple[str, ...]  # as asv keeps them: each value's repr

    @property
    def name(self) -> str:
        return str(self.benchmark["name"])

    @property
    def label(self) -> str:
        """What asv matches `--bench` against."""
        return f"{self.name}({', '.join(self.choice)})" if self.choice else self.name

    @property
    def pattern(self) -> str:
        """A `--bench` for it alone. A dot stands for each character that would trip a shell or a regex."""
        return "^" + re.sub(r"[^\w-]", ".", self.label) + "$"

    @property
    def module(self) -> str:
        return self.name.partition(".")[0]

    @property
    def params(self) -> dict[str, Any]:
        return dict(zip(self.benchmark["param_names"], map(_value, self.choice), strict=False))

    @property
    def unit(self) -> str:
        return str(self.benchmark["unit"])

    @property
    def timeout(self) -> float:
        return float(self.benchmark.get("timeout") or _DEFAULT_TIMEOUT)

    @property
    def is_timed(self) -> bool:
        return bool(self.benchmark["type"] == "time")

    @property
    def is_count(self) -> bool:
        """Whether any difference is a change. A `track_` benchmark can deny it with `exact = False`."""
        measured = self.benchmark["type"] in ("time", "memory", "peakmemory") or self.unit == "seconds"
        return not measured and bool(self.benchmark.get("exact", True))

    @property
    def size(self) -> str:
        size = self.params.get("size")
        return str(size) if size in SIZES else "small"


def _value(shown: str) -> Any:
    try:
        value = ast.literal_eval(shown)
    except (ValueError, SyntaxError):
        return shown
    return value if isinstance(value, str | int | float | None) else shown


def workloads(benchmarks: Iterable[Benchmark]) -> list[Workload]:
    return [
        Workload(benchmark, index, choice)
        for benchmark in benchmarks
        for index, choice in enumerate(itertools.product(*benchmark["params"]))
    ]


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
