"""The climate dataset through xarray and Dask, on disk and on S3. It has 64 MB unless a size is given."""

import atexit
from functools import cache
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from .support import arrays, children, climate, collection, stores, values
from .support.base import SIZES, Benchmark
from .support.counts import requests_of
from .support.features import absent
from .support.layout import Layout
from .support.stores import S3_STORES

# The cluster comes last, so that its processes are not running beside the threads' samples.
SCHEDULERS = ("threads", "distributed")
_S3_THREADS = {"scheduler": "threads", "num_workers": 8}  # Dask's default on a machine with 8 cores


def _lazy() -> Any:
    return xr.open_zarr(climate.stored("small", "local").store(), chunks={}, consolidated=True)


@cache
def _scheduler(name: str) -> dict[str, Any]:
    """Two threads, or two processes of one thread each, whatever the machine has."""
    if name == "threads":
        return {"scheduler": "threads", "num_workers": 2}
    from distributed import Client

    children.let_import_benchmarks()
    client = Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, set_as_default=False
    )
    atexit.register(client.close)
    client.run(climate.rehearse)
    return {"scheduler": client}


def _check_maximum(result: Any, size: str) -> None:
    for name in climate.VARIABLES:
        values.check(result[name], np.max(climate.field(size, name), axis=0), name)


class _Graph(Benchmark):
    repeat = (1, 10, 0.15)


class LazyOpen(_Graph):
    """Open the dataset as Dask arrays. This adds naming the chunks and building graphs to a plain open."""

    version = "1"

    def setup(self) -> None:
        self.store = climate.stored("small", "local").store()

    def time_lazy_open(self) -> None:
        self.dataset = xr.open_zarr(self.store, chunks={}, consolidated=True)

    def teardown(self) -> None:
        climate.check_opened(self.dataset, "small")
        values.require(all(map(dask.is_dask_collection, self.dataset.values())), "a variable is not lazy")


class BuildWrite(_Graph):
    """Prepare to write 40 variables with `compute=False`. A cluster gets no work until this is done."""

    version = "1"
    warmup_time = 0

    def setup(self) -> None:
        climate.rehearse()
        self.dataset = collection.build("flat").chunk()
        self.place = stores.empty("local")

    def time_build(self) -> None:
        self.write = self.dataset.to_zarr(self.place.store(), compute=False, **collection.write_options())

    def teardown(self) -> None:
        self.write.compute(scheduler="synchronous")
        collection.check_written(self.place, "flat")
        self.place.remove()


class Compute(_Graph):
    """Reduce, rechunk and copy the dataset, on threads and on a local cluster.

    `reduce` is each field's maximum over time, `rechunk` turns maps into time series in memory, and `write`
    copies the store. Between threads nothing is serialised; on a cluster, stores and graphs are.
    """

    version = "1"
    params = (SCHEDULERS, ("reduce", "rechunk", "write"))
    param_names = ("scheduler", "job")

    def setup(self, scheduler: str, job: str) -> None:
        self.settings = dask.config.set(_scheduler(scheduler))
        self.dataset = _lazy().drop_encoding()
        self.options = climate.write_options("small")
        self.place = stores.empty("local")

    def time_compute(self, scheduler: str, job: str) -> None:
        if job == "reduce":
            self.result = self.dataset.max("time").compute()
        elif job == "rechunk":
            self.result = self.dataset.chunk(time=-1, lat=50, lon=125).compute()
        else:
            self.dataset.to_zarr(self.place.store(), **self.options)

    def teardown(self, scheduler: str, job: str) -> None:
        self.settings.__exit__(None, None, None)
        if job == "reduce":
            _check_maximum(self.result, "small")
        elif job == "rechunk":
            climate.check_fields(self.result, "small")
        else:
            climate.check_written(self.place, "small")
        self.result = None
        self.place.remove()


class ManyTasks(_Graph):
    """Reduce an array of 256 tiny chunks on the synchronous scheduler. This is the cost for each task.

    It is the one workload here that uses neither xarray nor the climate dataset.
    """

    version = "1"
    layout = Layout((16_384,), (64,), codec="none")

    def setup(self) -> None:
        self.lazy = da.from_zarr(arrays.opened(self.layout, "memory"))

    def time_reduce(self) -> None:
        self.result = (self.lazy > 100).sum().compute(scheduler="synchronous")

    def teardown(self) -> None:
        values.check(self.result, (arrays.values(self.layout) > 100).sum())


class _OnS3(_Graph):
    params = (SIZES, S3_STORES)
    param_names = ("size", "store")
    skip_params = absent(*params)
    warmup_time = 0


class S3Reduce(_OnS3):
    """Take each field's maximum over time from S3, with one task for each chunk, on 8 threads.

    This is what `open_zarr` gives by default. The threads, and not `async.concurrency`, limit the requests.
    """

    version = "1"

    def setup(self, size: str, store: str) -> None:
        climate.rehearse_dask()
        self.dataset = xr.open_zarr(climate.stored(size, store).store(), chunks={}, consolidated=True)

    def time_reduce(self, size: str, store: str) -> None:
        self.result = self.dataset.max("time").compute(**_S3_THREADS)

    track_reduce_requests = requests_of(("small",), S3_STORES)(time_reduce)

    def teardown(self, size: str, store: str) -> None:
        _check_maximum(self.result, size)
        del self.result


class S3Write(_OnS3):
    """Write the dataset from Dask arrays in memory to S3, with one task for each chunk, on 8 threads.

    Any request that a task sends besides its upload, such as one for metadata, is paid for every chunk.
    """

    version = "1"

    def setup(self, size: str, store: str) -> None:
        climate.rehearse_dask()
        self.dataset = climate.dataset(size).chunk(
            dict(zip(climate.DIMS, climate.CHUNKS, strict=True)), token=size
        )
        self.options = climate.write_options(size)
        self.place = stores.empty(store)
        self.store = self.place.store(read_only=False)

    def time_write(self, size: str, store: str) -> None:
        with dask.config.set(_S3_THREADS):
            self.dataset.to_zarr(self.store, **self.options)

    track_write_requests = requests_of(("small",), S3_STORES)(time_write)

    def teardown(self, size: str, store: str) -> None:
        climate.check_written(self.place, size)
        self.place.remove()
        del self.dataset
