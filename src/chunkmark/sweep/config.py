"""A configuration, and the result of running it once. Fields and their spelling are zarrnii's."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from chunkmark.errors import InputError
from chunkmark.sweep.arrays import Shape, count
from chunkmark.sweep.codecs import DEFAULT_CODEC

MOST_THREADS = 1024

_SPEC = re.compile(r"(threads|distributed)(?::(\d{1,9})(?::(\d{1,9}))?)?")


@dataclass
class DaskConfig:
    """A Dask setup with `n_threads` in all.

    With `distributed`, each process has `threads_per_worker` of them.
    """

    scheduler: str = "threads"
    n_threads: int = 4
    threads_per_worker: int = 2
    label: str = ""

    def __post_init__(self) -> None:
        self.scheduler = str(self.scheduler).strip().lower()
        if self.scheduler not in ("threads", "distributed"):
            raise InputError(f"{self.scheduler!r} is no Dask scheduler: use threads or distributed.")
        self.n_threads = count(self.n_threads, "the number of threads")
        self.threads_per_worker = count(self.threads_per_worker, "the number of threads in a worker")
        if self.scheduler == "threads":
            self.label = self.label or f"threads(n={self.n_threads})"
        else:
            self.label = self.label or f"distributed(workers={self.workers},tpw={self.threads_per_worker})"

    @property
    def workers(self) -> int:
        """The number of processes that run tasks."""
        return 1 if self.scheduler == "threads" else max(1, self.n_threads // self.threads_per_worker)

    @property
    def short_label(self) -> str:
        """The setup as the command line spells it, such as `threads:4`, unless the user gave it a label."""
        if self.label != replace(self, label="").label:
            return self.label
        each = f":{self.threads_per_worker}" if self.scheduler == "distributed" else ""
        return f"{self.scheduler}:{self.n_threads}{each}"

    @classmethod
    def of(cls, given: "DaskConfig | Mapping[str, Any] | str") -> "DaskConfig":
        """Make a setup from a mapping of its fields, or from `threads:N` or `distributed:N:M`."""
        if isinstance(given, DaskConfig):
            return given
        if isinstance(given, Mapping):
            try:
                return cls(**given)
            except TypeError:
                fields = ", ".join(cls.__dataclass_fields__)
                raise InputError(f"{given} is no Dask setup: its keys are {fields}.") from None
        if not (spec := _SPEC.fullmatch(re.sub(r"\s*:\s*", ":", str(given).strip().lower()))):
            raise InputError(
                f"{given!r} is no Dask setup: write threads:N, or distributed:N:M for N threads, M a worker."
            )
        config = cls(spec[1], int(spec[2] or cls.n_threads), int(spec[3] or cls.threads_per_worker))
        if spec[1] == "distributed" and spec[3] and config.threads_per_worker > config.n_threads:
            raise InputError(
                f"{given} has more threads in a worker than in all: the first number is the total."
            )
        return config


@dataclass
class BenchmarkConfig:
    shape: Shape
    dtype: str
    chunk_shape: Shape
    shard_shape: Shape | None
    dask_config: DaskConfig
    codec: str = DEFAULT_CODEC

    @property
    def label(self) -> str:
        parts = [f"shape={self.shape}", f"dtype={self.dtype}", f"chunk={self.chunk_shape}"]
        parts += [f"shard={self.shard_shape}" if self.shard_shape else "no_shard", self.dask_config.label]
        return "|".join(parts if self.codec == DEFAULT_CODEC else [*parts, f"codec={self.codec}"])


@dataclass
class BenchmarkResult:
    """The figures of one run. Repetitions count from 0, and a megabyte is 2**20 bytes."""

    config: BenchmarkConfig
    repetition: int
    write_wall_s: float = 0.0
    read_wall_s: float = 0.0
    write_cpu_s: float = 0.0
    read_cpu_s: float = 0.0
    peak_memory_mb: float = 0.0
    error: str = ""
    more: dict[str, Any] = field(default_factory=dict)  # the columns that follow these in a row

    @classmethod
    def failed(cls, config: BenchmarkConfig, repetition: int, error: str) -> "BenchmarkResult":
        """The result of a failed run. Its figures are NaN, since a zero would pass for the fastest."""
        return cls(config, repetition, math.nan, math.nan, math.nan, math.nan, math.nan, error)

    @property
    def total_wall_s(self) -> float:
        return self.write_wall_s + self.read_wall_s

    @property
    def write_cpu_efficiency(self) -> float:
        return self._efficiency(self.write_cpu_s, self.write_wall_s)

    @property
    def read_cpu_efficiency(self) -> float:
        return self._efficiency(self.read_cpu_s, self.read_wall_s)

    def _efficiency(self, cpu: float, wall: float) -> float:
        return 0.0 if wall <= 0 else cpu / wall / self.config.dask_config.n_threads

    def to_dict(self) -> dict[str, Any]:
        config, dask = self.config, self.config.dask_config
        figures = ["write_wall_s", "read_wall_s", "total_wall_s", "write_cpu_s", "read_cpu_s"]
        figures += ["write_cpu_efficiency", "read_cpu_efficiency"]
        return {
            "shape": str(config.shape),
            "dtype": config.dtype,
            "chunk_shape": str(config.chunk_shape),
            "shard_shape": str(config.shard_shape or ""),
            "scheduler": dask.scheduler,
            "n_threads": dask.n_threads,
            "threads_per_worker": dask.threads_per_worker,
            "dask_label": dask.label,
            "repetition": self.repetition,
            **{name: round(getattr(self, name), 4) for name in figures},
            "peak_memory_mb": round(self.peak_memory_mb, 2),
            "error": self.error,
            **self.more,
        }
