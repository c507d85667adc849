"""How an array is stored, with nothing left to a default."""

from dataclasses import astuple, dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    shape: Shape
    chunks: Shape
    dtype: str = "float32"
    codec: str = "blosc-lz4"  # a name in `codecs.CODECS`, or "none"
    zarr_format: int = 2
    shards: Shape | None = None

    def __str__(self) -> str:
        return str(astuple(self))

    def key(self, at: Shape) -> str:
        """The key of the chunk, or shard, at this position."""
        return ".".join(map(str, at)) if self.zarr_format == 2 else "/".join(["c", *map(str, at)])
