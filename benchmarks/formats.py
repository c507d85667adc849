"""Random tiles of one image in Zarr, sharded Zarr, HDF5 and TIFF."""

from .support import image, values
from .support.base import Benchmark
from .support.counts import requests_of
from .support.features import absent
from .support.packages import extra_packages

_TILES = (1, 16)
_REMOTE = ("http-fsspec", "s3fs")


@extra_packages("h5py", "tifffile")
class Tiles(Benchmark):
    """Open an image and read 1 or 16 random tiles, one after the other, as a viewer or a data loader does.

    It is the comparison of the OME-NGFF paper, with each format written and read as is best for remote
    access. One tile shows what opening costs, and 16 show what each further tile costs.
    """

    version = "1"
    params = (tuple(image.FORMATS), _TILES, ("local", *_REMOTE))
    param_names = ("format", "tiles", "store")
    skip_params = absent(*params, optional=["sharded"])

    def setup(self, format: str, tiles: int, store: str) -> None:
        self.image = image.FORMATS[format](store)
        self.regions = image.random_tiles(tiles)

    def time_read(self, format: str, tiles: int, store: str) -> None:
        with self.image.open() as opened:
            self.tiles = [opened[region] for region in self.regions]

    track_read_requests = requests_of(tuple(image.FORMATS), _TILES, _REMOTE)(time_read)

    def teardown(self, format: str, tiles: int, store: str) -> None:
        for tile, region in zip(self.tiles, self.regions, strict=True):
            values.check(tile, image.pixels()[region], f"the tile at {region[0].start}, {region[1].start}")
