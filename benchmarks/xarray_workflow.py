"""Work on a climate dataset with xarray: 1 MB chunks, Blosc, no Dask, and Zarr format 2 unless stated."""

import numpy as np
import xarray as xr

from .support import allocator, climate, collection, compat, floor, raw, stores, values
from .support.base import SIZES, Benchmark, Brief
from .support.counts import requests_of
from .support.features import absent
from .support.floor import FLOOR_STORES
from .support.layout import Layout
from .support.stores import S3_STORES, STORES

_ROOM = {"small": 0, "full": 1400}  # MB: the dataset, and a variable's worth of buffers


class _Step(Benchmark):
    params: tuple[tuple[str, ...], ...] = (SIZES, STORES)
    param_names = ("size", "store")
    skip_params = absent(*params)
    warmup_time = 0  # a step can take a minute; `climate.rehearse` warms the process instead


class Open(_Step):
    """Open a dataset lazily, with and without consolidated metadata.

    Every analysis starts with this. On S3, each request that waits for another adds a round trip.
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
        allocator.make_room(_ROOM[size])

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
        allocator.make_room(_ROOM[size])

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
    params: tuple[tuple[str, ...], ...] = (SIZES, FLOOR_STORES)
    repeat = (1, 10, 0.2)
    mover: floor.AnyMover

    def setup(self, size: str, store: str) -> None:
        self.mover = floor.Mover(climate.stored(size, store), climate.layout(size))
        allocator.make_room(_ROOM[size])

    def time_floor(self, size: str, store: str) -> None:
        self.fields = self.mover.read(climate.VARIABLES)

    def teardown(self, size: str, store: str) -> None:
        climate.check_fields(self.fields, size)
        del self.fields


class WriteFloor(_Step):
    """Encode and store the same objects as `Write`, without zarr or xarray.

    It always runs in the fixed snapshot, so its curve shows only how steady the machine was.
    """

    version = "1"
    params: tuple[tuple[str, ...], ...] = (SIZES, FLOOR_STORES)
    repeat = (1, 10, 0.2)
    mover: floor.AnyMover

    def setup(self, size: str, store: str) -> None:
        self.fields = {name: variable.values for name, variable in climate.dataset(size).items()}
        self.small_objects = floor.small_objects(
            climate.stored(size, "local"), self.fields, climate.layout(size)
        )
        self.place = stores.empty(store)
        self.mover = floor.Mover(self.place, climate.layout(size))
        allocator.make_room(_ROOM[size])

    def time_floor(self, size: str, store: str) -> None:
        self.mover.write(self.fields, self.small_objects)

    def teardown(self, size: str, store: str) -> None:
        climate.check_written(self.place, size)
        self.place.remove()


class OtherLoadFloor(LoadFloor):
    """Do the work of `LoadFloor` in other ways: through zarrs on disk, and with 128 threads on S3.

    The fastest way depends on the machine and the network, so the dashboard's floor is the best of them all.
    """

    version = "1"
    params = (SIZES, tuple(floor.OTHER_WAYS))
    param_names = ("size", "way")

    def setup(self, size: str, way: str) -> None:
        place = climate.stored(size, floor.OTHER_WAYS[way])
        self.mover = floor.other_way(way, place, climate.layout(size), climate.VARIABLES, {})
        allocator.make_room(_ROOM[size])


class OtherWriteFloor(WriteFloor):
    """Do the work of `WriteFloor` in the ways of `OtherLoadFloor`."""

    version = "1"
    params = (SIZES, tuple(floor.OTHER_WAYS))
    param_names = ("size", "way")

    def setup(self, size: str, way: str) -> None:
        super().setup(size, floor.OTHER_WAYS[way])
        self.mover = floor.other_way(way, self.place, climate.layout(size), self.fields, self.small_objects)


class _Task(Brief):
    """A task timed on the local disk, to show the stack's own work. On S3 its requests are counted."""

    params: tuple[tuple[str, ...], ...] = (("local",),)
    param_names: tuple[str, ...] = ("store",)


_on_s3 = requests_of(("s3fs",))


class Format3Read(_Task):
    """Open and load the 64 MB dataset from Zarr format 3, the default for new data since zarr 3."""

    version = "1"
    skip_params = absent(STORES, needs="format-3")

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.store = climate.stored("small", store, zarr_format=3).store()

    def time_read(self, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=True).load()

    track_read_requests = _on_s3(time_read)

    def teardown(self, store: str) -> None:
        climate.check_opened(self.dataset, "small")
        climate.check_fields(self.dataset, "small")
        del self.dataset


class Format3Write(_Task):
    """Write the 64 MB dataset in Zarr format 3, whose codecs and metadata have their own code in zarr."""

    version = "1"
    skip_params = absent(STORES, needs="format-3")

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.dataset = climate.dataset("small")
        self.options = climate.write_options("small", zarr_format=3)
        self.place = stores.empty(store)
        self.store = self.place.store(read_only=False)

    def time_write(self, store: str) -> None:
        self.dataset.to_zarr(self.store, **self.options)

    track_write_requests = _on_s3(time_write)

    def teardown(self, store: str) -> None:
        climate.check_written(self.place, "small", zarr_format=3)
        self.place.remove()


class ManyVariablesOpen(_Task):
    """Open a dataset of 40 small variables, like a model's output. This shows the cost per variable."""

    version = "1"

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.store = collection.stored("flat", store).store()

    def time_variables(self, store: str) -> None:
        self.dataset = xr.open_zarr(self.store, chunks=None, consolidated=True)

    track_variables_requests = _on_s3(time_variables)

    def teardown(self, store: str) -> None:
        collection.check_opened(self.dataset, "flat")


class TreeOpen(_Task):
    """Open a DataTree of 3 models with 3 members each. This shows the cost per group."""

    version = "1"
    skip_params = absent(STORES, needs="datatree")

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.store = collection.stored("tree", store).store()

    def time_tree(self, store: str) -> None:
        self.tree = xr.open_datatree(self.store, engine="zarr", chunks=None, consolidated=True)

    track_tree_requests = _on_s3(time_tree)

    def teardown(self, store: str) -> None:
        collection.check_opened(self.tree, "tree")


class CollectionWrite(_Task):
    """Write the 40 variables of `ManyVariablesOpen` (`flat`) or the tree of `TreeOpen` (`datatree`).

    There is almost no data, so this is the cost of creating arrays and groups, and of any listing that
    is repeated for each of them.
    """

    version = "1"
    params = (("flat", "datatree"), ("local",))
    param_names = ("shape", "store")
    skip_params = absent(params[0], STORES)

    def setup(self, shape: str, store: str) -> None:
        climate.rehearse()
        self.kind = "flat" if shape == "flat" else "tree"
        self.data = collection.build(self.kind)
        self.place = stores.empty(store)
        self.store = self.place.store(read_only=False)

    def time_write(self, shape: str, store: str) -> None:
        self.data.to_zarr(self.store, **collection.write_options())

    track_write_requests = requests_of(params[0], ("s3fs",))(time_write)

    def teardown(self, shape: str, store: str) -> None:
        collection.check_written(self.place, self.kind)
        self.place.remove()


class Select(_Task):
    """Read one point's time series, or one map, from an opened dataset.

    Each touches 4 of a variable's 16 chunks; reading any more would show in the requests.
    """

    version = "1"
    params = (("series", "map"), ("local",))
    param_names = ("part", "store")

    def setup(self, part: str, store: str) -> None:
        climate.rehearse()
        self.dataset = xr.open_zarr(climate.stored("small", store).store(), chunks=None, consolidated=True)
        self.where = {"lat": 100, "lon": 300} if part == "series" else {"time": 20}

    def time_select(self, part: str, store: str) -> None:
        self.found = self.dataset["temperature"].isel(self.where).values

    track_select_requests = requests_of(params[0], ("s3fs",))(time_select)

    def teardown(self, part: str, store: str) -> None:
        values.check(self.found, climate.dataset("small")["temperature"].isel(self.where))


class Append(_Task):
    """Append two days to the 64 MB dataset, as a daily ingest does.

    It should cost far less than a full write.
    """

    version = "1"

    def setup(self, store: str) -> None:
        climate.rehearse()
        days = climate.dataset("small").isel(time=slice(8))
        self.days = days.assign_coords(time=days["time"] + np.timedelta64(8, "D"))
        self.place = climate.copied("small", store)
        self.store = self.place.store(read_only=False)

    def time_append(self, store: str) -> None:
        self.days.to_zarr(self.store, append_dim="time", consolidated=True, **compat.format_option(2))

    track_append_requests = _on_s3(time_append)

    def teardown(self, store: str) -> None:
        climate.check_stored(self.place, xr.concat([climate.dataset("small"), self.days], "time"))
        raw.check(self.place, Layout((40,), (32,), "int64"), np.arange(40) * 6, "time")
        self.place.remove()


class Region(_Task):
    """Overwrite two days of the 64 MB dataset, as each job of a parallel write does."""

    version = "1"

    def setup(self, store: str) -> None:
        climate.rehearse()
        self.region = {"time": slice(8, 16)}
        self.days = climate.dataset("small").isel(self.region).drop_vars(climate.DIMS) + np.float32(1)
        self.place = climate.copied("small", store)
        self.store = self.place.store(read_only=False)

    def time_region(self, store: str) -> None:
        self.days.to_zarr(self.store, region=self.region, consolidated=True, **compat.format_option(2))

    track_region_requests = _on_s3(time_region)

    def teardown(self, store: str) -> None:
        expected = climate.dataset("small").copy(deep=True)
        for variable in expected.values():
            variable.values[self.region["time"]] += 1
        climate.check_stored(self.place, expected)
        self.place.remove()
