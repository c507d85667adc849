"""Operations on a group of 50 arrays, and on an array of a million chunks of which three are stored.

Each is timed on the local disk and counted on S3. None should cost more for chunks that it does not touch.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import zarr

from .support import compat, raw, stores, values
from .support.base import Brief
from .support.counts import peak_of, requests_of
from .support.fixtures import fixture
from .support.layout import Layout

_NAMES = [f"a{number:02}" for number in range(50)]
_MEMBER = Layout((10,), (10,), "uint8", "none")
_HUGE = Layout((100_000, 100), (1, 10), "uint8", "none")
_STORED_ROWS = (0, 50_000, 99_999)

_on_s3 = requests_of(("s3fs",))


def _group(folder: Path) -> None:
    group = zarr.open_group(str(folder), mode="w", **compat.format_option(2))
    for name in _NAMES:
        compat.create_in(group, name, _MEMBER)


def _array(folder: Path) -> None:
    array = compat.create(str(folder), _HUGE)
    for row in _STORED_ROWS:
        array[row, :10] = 7


class _Operation(Brief):
    params = (("local",),)
    param_names = ("store",)

    def start_from(self, folder: Path | None, store: str) -> None:
        self.place = stores.copied(folder, store) if folder else stores.empty(store)
        self.store = self.place.store(read_only=False)

    def check(self) -> None:
        raise AssertionError("each operation has a check of its own")

    def teardown(self, store: str) -> None:
        self.check()
        self.place.remove()


class _OnGroup(_Operation):
    def setup(self, store: str) -> None:
        self.start_from(fixture(_group), store)
        self.group = zarr.open_group(self.store, mode="r+")


class _OnArray(_Operation):
    def setup(self, store: str) -> None:
        self.start_from(fixture(_array), store)
        self.array = zarr.open_array(self.store, mode="r+")

    def check_rows(self, count: int, stored: tuple[int, ...]) -> None:
        raw.check_layout(self.place, replace(_HUGE, shape=(count, 100)))
        found = tuple(row for row in (*_STORED_ROWS, 100_000) if self.place.read(f"{row}.0") == b"\x07" * 10)
        values.require(found == stored, f"the rows {found} are stored, not {stored}")


class CreateGroup(_Operation):
    """Create a group and its 50 arrays. Each may probe for existing nodes and rewrite its parents."""

    version = "1"

    def setup(self, store: str) -> None:
        self.start_from(None, store)

    def time_create(self, store: str) -> None:
        group = zarr.open_group(self.store, mode="w", **compat.format_option(2))
        for name in _NAMES:
            compat.create_in(group, name, _MEMBER)

    track_create_requests = _on_s3(time_create)

    def check(self) -> None:
        for name in _NAMES:
            raw.check_layout(self.place, _MEMBER, name)


class ListGroup(_OnGroup):
    """List a group's arrays without consolidated metadata, as a user does first with an unknown store."""

    version = "1"

    def time_list(self, store: str) -> None:
        self.members = dict(self.group.arrays())

    track_list_requests = _on_s3(time_list)
    track_list_peak = peak_of(time_list)

    def check(self) -> None:
        values.require(sorted(self.members) == _NAMES, f"the members are {sorted(self.members)}")


class SetAttributes(_OnGroup):
    """Set 20 attributes of a group, one by one, as annotating code does. Each rewrites some metadata."""

    version = "1"

    def time_attributes(self, store: str) -> None:
        for number in range(20):
            self.group.attrs[f"key{number}"] = number

    track_attributes_requests = _on_s3(time_attributes)

    def check(self) -> None:
        found = raw.document(self.place, ".zattrs")
        values.require(found == {f"key{n}": n for n in range(20)}, f"the attributes are {found}")


class Consolidate(_OnGroup):
    """Consolidate a group's metadata, the last step of most writes. It has to visit every member."""

    version = "1"

    def time_consolidate(self, store: str) -> None:
        zarr.consolidate_metadata(self.store)

    track_consolidate_requests = _on_s3(time_consolidate)

    def check(self) -> None:
        listed = raw.document(self.place, ".zmetadata")["metadata"]
        values.require(all(f"{name}/.zarray" in listed for name in _NAMES), "an array is not listed")


class DeleteMember(_OnGroup):
    """Delete one array of a group. The other 49 should cost nothing, and must stay."""

    version = "1"

    def time_delete(self, store: str) -> None:
        del self.group["a25"]

    track_delete_requests = _on_s3(time_delete)

    def check(self) -> None:
        gone = [name for name in _NAMES if not self.place.read(f"{name}/.zarray")]
        values.require(gone == ["a25"], f"{gone} were deleted")


class OpenArray(_OnArray):
    """Open the array. Its metadata is one document, but zarr probes several keys to find out its format."""

    version = "1"

    def setup(self, store: str) -> None:
        self.start_from(fixture(_array), store)

    def time_array(self, store: str) -> None:
        self.array = zarr.open_array(self.store, mode="r+")

    track_array_requests = _on_s3(time_array)

    def check(self) -> None:
        values.require(self.array.shape == _HUGE.shape, f"the shape is {self.array.shape}")
        values.check(self.array[50_000, 8:12], np.array([7, 7, 0, 0], "uint8"))


class Shrink(_OnArray):
    """Remove the array's last row. Only ten chunks are affected, but a careless search visits a million."""

    version = "1"

    def time_resize(self, store: str) -> None:
        self.array.resize((99_999, 100))

    track_resize_requests = _on_s3(time_resize)
    track_resize_peak = peak_of(time_resize)

    def check(self) -> None:
        self.check_rows(99_999, _STORED_ROWS[:-1])


class AppendRow(_OnArray):
    """Append one row, as a logger does all day. It must not slow down as the array grows."""

    version = "1"

    def time_append(self, store: str) -> None:
        self.array.append(np.full((1, 100), 7, "uint8"))

    track_append_requests = _on_s3(time_append)

    def check(self) -> None:
        self.check_rows(100_001, (*_STORED_ROWS, 100_000))


class CountChunks(_OnArray):
    """Count the stored chunks, as `info` does.

    Listing the three is enough; no key need be made for the rest.
    """

    version = "1"

    def time_count(self, store: str) -> None:
        self.count = self.array.nchunks_initialized

    track_count_requests = _on_s3(time_count)

    def check(self) -> None:
        values.require(self.count == len(_STORED_ROWS), f"it counted {self.count} chunks")


class Overwrite(_OnArray):
    """Create a new array over the old one, whose chunks have to be found and deleted."""

    version = "1"

    def time_overwrite(self, store: str) -> None:
        compat.create(self.store, _HUGE, overwrite=True)

    track_overwrite_requests = _on_s3(time_overwrite)

    def check(self) -> None:
        self.check_rows(100_000, ())
