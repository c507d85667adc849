"""The climate dataset of `xarray_workflow` on stores other than S3."""

import xarray as xr

from .support import allocator, climate, stores
from .support.base import SIZES, Benchmark
from .support.counts import requests_of
from .support.features import absent
from .support.stores import CLOUD_STORES, HTTP_STORES


class _OverHttp(Benchmark):
    params = (SIZES, HTTP_STORES)
    param_names = ("size", "store")
    skip_params = absent(*params)
    warmup_time = 0  # a load can take a minute; `climate.rehearse` warms the process instead


class HttpOpen(_OverHttp):
    """Open a dataset that is published on a web server.

    A web server lists nothing, so the variables are known only from consolidated metadata.
    """

    version = "1"
    repeat = (1, 10, 0.2)

    def setup(self, size: str, store: str) -> None:
        climate.rehearse()
        self.store = climate.stored(size, store).store()

    def time_open(self, size: str, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=True)

    track_open_requests = requests_of(SIZES, HTTP_STORES)(time_open)

    def teardown(self, size: str, store: str) -> None:
        climate.check_opened(self.dataset, size)
        del self.dataset


class HttpLoad(_OverHttp):
    """Read every variable of an opened dataset from a web server.

    The server and the network are those of `xarray_workflow.Load`, so the two differ only in their clients.
    """

    version = "1"

    def setup(self, size: str, store: str) -> None:
        climate.rehearse()
        self.dataset = xr.open_zarr(climate.stored(size, store).store(), chunks=None, consolidated=True)
        allocator.make_room(1400 if size == "full" else 0)  # MB, as in `xarray_workflow`

    def time_load(self, size: str, store: str) -> None:
        self.dataset.load()

    track_load_requests = requests_of(SIZES, HTTP_STORES)(time_load)

    def teardown(self, size: str, store: str) -> None:
        climate.check_fields(self.dataset, size)
        del self.dataset


class _OnCloud(Benchmark):
    """The 64 MB dataset on an emulator of GCS or Azure."""

    params = (CLOUD_STORES,)
    param_names = ("store",)
    skip_params = absent(*params)
    warmup_time = 0


class CloudOpen(_OnCloud):
    """Open a dataset on GCS or Azure, with consolidated metadata.

    On GCS its few small requests wait for the network and not for the server, so it is timed there as well.
    Azurite is slow enough to show even in this step.
    """

    version = "1"
    repeat = (1, 10, 0.2)

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.store = climate.stored("small", store).store()

    def time_open(self, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=True)

    vars(time_open).update(params=(("gcsfs", "gcs-obstore"),))
    track_open_requests = requests_of(CLOUD_STORES)(time_open)

    def teardown(self, store: str) -> None:
        climate.check_opened(self.dataset, "small")
        del self.dataset


class CloudLoad(_OnCloud):
    """Read the 64 chunks of a dataset on GCS or Azure. Any further request is the client's own.

    It is only counted, since a timing would be of the emulator.
    """

    version = "1"

    def setup(self, store: str) -> None:
        self.dataset = xr.open_zarr(climate.stored("small", store).store(), chunks=None, consolidated=True)

    @requests_of(CLOUD_STORES)
    def track_load_requests(self, store: str) -> None:
        self.dataset.load()

    def teardown(self, store: str) -> None:
        climate.check_fields(self.dataset, "small")
        del self.dataset


class CloudWrite(_OnCloud):
    """Write a dataset to GCS or Azure. The clients differ most in how they probe for keys and folders.

    It is only counted, since a timing would be of the emulator.
    """

    version = "1"

    def setup(self, store: str) -> None:
        self.dataset = climate.dataset("small")
        self.place = stores.empty(store)
        self.store = self.place.store(read_only=False)

    @requests_of(CLOUD_STORES)
    def track_to_zarr_requests(self, store: str) -> None:
        self.dataset.to_zarr(self.store, **climate.write_options("small"))

    vars(track_to_zarr_requests).update(
        exact=False
    )  # gcsfs's count varies by a few from one write to the next

    def teardown(self, store: str) -> None:
        climate.check_written(self.place, "small")
        self.place.remove()
