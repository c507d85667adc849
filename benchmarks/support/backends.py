"""One array on the local disk, through each implementation.

`reader` and `writer` return the call to be timed, so that opening and creating stay outside it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import zarr

from . import arrays, compat, pipelines, stores
from .codecs import CODECS
from .layout import Layout
from .stores import Place

LAYOUT = Layout((64, 512, 512), (4, 256, 256), zarr_format=3)  # 67 MB, in chunks of 1 MB


def reader(implementation: str) -> Callable[[], Any]:
    if implementation == "tensorstore":
        opened = _tensorstore(arrays.stored(LAYOUT, "local"))
        return lambda: opened.read().result()
    if implementation == "icechunk":
        array = zarr.open_array(
            _icechunk(_icechunk_place(), "open").readonly_session(branch="main").store, mode="r"
        )
    else:
        array = _with_pipeline(implementation, lambda: arrays.opened(LAYOUT, "local"))
    return lambda: array[...]


def writer(implementation: str, place: Place) -> Callable[[Any], object]:
    if implementation == "tensorstore":
        created = _tensorstore(place, metadata=_tensorstore_metadata(), create=True)
        return lambda data: created.write(data).result()
    if implementation == "icechunk":
        session = _icechunk(place, "create").writable_session("main")
        array = compat.create(session.store, LAYOUT)
        return lambda data: (array.set_basic_selection(..., data), session.commit("write"))
    array = _with_pipeline(implementation, lambda: compat.create(place.store(), LAYOUT))
    return lambda data: array.set_basic_selection(..., data)


def written(implementation: str, place: Place) -> Place:
    """A place from which the written Zarr keys can be read. Icechunk hides them in files of its own."""
    if implementation == "icechunk":
        return stores.opened(_icechunk(place, "open").readonly_session(branch="main").store)
    return place


def _with_pipeline(implementation: str, get_array: Callable[[], Any]) -> Any:
    pipeline = "zarrs" if implementation == "zarrs" else "default"
    pipelines.choose(pipeline)
    array = get_array()
    zarr.config.reset()
    pipelines.insist(array, pipeline)
    return array


def _tensorstore(place: Place, **spec: Any) -> Any:
    import tensorstore

    store = place.location.kvstore()
    # No other implementation here waits for the disk after each chunk.
    context = {"file_io_sync": False}
    return tensorstore.open({"driver": "zarr3", "kvstore": store, "context": context, **spec}).result()


def _tensorstore_metadata() -> dict[str, Any]:
    blosc = {name: value for name, value in CODECS[LAYOUT.codec].items() if name != "id"}
    return {
        "shape": LAYOUT.shape,
        "data_type": LAYOUT.dtype,
        "fill_value": 0,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": LAYOUT.chunks}},
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "blosc", "configuration": blosc | {"shuffle": "shuffle", "typesize": 4}},
        ],
    }


def _icechunk(place: Place, how: str) -> Any:
    import icechunk

    return getattr(icechunk.Repository, how)(icechunk.local_filesystem_storage(place.path))


@cache
def _icechunk_place() -> Place:
    """Icechunk's own format has changed, so each stack puts the fixture's bytes into its own repository."""
    place = stores.empty("local")
    session = _icechunk(place, "create").writable_session("main")
    objects = stores.files(arrays.stored(LAYOUT, "local").path)
    for key in sorted(objects, reverse=True):  # zarr.json first
        compat.put(session.store, key, objects[key].read_bytes())
    session.commit("fixture")
    return place
