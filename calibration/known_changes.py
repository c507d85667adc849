"""Workloads for `tracking.py`: the reported changes for which the catalogue has no timing.

Each imports its packages in its setup, since imports are slow under Valgrind and most stacks run only one.
"""

import io
import os
import uuid
import zipfile
from typing import Any


def _on_s3(**layout: Any) -> Any:
    """A new, uncompressed array of bytes, reached through s3fs."""
    import zarr

    url = f"{os.environ['CHUNKMARK_S3_URL']}/{uuid.uuid4().hex}"
    return zarr.create_array(url, dtype="uint8", compressors=None, **layout)


class _Once:
    number = 1


class StoredSize(_Once):
    """Write a ramp under Blosc with bit shuffling. The report is about its size, and not about its time."""

    def setup(self) -> None:
        import numpy as np
        import zarr

        self.ramp = np.arange(64 * 64 * 4, dtype="float64").reshape(64, 64, 4)
        blosc = zarr.codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")
        self.array = zarr.create_array(
            {}, shape=(64, 64, 4), chunks=(64, 64, 2), dtype="f8", compressors=blosc
        )

    def time_write(self) -> None:
        for _ in range(10):
            self.array[...] = self.ramp


class TwentyChunks(_Once):
    def setup(self) -> None:
        self.array = _on_s3(shape=(20, 4096), chunks=(1, 4096))
        self.array[...] = 1

    def time_read(self) -> None:
        assert self.array[...].all()


class WholeShards(_Once):
    def setup(self) -> None:
        self.array = _on_s3(shape=(40,), chunks=(1,), shards=(10,))

    def time_write(self) -> None:
        self.array[...] = 1


class EveryOtherChunk(_Once):
    def setup(self) -> None:
        self.array = _on_s3(shape=(8192,), chunks=(64,), shards=(8192,))
        self.array[...] = 1

    def time_read(self) -> None:
        assert self.array[::128].all()


class Table(_Once):
    """Turn a grid of 900,000 values, which is already in memory, into a pandas table."""

    def setup(self) -> None:
        import numpy as np
        import xarray as xr

        self.dataset = xr.Dataset({"height": (("time", "y", "x"), np.ones((60, 100, 150), "float32"))})

    def time_table(self) -> None:
        assert len(self.dataset.to_dataframe()) == 60 * 100 * 150


class ZipKeys(_Once):
    """List the 800 chunks of a zipped array through fsspec. Their keys are nested, as in `17/1`."""

    def setup(self) -> None:
        from fsspec.implementations.zip import ZipFileSystem

        self.open, self.archive = ZipFileSystem, io.BytesIO()
        with zipfile.ZipFile(self.archive, "w") as archive:
            for number in range(800):
                archive.writestr(f"{number // 2}/{number % 2}", b"chunk")

    def time_list(self) -> None:
        assert len(self.open(self.archive, skip_instance_cache=True).find("")) == 800
