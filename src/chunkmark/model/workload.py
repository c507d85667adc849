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
# Units of size and time, as people spell them: "bytes", "MB", "GiB", "ms", "seconds", "MB/s".
_CONTINUOUS_UNIT = re.compile(
    r"([kmgt]i?|kilo|mega|giga)?(b|bytes?)(/s)?|([mµun]|milli|micro|nano)?(s|secs?|seconds?)|minutes?",
    re.IGNORECASE,
)


def is_floor(benchmark_name: str) -> bool:
    """A floor is measured beside each stack, but in the fixed snapshot, so only the machine moves it."""
    return benchmark_name.endswith(".time_floor")


@dataclass(frozen=True)
class Workload:
    benchmark: Benchmark
    index: int  # its position among all choices of the parameters, in asv's order
    choice: tuple[str, ...]  # the repr of each parameter's value, which is how asv stores it

    @property
    def name(self) -> str:
        return str(self.benchmark["name"])

    @property
    def label(self) -> str:
        """The name with its parameters. `--bench` is matched against this."""
        return f"{self.name}({', '.join(self.choice)})" if self.choice else self.name

    @property
    def pattern(self) -> str:
        """A `--bench` for this workload alone, with dots for characters special to a shell or regex."""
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
    def is_exact(self) -> bool:
        """Whether the value is exact, so that any difference is a change.

        A `track_` benchmark whose value varies sets `exact = False`.
        """
        measured = self.benchmark["type"] in ("time", "memory", "peakmemory") or bool(
            _CONTINUOUS_UNIT.fullmatch(self.unit.strip())
        )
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
