"""The open, load and write of `xarray_workflow`, with the settings that each month's packages documented.

Each choice of `settings` is a candidate, which is skipped in the months that lack one of its features. The
dashboard's tuned line takes the fastest candidate of each month, once for S3 and once for the local disk.
"""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import dask
import xarray as xr
import zarr

from .support import allocator, climate, compat, in_flight, pipelines, s3fs_settings, stores, values
from .support.base import SIZES, Benchmark
from .support.features import absent
from .support.stores import Place

IN_FLIGHT = 128  # for `async.concurrency` and s3fs's pool, which both default to 10
DASK_BLOCK = {"time": 64}  # 32 chunks
_ROOM = {"small": 0, "full": 1400}  # MB


@dataclass(frozen=True)
class Candidate:
    store: str
    needs: tuple[str, ...] = ()  # features, as `features.absent` names them
    pipeline: str = "default"
    config: dict[str, int] = field(default_factory=dict)  # for `zarr.config`, which zarr 2 does not have
    environment: dict[str, str] = field(default_factory=dict)
    dask_threads: int | None = None


_WIDE = {"async.concurrency": IN_FLIGHT}
# zarrs waits for each request in a thread of Rayon's pool, which by default has one thread for each core.
_WIDE_ZARRS = {"codec_pipeline.chunk_concurrent_minimum": 64, "codec_pipeline.chunk_concurrent_maximum": 64}
CANDIDATES = {
    "s3fs": Candidate("s3fs", config=_WIDE),
    "s3fs+dask": Candidate("s3fs", config=_WIDE, dask_threads=4),
    "obstore": Candidate("obstore", ("obstore",), config=_WIDE),
    "obstore+fused": Candidate("obstore", ("obstore", "fused"), "fused", _WIDE),
    "obstore+zarrs": Candidate(
        "obstore", ("obstore", "zarrs-s3"), "zarrs", _WIDE | _WIDE_ZARRS, {"RAYON_NUM_THREADS": "64"}
    ),
    "local": Candidate("local"),
    "local+dask": Candidate("local", dask_threads=os.cpu_count()),
    "local+fused": Candidate("local", ("fused",), "fused"),
    "local+zarrs": Candidate("local", ("zarrs-format-2",), "zarrs"),
}


def _lacking() -> list[tuple[object, ...]]:
    return [
        choice
        for name, candidate in CANDIDATES.items()
        for feature in candidate.needs
        for choice in absent(SIZES, [name], needs=feature)
    ]


class _Tuned(Benchmark):
    params: tuple[tuple[str, ...], ...] = (SIZES, tuple(CANDIDATES))
    param_names = ("size", "settings")
    skip_params = _lacking()
    repeat = (1, 10, 0.15)
    warmup_time = 0  # `climate.rehearse` warms the process instead
    fresh_process = True  # zarr and zarrs make their pools of threads once

    def apply(self, settings: str) -> Candidate:
        """Put a candidate's settings in force until `self.undo` is closed."""
        self.candidate, self.undo = CANDIDATES[settings], ExitStack()
        os.environ.update(self.candidate.environment)
        if compat.ZARR_3:
            self.undo.callback(zarr.config.reset)
            zarr.config.set({"array.write_empty_chunks": True, **self.candidate.config})
            pipelines.choose(self.candidate.pipeline)
        if threads := self.candidate.dask_threads:
            self.undo.enter_context(dask.config.set(scheduler="threads", num_workers=threads))
            climate.rehearse_dask()
        climate.rehearse()
        return self.candidate

    def connect(self, place: Place, read_only: bool = True) -> None:
        if self.candidate.store == "s3fs":
            # `max_pool_connections`, and from s3fs 2026.3.0 on `max_concurrency=1`
            self.store = s3fs_settings.store(place, pool=IN_FLIGHT, skip_head=True, read_only=read_only)
        else:
            self.store = place.store(read_only)

    def open(self) -> Any:
        """Naming the format saves zarr 3 from looking for the metadata of both formats."""
        blocks = DASK_BLOCK if self.candidate.dask_threads else None
        return xr.open_zarr(self.store, chunks=blocks, consolidated=True, **compat.format_option(2))

    def check_pipeline(self) -> None:
        """Fail unless the chosen pipeline reads this dataset by itself, with no fallback."""
        if self.candidate.pipeline != "default":
            array = zarr.open_array(self.store, path="temperature", mode="r")
            pipelines.insist(array, self.candidate.pipeline)
            array[0, 0, 0]


class Open(_Tuned):
    """Open the dataset lazily from its consolidated metadata, with the format named.

    It reads only the metadata and three coordinates, so the candidates differ only in their store.
    """

    version = "1"
    params = (SIZES, ("s3fs", "obstore", "local"))
    fresh_process = False

    def setup(self, size: str, settings: str) -> None:
        self.connect(climate.stored(size, self.apply(settings).store))

    def time_tuned(self, size: str, settings: str) -> None:
        self.dataset = self.open()

    def teardown(self, size: str, settings: str) -> None:
        self.undo.close()
        climate.check_opened(self.dataset, size)
        del self.dataset


class Load(_Tuned):
    """Read every variable of an opened dataset into memory, with each candidate's settings."""

    version = "1"

    def setup(self, size: str, settings: str) -> None:
        self.connect(climate.stored(size, self.apply(settings).store))
        self.dataset = self.open()
        is_lazy = dask.is_dask_collection(self.dataset)
        values.require(is_lazy == bool(self.candidate.dask_threads), "Dask is not used as it was set")
        allocator.make_room(_ROOM[size] * (2 if is_lazy else 1))

    def time_tuned(self, size: str, settings: str) -> None:
        self.dataset.load()

    def check_in_flight(self) -> None:
        """Fail unless the client asks for 16 chunks at once, which no default allows."""
        if self.candidate.store != "local":
            array = zarr.open_array(self.store, path="temperature", mode="r")
            in_flight.require(16, lambda: array[:32])

    def teardown(self, size: str, settings: str) -> None:
        with self.undo:
            self.check_pipeline()
            self.check_in_flight()
        climate.check_fields(self.dataset, size)
        del self.dataset


class Write(_Tuned):
    """Write the dataset from memory to an empty store, with each candidate's settings.

    No chunk is first compared with the fill value: that is zarr 2's default, and zarr 3 is set to match.
    """

    version = "1"

    def setup(self, size: str, settings: str) -> None:
        self.place = stores.empty(self.apply(settings).store)
        self.connect(self.place, read_only=False)
        self.dataset = climate.dataset(size)
        self.options = climate.write_options(size)
        allocator.make_room(_ROOM[size])

    def time_tuned(self, size: str, settings: str) -> None:
        # Without a token, xarray would hash all the values to name the Dask arrays.
        data = self.dataset.chunk(DASK_BLOCK, token=size) if self.candidate.dask_threads else self.dataset
        data.to_zarr(self.store, **self.options)

    def teardown(self, size: str, settings: str) -> None:
        with self.undo:
            self.check_pipeline()
        climate.check_written(self.place, size)
        self.place.remove()
