"""One image in four formats, with the same tiles and the same compression. docs/formats.md has
the reasons.
"""

import importlib
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import fsspec
import zarr

from . import arrays, compat, stores
from .codecs import CODECS
from .fixtures import fixture
from .layout import Layout

Region = tuple[slice, slice]

_EDGE, _TILE = 4096, 256
_PLAIN = Layout((_EDGE, _EDGE), (_TILE, _TILE), "uint16", "gzip")
_SHARDED = replace(_PLAIN, zarr_format=3, shards=(2048, 2048))
_LEVEL = CODECS["gzip"]["level"]
_HEADER_BYTES = 1 << 16  # the start of an HDF5 or TIFF file, which holds all its metadata


def pixels() -> Any:
    return arrays.values(_PLAIN)


def random_tiles(count: int) -> list[Region]:
    """The same distinct tiles for every format and stack."""
    across = _EDGE // _TILE
    places = (divmod(number, across) for number in random.Random(0).sample(range(across**2), count))
    return [(slice(y * _TILE, (y + 1) * _TILE), slice(x * _TILE, (x + 1) * _TILE)) for y, x in places]


class _Zarr:
    def __init__(self, layout: Layout, kind: str) -> None:
        self._store = arrays.stored(layout, kind).store()
        self._options = compat.format_option(layout.zarr_format)  # or zarr 3 would look for both formats

    def open(self) -> AbstractContextManager[Any]:
        return nullcontext(zarr.open_array(self._store, mode="r", **self._options))


class _OneFile:
    """A file that its library opens by name on disk, and through fsspec elsewhere."""

    def __init__(self, library: str, write: Callable[[Path], None], kind: str) -> None:
        self._library = importlib.import_module(library)  # here, so that no sample pays for the import
        self._path = f"{stores.stored(fixture(write), kind).path}/image"
        self._files = None if kind == "local" else fsspec.core.url_to_fs(self._path)[0]
        if self._files:
            self._files.cat_file(self._path, 0, 1)  # the client is connected beforehand, as zarr's is
            self._files.invalidate_cache()

    def _source(self) -> AbstractContextManager[Any]:
        """fsspec fetches the header once, and then exactly the bytes of each tile.

        By default it would fetch several MB around each, which only a reader of neighbouring tiles can use.
        """
        if not self._files:
            return nullcontext(self._path)
        file: AbstractContextManager[Any]
        file = self._files.open(self._path, "rb", cache_type="first", block_size=_HEADER_BYTES)
        return file


def _hdf5(folder: Path) -> None:
    """One block at the start holds the metadata. The format of HDF5 1.10 indexes chunks in a plain array."""
    import h5py

    with h5py.File(folder / "image", "w", libver=("v110", "v110"), meta_block_size=_HEADER_BYTES) as file:
        file.create_dataset(
            "image", data=pixels(), chunks=_PLAIN.chunks, compression="gzip", compression_opts=_LEVEL
        )


class _Hdf5(_OneFile):
    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._source() as source, self._library.File(source, "r") as file:
            yield file["image"]


def _tiff(folder: Path) -> None:
    """tifffile puts the page's directory, with the offsets of all tiles, before the tiles."""
    import tifffile

    options = {"compression": "zlib", "compressionargs": {"level": _LEVEL}}
    tifffile.imwrite(folder / "image", pixels(), tile=_PLAIN.chunks, **options)


class _TiffTiles:
    """Reads a tile with tifffile alone. Its other way, `aszarr`, would time zarr as well."""

    def __init__(self, page: Any) -> None:
        self._page = page

    def __getitem__(self, region: Region) -> Any:
        page, file = self._page, self._page.parent.filehandle
        index = region[0].start // page.tilelength * page.chunked[1] + region[1].start // page.tilewidth
        file.seek(page.dataoffsets[index])
        return page.decode(file.read(page.databytecounts[index]), index)[0].reshape(page.chunks)


class _Tiff(_OneFile):
    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._source() as source, self._library.TiffFile(source) as file:
            yield _TiffTiles(file.pages[0])


# Each takes a kind of store, and gives an image whose `open` starts with nothing cached.
FORMATS: dict[str, Callable[[str], Any]] = {
    "zarr": partial(_Zarr, _PLAIN),
    "sharded": partial(_Zarr, _SHARDED),
    "hdf5": partial(_Hdf5, "h5py", _hdf5),
    "tiff": partial(_Tiff, "tifffile", _tiff),
}
