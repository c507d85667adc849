"""A workload: one benchmark with one choice of its parameters."""

import ast
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Benchmark = Mapping[str, Any]  # an entry of asv's benchmarks.json

SIZES = ("small", "full")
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


def workloads_of(benchmarks: Iterable[Benchmark]) -> list[Workload]:
    return [
        Workload(benchmark, index, choice)
        for benchmark in benchmarks
        for index, choice in enumerate(itertools.product(*benchmark["params"]))
    ]
