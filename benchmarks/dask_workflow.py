"""The 64 MB climate dataset through xarray and Dask, on the local disk."""

import atexit
from functools import cache
from typing import Any

import dask
import numpy as np
import xarray as xr

from .support import children, climate, collection, stores, values
from .support.base import Benchmark

# The cluster comes last, so that its processes are not running beside the threads' samples.
SCHEDULERS = ("threads", "distributed")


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
            for name in climate.VARIABLES:
                values.check(self.result[name], np.max(climate.field("small", name), axis=0), name)
        elif job == "rechunk":
            climate.check_fields(self.result, "small")
        else:
            climate.check_written(self.place, "small")
        self.result = None
        self.place.remove()
