"""Open, load and write a climate dataset with xarray: Zarr format 2, 1 MB chunks, Blosc, no Dask."""

import xarray as xr

from .support import climate, floor, stores
from .support.base import SIZES, Benchmark
from .support.floor import FLOOR_STORES
from .support.link import requests_of
from .support.stores import S3_STORES, STORES


class _Step(Benchmark):
    params: tuple[tuple[str, ...], ...] = (SIZES, STORES)
    param_names = ("size", "store")
    skip_params = stores.absent(*params)
    rounds = 3
    warmup_time = 0  # a step can take a minute; `climate.rehearse` warms the process instead


class Open(_Step):
    """Open a dataset lazily, with and without consolidated metadata.

    Every session starts here, and on S3 it is all round trips: each request made in sequence shows.
    """

    version = "1"
    repeat = (1, 10, 0.2)

    def setup(self, size: str, store: str) -> None:
        climate.rehearse()
        self.store = climate.stored(size, store).store()

    def time_open(self, size: str, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=True)

    def time_open_unconsolidated(self, size: str, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=False)

    @requests_of(SIZES, S3_STORES)
    def track_open_requests(self, size: str, store: str) -> None:
        self.time_open(size, store)

    @requests_of(SIZES, S3_STORES)
    def track_open_unconsolidated_requests(self, size: str, store: str) -> None:
        self.time_open_unconsolidated(size, store)

    def teardown(self, size: str, store: str) -> None:
        climate.check_opened(self.dataset, size)
        del self.dataset


class Load(_Step):
    """Read every variable of an opened dataset into memory.

    Chunk fetches and decoding overlap here, so it shows store latency and codec threading together.
    """

    version = "1"

    def setup(self, size: str, store: str) -> None:
        climate.rehearse()
        self.dataset = xr.open_zarr(climate.stored(size, store).store(), chunks=None, consolidated=True)

    def time_load(self, size: str, store: str) -> None:
        self.dataset.load()

    @requests_of(SIZES, S3_STORES)
    def track_load_requests(self, size: str, store: str) -> None:
        self.time_load(size, store)

    def teardown(self, size: str, store: str) -> None:
        climate.check_fields(self.dataset, size)
        del self.dataset


class Write(_Step):
    """Write a dataset from memory to an empty store, and consolidate its metadata.

    Besides encoding and uploading chunks, xarray and zarr probe and rewrite metadata for each variable.
    """

    version = "1"

    def setup(self, size: str, store: str) -> None:
        climate.rehearse()
        self.dataset = climate.dataset(size)
        self.options = climate.write_options(size)
        self.place = stores.empty(store)
        self.store = self.place.store(read_only=False)

    def time_to_zarr(self, size: str, store: str) -> None:
        self.dataset.to_zarr(self.store, **self.options)

    @requests_of(SIZES, S3_STORES)
    def track_to_zarr_requests(self, size: str, store: str) -> None:
        self.time_to_zarr(size, store)

    def teardown(self, size: str, store: str) -> None:
        climate.check_written(self.place, size)
        self.place.remove()


class LoadFloor(_Step):
    """Fetch and decode the same chunks as `Load`, without zarr or xarray.

    It always runs in the fixed snapshot, so its curve shows only how steady the machine was.
    """

    version = "1"
    params = (SIZES, FLOOR_STORES)
    repeat = (1, 10, 0.2)

    def setup(self, size: str, store: str) -> None:
        self.mover = floor.Mover(climate.stored(size, store), climate.CHUNKS, climate.CODEC)
        self.models = {name: climate.field(size, name) for name in climate.VARIABLES}

    def time_floor(self, size: str, store: str) -> None:
        self.fields = self.mover.read(self.models)

    def teardown(self, size: str, store: str) -> None:
        climate.check_fields(self.fields, size)
        del self.fields


class WriteFloor(_Step):
    """Encode and store the same objects as `Write`, without zarr or xarray.

    It always runs in the fixed snapshot, so its curve shows only how steady the machine was.
    """

    version = "1"
    params = (SIZES, FLOOR_STORES)
    repeat = (1, 10, 0.2)

    def setup(self, size: str, store: str) -> None:
        self.fields = {name: variable.values for name, variable in climate.dataset(size).items()}
        self.small_objects = floor.small_objects(climate.stored(size, "local"), self.fields)
        self.place = stores.empty(store)
        self.mover = floor.Mover(self.place, climate.CHUNKS, climate.CODEC)

    def time_floor(self, size: str, store: str) -> None:
        self.mover.write(self.fields, self.small_objects)

    def teardown(self, size: str, store: str) -> None:
        climate.check_written(self.place, size)
        self.place.remove()
