"""One 67 MB array (format 3, 1 MB chunks, Blosc, local disk) through each implementation, and the floor."""

from .support import allocator, arrays, backends, floor, raw, stores, values
from .support.backends import LAYOUT
from .support.base import Benchmark
from .support.features import absent

_ROOM = 250  # MB


class _Transfer(Benchmark):
    repeat = (1, 10, 0.15)


class _ByImplementation(_Transfer):
    params = (("zarr-python", "zarrs", "tensorstore", "icechunk"),)
    param_names = ("implementation",)
    skip_params = absent(*params)


class Read(_ByImplementation):
    """Read the array. The other implementations show how much of zarr-python's time is its own overhead."""

    version = "1"

    def setup(self, implementation: str) -> None:
        self.read = backends.reader(implementation)
        allocator.make_room(_ROOM)

    def time_read(self, implementation: str) -> None:
        self.found = self.read()

    def teardown(self, implementation: str) -> None:
        values.check(self.found, arrays.values(LAYOUT))
        del self.found


class Write(_ByImplementation):
    """Write the array. Icechunk's time includes its commit, without which nothing is written."""

    version = "1"

    def setup(self, implementation: str) -> None:
        self.values = arrays.values(LAYOUT)
        self.place = stores.empty("local")
        self.write = backends.writer(implementation, self.place)
        allocator.make_room(_ROOM)

    def time_write(self, implementation: str) -> None:
        self.write(self.values)

    def teardown(self, implementation: str) -> None:
        raw.check(backends.written(implementation, self.place), LAYOUT, self.values)
        self.place.remove()


class ReadFloor(_Transfer):
    """Read and decode the same chunks with a thread pool and numcodecs, in the fixed snapshot."""

    version = "1"
    mover: floor.AnyMover

    def setup(self) -> None:
        self.mover = floor.Mover(arrays.stored(LAYOUT, "local"), LAYOUT)
        allocator.make_room(_ROOM)

    def time_floor(self) -> None:
        self.found = self.mover.read([""])[""]

    def teardown(self) -> None:
        values.check(self.found, arrays.values(LAYOUT))
        del self.found


class WriteFloor(_Transfer):
    """Encode and store the same chunks with a thread pool and numcodecs, in the fixed snapshot."""

    version = "1"
    mover: floor.AnyMover

    def setup(self) -> None:
        self.values = arrays.values(LAYOUT)
        self.metadata = floor.small_objects(arrays.stored(LAYOUT, "local"), [""], LAYOUT)
        self.place = stores.empty("local")
        self.mover = floor.Mover(self.place, LAYOUT)
        allocator.make_room(_ROOM)

    def time_floor(self) -> None:
        self.mover.write({"": self.values}, self.metadata)

    def teardown(self) -> None:
        raw.check(self.place, LAYOUT, self.values)
        self.place.remove()


class ZarrsReadFloor(ReadFloor):
    """Do the work of `ReadFloor` through zarrs, in the fixed snapshot. The floor is the faster of the two."""

    version = "1"

    def setup(self) -> None:
        super().setup()
        self.mover = floor.other_way("local+zarrs", arrays.stored(LAYOUT, "local"), LAYOUT, [""], {})


class ZarrsWriteFloor(WriteFloor):
    """Do the work of `WriteFloor` through zarrs, in the fixed snapshot.

    The floor is the faster of the two.
    """

    version = "1"

    def setup(self) -> None:
        super().setup()
        self.mover = floor.other_way("local+zarrs", self.place, LAYOUT, [""], self.metadata)
