"""Which chunks, shards, codec and Dask setup suit an array. The names are those of `zarrnii.benchmark`."""

from chunkmark.sweep.config import BenchmarkConfig, BenchmarkResult, DaskConfig
from chunkmark.sweep.suite import BenchmarkSuite

__all__ = ["BenchmarkConfig", "BenchmarkResult", "BenchmarkSuite", "DaskConfig"]
