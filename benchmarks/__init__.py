"""The catalogue of benchmarks. It runs unchanged in every snapshot, and never imports `chunkmark`."""

from .support import allocator

allocator.steady()
