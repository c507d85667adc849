"""One run: write the array, read it back, check it, and read it by each pattern."""

import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
import zarr.codecs

from chunkmark_guest import proxy, saturation, stores

from . import meter, values
from .clusters import Threads
from .values import BlockGrid, Shape

_COLD_SHARE = 0.9  # of the chunks' bytes that a read must fetch from storage to be called cold
_FLUSH_THREADS = 16
_CHECKED_AT_ONCE = 1 << 19  # values


class RoundTrip:
    def __init__(self, cluster: Threads, location: stores.Location, job: Mapping[str, Any]) -> None:
        self._cluster, self._location, self._job = cluster, location, job
        self._array = job["array"]
        shape, block = tuple(self._array["shape"]), tuple(job["block"])
        self._blocks = BlockGrid(shape, self._array["dtype"], block, job["sampled"])

    def measure(self) -> dict[str, Any]:
        self._cluster.on_workers(values.hold, self._blocks)
        write = self._write()
        sizes = self._location.sizes()
        may_be_cold = False
        if isinstance(self._location, stores.Local):
            self._flush(list(sizes))
            may_be_cold = meter.is_evictable(f"{self._location.address}/zarr.json")
        read = self._read(list(sizes))
        self._check()
        patterns = self._patterns()
        self._cluster.on_workers(values.release)
        values.release()
        chunk_bytes = sum(size for key, size in sizes.items() if not key.endswith("zarr.json"))
        return {
            "write": write,
            "read": read,
            "patterns": patterns,
            "stored_bytes": sum(sizes.values()),
            "n_objects": len(sizes),
            "cold": may_be_cold and read["fetched"] > _COLD_SHARE * chunk_bytes,
        }

    def _store(self) -> Any:
        return self._location.store(read_only=False, standalone=True)

    def _flush(self, keys: list[str]) -> None:
        """Sync the files to the disk, since the page cache drops only those that are synced."""

        def sync(key: str) -> None:
            with Path(self._location.address, key).open("rb") as file:
                os.fsync(file.fileno())

        with ThreadPoolExecutor(_FLUSH_THREADS) as pool:
            list(pool.map(sync, keys))

    def _write(self) -> dict[str, Any]:
        blocks, store, options = self._blocks, self._store(), dict(self._array)
        chunks = da.core.normalize_chunks(blocks.block, blocks.shape)
        meta = np.empty((0,) * len(blocks.shape), values.numpy_type(blocks.dtype))
        data = da.map_blocks(values.block, blocks=blocks, chunks=chunks, dtype=meta.dtype, meta=meta)
        if meta.dtype.kind == "S":  # JSON has no bytes
            options["fill_value"] = options["fill_value"].encode("latin-1")
        name, settings = self._job["compressor"] or (None, {})
        options["compressors"] = name and getattr(zarr.codecs, name)(**settings)
        options |= {key: tuple(options[key]) for key in ("shape", "chunks", "shards") if options[key]}

        def write() -> None:
            group = zarr.create_group(store, zarr_format=3, attributes=self._job["attributes"])
            # A block is a whole number of shards, so no two tasks share one, and no lock is needed.
            da.store(data, group.create_array(**options), lock=False)

        return self._timed(write)

    def _read(self, keys: list[str]) -> dict[str, Any]:
        self._evict(keys, self._cluster.on_workers)
        store = self._store()
        return self._timed(lambda: self._each_block(store, self._blocks.block, values.dropped))

    def _check(self) -> None:
        """Check every value in an untimed read.

        Small blocks are joined, which spares Dask most of its tasks.
        """
        cut = self._blocks
        while math.prod(cut.block) < _CHECKED_AT_ONCE and max(cut.grid) > 1:
            axis = cut.grid.index(max(cut.grid))
            cut = replace(cut, block=(*cut.block[:axis], 2 * cut.block[axis], *cut.block[axis + 1 :]))
        with proxy.undelayed():
            self._each_block(self._store(), cut.block, values.checked_block, blocks=self._blocks, cut=cut)

    def _each_block(self, store: Any, block: Shape, function: Callable[..., Any], **arguments: Any) -> None:
        data = da.from_zarr(self._open(store), chunks=block)
        meta = np.empty((0,) * data.ndim, bool)
        data.map_blocks(function, chunks=(1,) * data.ndim, dtype=bool, meta=meta, **arguments).compute()

    def _open(self, store: Any) -> Any:
        return zarr.open_array(store, path=self._array["name"], mode="r", zarr_format=3)

    def _patterns(self) -> dict[str, dict[str, float | None]]:
        """The mean time of each pattern's reads.

        zarr alone makes them from an open array, as a viewer does.
        """
        if not self._job["patterns"]:
            return {}
        if not values.is_holding():  # until now, only the workers needed the values
            values.hold(self._blocks)
        array, measured = self._open(self._store()), {}
        for name, reads in self._job["patterns"].items():
            seconds, before = 0.0, proxy.requests_so_far()
            for bounds in reads:
                region = tuple(slice(*pair) for pair in bounds)
                touched = values.touched(region, array.shards or array.chunks)
                keys = [f"{array.path}/{array.metadata.encode_chunk_key(index)}" for index in touched]
                self._evict(keys, lambda function, paths: function(paths))
                start = time.perf_counter()
                found = array[region]
                seconds += time.perf_counter() - start
                values.check(found, self._blocks, region)
            requests = _requests_since(before)
            measured[name] = {"wall": seconds / len(reads), "requests": requests and requests / len(reads)}
        return measured

    def _evict(self, keys: list[str], call: Callable[..., Any]) -> None:
        if isinstance(self._location, stores.Local):
            call(meter.evict, [f"{self._location.address}/{key}" for key in keys])

    def _timed(self, work: Callable[[], object]) -> dict[str, Any]:
        """Measure some work: its wall time, its requests, and the sum of what all processes used."""
        cluster = self._cluster
        cluster.require_idle()
        settle(cluster)
        before = proxy.requests_so_far()
        began = cluster.elsewhere(meter.begin)
        meter.begin()
        serving, start = saturation.serving(), time.perf_counter()
        work()
        wall, serving = time.perf_counter() - start, saturation.serving().since(serving)
        here, others = meter.end(), cluster.elsewhere(meter.end)
        cluster.require_idle()
        if not others.keys() == began.keys() == cluster.members:
            raise RuntimeError("a Dask worker joined, left or was replaced, as happens when one dies")
        used = {name: here[name] + sum(other[name] for other in others.values()) for name in here}
        is_bound = saturation.is_machine_bound(wall, used["cpu"], serving)
        return {"wall": wall, "requests": _requests_since(before), "is_machine_bound": is_bound, **used}


def settle(cluster: Threads) -> int:
    """Make all processes return their freed memory, and report how many bytes they still hold together."""
    return int(meter.settle() + sum(cluster.elsewhere(meter.settle).values()))


def _requests_since(before: int | None) -> int | None:
    now = proxy.requests_so_far()
    return None if now is None or before is None else now - before
