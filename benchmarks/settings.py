"""The effect of zarr 3's settings. Each workload fails unless it sees its setting take effect."""

import threading
from typing import Any

import zarr

from .support import allocator, arrays, disk, in_flight, pipelines, s3fs_settings, values
from .support.base import Benchmark, Brief
from .support.counts import requests_of
from .support.features import absent
from .support.layout import Layout
from .support.pipelines import PIPELINES
from .support.stores import S3_STORES

_SHARDED = Layout(
    (64, 512, 512), (4, 128, 128), zarr_format=3, shards=(16, 512, 512)
)  # 67 MB; 262 kB a chunk
_PLAIN = Layout((64, 512, 512), (1, 512, 512))  # 1 MB a chunk
_MANY_CHUNKS = Layout((256, 4096), (1, 4096))  # 16 kB a chunk
_DEFAULT_POOL = 10  # botocore's `max_pool_connections`
_ROOM = 300  # MB, for the arrays of 67 MB


class _Read(Benchmark):
    repeat = (1, 10, 0.15)
    layout = _SHARDED
    array: Any

    def read(self, *choice: object) -> None:
        self.found = self.array[...]

    def teardown(self, *choice: Any) -> None:
        zarr.config.reset()
        values.check(self.found, arrays.values(self.layout))
        del self.found


class PipelineRead(_Read):
    """Read a 67 MB sharded array from disk through each codec pipeline. No other setting gains as much."""

    version = "1"
    params = (PIPELINES,)
    param_names = ("pipeline",)
    skip_params = absent(*params, needs="config", optional=["fused"])
    time_read = _Read.read

    def setup(self, pipeline: str) -> None:
        pipelines.choose(pipeline)
        self.array = arrays.opened(self.layout, "local")
        pipelines.insist(self.array, pipeline)
        allocator.make_room(_ROOM)


class PipelineWrite(Benchmark):
    """Write a sharded array through each codec pipeline. The fastest to read may not be so to write."""

    version = "1"
    params = (PIPELINES,)
    param_names = ("pipeline",)
    skip_params = absent(*params, needs="config", optional=["fused"])
    repeat = (1, 10, 0.15)

    def setup(self, pipeline: str) -> None:
        pipelines.choose(pipeline)
        self.values = arrays.values(_SHARDED)
        self.target = arrays.Target(_SHARDED, "local", filled=False)
        pipelines.insist(self.target.array, pipeline)
        allocator.make_room(_ROOM)

    def time_write(self, pipeline: str) -> None:
        self.target.array[...] = self.values

    def teardown(self, pipeline: str) -> None:
        zarr.config.reset()
        self.target.check_and_remove(self.values)


class RemotePipeline(_Read):
    """Read the sharded array from S3 through obstore. The codec pipeline also decides how it is fetched."""

    version = "1"
    params = (PIPELINES,)
    param_names = ("pipeline",)
    skip_params = (
        *absent(*params, needs="obstore", optional=["fused"]),
        *absent(["zarrs"], needs="zarrs-s3"),
    )
    time_read = _Read.read

    def setup(self, pipeline: str) -> None:
        pipelines.choose(pipeline)
        self.array = arrays.opened(self.layout, "obstore")
        pipelines.insist(self.array, pipeline)
        allocator.make_room(_ROOM)


class MaxWorkers(_Read):
    """Read 64 chunks of 1 MB with `threading.max_workers` set, as is advised on shared nodes."""

    version = "1"
    params = ((1, 4),)
    param_names = ("workers",)
    skip_params = absent(*params, needs="config")
    layout = _PLAIN
    time_read = _Read.read
    fresh_process = True  # zarr makes its pool of threads once

    def setup(self, workers: int) -> None:
        zarr.config.set({"threading.max_workers": workers})
        self.array = arrays.opened(self.layout, "local")
        allocator.make_room(_ROOM)

    def teardown(self, *choice: Any) -> None:
        (workers,) = choice
        pool = [
            thread for thread in threading.enumerate() if thread.name.startswith(("zarr_pool", "asyncio"))
        ]
        values.require(min(workers, 2) <= len(pool) <= workers, f"{len(pool)} threads ran, not {workers}")
        super().teardown()


class DirectIO(_Read):
    """Read 64 chunks of 1 MB through zarrs from the page cache, and with `direct_io`, which bypasses it.

    Direct reads pay off only where the disk is faster than filling the cache.
    """

    version = "1"
    params = (("cached", "direct-io"),)
    param_names = ("io",)
    skip_params = absent(*params, needs="zarrs")
    layout = Layout(_PLAIN.shape, _PLAIN.chunks, zarr_format=3)
    time_read = _Read.read

    def setup(self, io: str) -> None:
        pipelines.choose("zarrs", direct_io=io == "direct-io")
        self.array = arrays.opened(self.layout, "local")
        pipelines.insist(self.array, "zarrs")
        allocator.make_room(_ROOM)
        self.read_before = disk.bytes_read() if io == "direct-io" else None

    def teardown(self, *choice: Any) -> None:
        if self.read_before is not None:
            disk.require_read(self.found, since=self.read_before)
        super().teardown()


class _Concurrent(_Read):
    layout = _MANY_CHUNKS

    def setup(self, concurrency: int, store: str = "local") -> None:
        zarr.config.set({"async.concurrency": concurrency})
        self.array = arrays.opened(self.layout, store)
        self.waiting = self.most_waiting = 0
        get = self.array.store.get

        async def watched_get(*arguments: Any, **options: Any) -> Any:
            self.waiting += 1
            self.most_waiting = max(self.most_waiting, self.waiting)
            try:
                return await get(*arguments, **options)
            finally:
                self.waiting -= 1

        self.array.store.get = watched_get

    def teardown(self, *choice: Any) -> None:
        values.require(
            self.most_waiting == choice[0], f"{self.most_waiting} reads ran at once, not {choice[0]}"
        )
        super().teardown()


_checked_at_proxy: set[tuple[object, ...]] = set()


def _check_in_flight(array: Any, expected: int, choice: tuple[object, ...]) -> None:
    """Once for each choice, read a few more chunks than may be in flight, and watch the proxy."""
    if choice not in _checked_at_proxy:
        in_flight.require(expected, lambda: array[: expected + 8])
        _checked_at_proxy.add(choice)


class Concurrency(_Concurrent):
    """Read 256 chunks of 16 kB from S3, through s3fs and obstore, at each `async.concurrency`.

    Round trips dominate, so the time should fall as concurrency rises, up to the client's own limit.
    For s3fs that is botocore's pool of 10 connections, which `Pool` varies.
    """

    version = "1"
    params = ((10, 64, 256), S3_STORES)
    param_names = ("concurrency", "store")
    skip_params = absent(*params, needs="config")
    warmup_time = 0
    time_read = _Read.read

    def teardown(self, *choice: Any) -> None:
        concurrency, store = choice
        waited = self.most_waiting
        _check_in_flight(
            self.array, min(concurrency, _DEFAULT_POOL) if store == "s3fs" else concurrency, choice
        )
        self.most_waiting = waited  # that of the timed read
        super().teardown(*choice)


class Pool(_Read):
    """Read the chunks of `Concurrency` through s3fs, and vary botocore's `max_pool_connections` too.

    The smaller of the two settings limits the requests in flight. Where the CPU time comes close to the
    time, the client's own work for each request is the limit instead.
    """

    version = "1"
    params = ((10, 64, 256), (10, 256))
    param_names = ("pool", "concurrency")
    skip_params = absent(*params, needs="config")
    layout = _MANY_CHUNKS
    warmup_time = 0
    time_read = _Read.read

    def setup(self, pool: int, concurrency: int) -> None:
        zarr.config.set({"async.concurrency": concurrency})
        self.array = zarr.open_array(
            s3fs_settings.store(arrays.stored(self.layout, "s3fs"), pool=pool), mode="r"
        )

    def teardown(self, *choice: Any) -> None:
        _check_in_flight(self.array, min(choice), choice)
        super().teardown()


class LocalConcurrency(_Concurrent):
    """Read 256 chunks of 16 kB from disk at each `async.concurrency`, where there is no round
    trip to hide.
    """

    version = "1"
    params = ((10, 64, 256),)
    param_names = ("concurrency",)
    skip_params = absent(*params, needs="config")
    time_read = _Read.read


class Client(Brief):
    """Count the GETs, and all requests, that s3fs and obstore send for 20 chunks. Twenty would be enough."""

    version = "1"
    param_names = ("store",)
    skip_params = absent(S3_STORES)
    layout = Layout((20, 4096), (1, 4096))

    def setup(self, store: str) -> None:
        self.array = arrays.opened(self.layout, store)

    def read(self, store: str) -> None:
        self.found = self.array[...]

    track_gets = requests_of(S3_STORES, only="GET")(read)
    track_requests = requests_of(S3_STORES)(read)

    def teardown(self, store: str) -> None:
        values.check(self.found, arrays.values(self.layout))
