"""`LinkSettings` is the public name of `Network`, for `chunkmark.sweep.BenchmarkSuite(link=...)`."""

from chunkmark.model.network import Network as LinkSettings

__all__ = ["LinkSettings"]
