"""Deciding which layouts and Dask setups a sweep runs, and refusing what cannot be run."""

import itertools
import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.render.units import human
from chunkmark.sweep import layouts
from chunkmark.sweep.arrays import ITEM_BYTES, Array, Shape, spelled
from chunkmark.sweep.config import MOST_THREADS, DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.patterns import Pattern
from chunkmark_guest.stores import KINDS

MOST_RUNS = 100_000
MOST_CHUNKS = 50_000_000

_FILE_BYTES = 4096  # the least that a file takes on most disks
_INDEX_BYTES = 16  # for each chunk of a shard
_COPIES = 2  # a task holds at least its values and their encoding
_OBSTORE_SINCE = Version("3.0.7")
_MORE_TYPES_SINCE = Version("3.1.0")  # before it, format 3 had no times and no strings of fixed length


@dataclass
class SweepPlan:
    array: Array
    layouts: list[ChunkLayout]
    patterns: list[Pattern]
    present: ChunkLayout | None = None  # the layout of the user's own array
    address: str | None = None  # of an existing cluster
    subject: tuple[str, ...] = ()  # the values of the columns store, stack and tmp_dir_root
    facts: dict[str, str] = field(default_factory=dict)  # the conditions, for the report
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def usual_timeout(self) -> int:
        """The seconds that a run may take unless the user sets a limit. They are meant to end only a hang.

        They are 10 minutes, 1 s for each MB, and 1 s for every 10 chunks of the layout that has the most. So
        a 1 GB array in 1,000 chunks gets 600 + 1,000 + 100 s.
        """
        chunks = max(layouts.cells(self.array.shape, layout.chunks) for layout in self.layouts)
        return 600 + self.array.nbytes // 10**6 + chunks // 10


def require_rank(shape: Shape, what: str, others: Sequence[Shape | None]) -> None:
    for other in others:
        if other and len(other) != len(shape):
            raise InputError(
                f"{what} {spelled(other)} has rank {len(other)}, but the shape {spelled(shape)} has rank "
                f"{len(shape)}: give a size for each axis, as in 32,64,64."
            )


def candidates(
    array: Array,
    chunks: Sequence[Shape],
    shards: Sequence[Shape | None],
    codecs: Sequence[str],
    present: ChunkLayout | None,
) -> list[ChunkLayout]:
    """Every combination of the chunks, shards and codecs.

    If no chunks are given, a user's array gets its present layout and our proposals. Any other array gets
    chunks of half its shape.
    """
    require_rank(array.shape, "the chunk", chunks)
    require_rank(array.shape, "the shard", shards)
    require_few(len(chunks) * len(shards) * len(codecs))
    if chunks or not present:
        pairs = list(itertools.product(chunks or [layouts.halved(array)], shards or [None]))
        return list(dict.fromkeys(ChunkLayout(*pair, codec) for pair in pairs for codec in codecs))
    pairs = [(present.chunks, present.shards), *layouts.proposed(array)]
    if shards:
        pairs = [(chunk, shard) for chunk, _ in pairs for shard in shards]
    return list(dict.fromkeys([present, *(ChunkLayout(*pair, codec) for pair in pairs for codec in codecs)]))


def obstacle(array: Array, layout: ChunkLayout, threads: int, memory: float) -> str | None:
    """The reason why a layout cannot be run, if any. `threads` is the most that any local Dask setup has."""
    if flaw := layout.flaw():
        return flaw
    if (chunks := layouts.cells(array.shape, layout.chunks)) > MOST_CHUNKS:
        return f"it has {chunks:,} chunks, and the limit is {MOST_CHUNKS:,}"
    block = layout.block(array.shape)
    at_once = min(threads, layouts.cells(array.shape, block))
    if (needed := array.bytes_of(block) * (1 + _COPIES * at_once)) > memory:
        sizes = (human(size, "bytes") for size in (array.bytes_of(block), needed, memory))
        return "its tasks of {} would need {} of memory, and this machine has {}".format(*sizes)
    return None


def feasible(
    array: Array, wanted: Sequence[ChunkLayout], threads: int
) -> tuple[list[ChunkLayout], list[str]]:
    """The layouts that can be run, and for each other layout a sentence that says why it is skipped."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    reasons = {layout: obstacle(array, layout, threads, memory) for layout in wanted}
    skipped = [f"Skipped {layout}: {reason}." for layout, reason in reasons.items() if reason]
    if len(skipped) == len(wanted):
        raise InputError(f"no layout can be run. {' '.join(skipped[:3])}")
    return [layout for layout, reason in reasons.items() if not reason], skipped


def setups(wanted: Sequence[DaskConfig]) -> tuple[list[DaskConfig], list[str]]:
    """The distinct Dask setups with their real numbers of threads, and a note for each that was corrected.

    For example, 5 threads at 2 a worker become 4 threads.
    """
    real, notes = [], []
    for dask in wanted:
        threads = dask.n_threads if dask.scheduler == "threads" else dask.workers * dask.threads_per_worker
        if threads > MOST_THREADS:
            raise InputError(f"{dask.short_label} has {threads} threads, and the limit is {MOST_THREADS}.")
        if threads != dask.n_threads:
            notes.append(
                f"{dask.short_label} has {threads} threads, not {dask.n_threads}: workers are equal in size."
            )
        if (dask := replace(dask, n_threads=threads)) not in real:
            real.append(dask)
    if len({dask.label for dask in real}) < len(real):
        raise InputError("two Dask setups have one label, so their results could not be told apart.")
    return real, notes


def require_room(array: Array, chosen: Sequence[ChunkLayout], folder: Path, *, together: bool) -> None:
    """Refuse a sweep whose stores would not fit the disk uncompressed.

    Only one store exists at a time, unless they are kept `together`.
    """
    files = [layouts.cells(array.shape, layout.stored) for layout in chosen]
    sizes = [
        layouts.cells(array.shape, layout.chunks) * array.bytes_of(layout.chunks)
        + count * (_FILE_BYTES + _INDEX_BYTES * math.prod(layouts.grid(layout.stored, layout.chunks)))
        for layout, count in zip(chosen, files, strict=True)
    ]
    needed, most_files = (max(each) + (sum(each) if together else 0) for each in (sizes, files))
    advice = "give a smaller --shape, or another disk."
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the sweep needs up to {human(needed, 'bytes')} in {folder}, which has {human(free, 'bytes')} "
            f"free: {advice}"
        )
    disk = os.statvfs(folder)
    if disk.f_files and most_files > disk.f_favail:
        raise InputError(
            f"the sweep needs {most_files:,} files in {folder}, which can take {disk.f_favail:,}: " + advice
        )


def require_packages(lock: Lock, store: str, *, distributed: bool) -> None:
    wanted = ["zarr", "dask", *(["distributed"] if distributed else []), *KINDS[store].packages]
    if "zarr" in lock.pins:
        zarr = Version(lock.pins["zarr"])
        if zarr.major < 3:
            raise InputError(
                f"{lock.name} has zarr {zarr}, which cannot write OME-Zarr 0.5 or shards: "
                "use a --stack with zarr 3, such as 2025-02 or later."
            )
        if store == "obstore" and zarr < _OBSTORE_SINCE:
            raise InputError(
                f"{lock.name} has zarr {zarr}, and obstore needs {_OBSTORE_SINCE}: use a later --stack."
            )
    if missing := [name for name in wanted if name not in (*lock.pins, *KINDS[store].overlay)]:
        raise InputError(f"{lock.name} lacks {' and '.join(missing)}: use another --stack.")


def require_dtype(lock: Lock, dtype: str) -> None:
    if dtype in ITEM_BYTES:
        return
    package, since = ("numpy", Version("2")) if dtype == "str" else ("zarr", _MORE_TYPES_SINCE)
    if package in lock.pins and Version(lock.pins[package]) < since:
        raise InputError(
            f"{lock.name} has {package} {lock.pins[package]}, and {dtype} needs {since}: use a later --stack."
        )


def require_few(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"that makes {runs:,} runs, and the limit is {MOST_RUNS:,}.")
