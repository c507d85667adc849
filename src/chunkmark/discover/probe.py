"""Probes: the axes that they are drawn from, and which combinations make sense.

The first value of each axis is the simplest, and shrinking moves towards it. The numbers are weights.
"""

import itertools
import random
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from packaging.version import Version

from chunkmark.discover.operations import OPERATIONS, Operation

LAYERS = ("zarr", "xarray", "dask")

AXES: Mapping[str, Mapping[Any, float]] = {
    "operation": {name: operation.weight for name, operation in OPERATIONS.items()},
    "store": {"memory": 42, "disk": 42, "zip": 8, "s3fs": 5, "obstore": 3},
    "scale": {"few": 28, "large": 22, "many": 18, "medium": 18, "sparse": 11, "vast": 3},
    "shards": {"none": 55, "small": 22, "whole": 23},
    "selection": {
        "whole": 3,
        **dict.fromkeys(("scalar", "window", "slice", "strided"), 1.5),
        **dict.fromkeys(("chunk", "plane", "column", "one-index", "sorted-list", "shuffled-list"), 1),
        **dict.fromkeys(("outer", "axis-mask", "sorted-points", "shuffled-points", "mask", "blocks"), 1),
        **dict.fromkeys(("tail", "ends", "repeated-list"), 1),
    },
    "codec": {"none": 42, "zstd": 24, "blosc": 18, "gzip": 8, "crc32c": 8},
    "filter": {"none": 80, "transpose": 10, "delta": 10},
    "dtype": {
        "float32": 20,
        **dict.fromkeys(("float64", "int16", "uint8", "int64"), 10),
        **dict.fromkeys(("bool", "complex64", "big-endian", "text", "bytes", "time", "record"), 4),
        **dict.fromkeys(("float16", "uint64", "duration"), 2),
        "string": 8,
    },
    "format": {3: 65, 2: 35},
    "dimensions": {1: 28, 2: 36, 3: 22, 4: 8, 5: 6},
    "chunking": {"blocks": 60, "rows": 25, "columns": 15},
    "edges": {"even": 65, "ragged": 35},
    "order": {"C": 80, "F": 20},
    "fill": {"zero": 65, "nonzero": 15, "nan": 20},
    "stored": {"all": 75, "half": 12, "nothing": 13},
    "input": {"contiguous": 50, **dict.fromkeys(("fortran", "strided", "scalar", "cast", "fill"), 10)},
    "empty_chunks": {"dropped": 85, "written": 15},
    "keys": {"usual": 85, "other": 15},
    "shard_index": {"end": 80, "start": 20},
    "attributes": {"none": 70, "many": 30},
    "tree": {"flat": 55, "deep": 45},
    "consolidated": {False: 55, True: 45},
    "variables": {"one": 70, "several": 30},
    "coordinates": {"none": 40, "numbers": 30, "times": 30},
    "encoding": {"none": 60, "packed": 20, "masked": 20},
    "blocks": {"aligned": 60, "merged": 40},
    "along": {"first": 50, "last": 50},
    "permutation": {"reversed": 40, "rotated": 60},
    "pipeline": {"default": 86, "fused": 14},
    "grid": {"regular": 80, "rectilinear": 20},
}
# Raise this when a seed comes to give other probes, so that the recorded discoveries are known to be older.
GENERATOR = 3
# Each of these has a random stream of its own. Add any new axis here: the others then keep their values, and
# most counts in the cache stay of use.
_DRAWN_APART = ("along", "permutation", "pipeline", "grid")
SIMPLEST = {axis: next(iter(values)) for axis, values in AXES.items()}

ON_S3 = ("s3fs", "obstore")
SPARSE = ("sparse", "vast")
FLOATS = ("float32", "float64")
INTEGERS = ("int16", "uint8", "int64", "uint64")
NUMBERS = (*FLOATS, *INTEGERS, "float16", "bool", "complex64", "big-endian")


@dataclass(frozen=True)
class Probe:
    """One value of each axis. Make one with `probe_of`, which resets the values that do not apply."""

    operation: str
    store: str
    scale: str
    shards: str
    selection: str
    codec: str
    filter: str
    dtype: str
    format: int
    dimensions: int
    chunking: str
    edges: str
    order: str
    fill: str
    stored: str
    input: str
    empty_chunks: str
    keys: str
    shard_index: str
    attributes: str
    tree: str
    consolidated: bool
    variables: str
    coordinates: str
    encoding: str
    blocks: str
    along: str
    permutation: str
    pipeline: str
    grid: str

    @property
    def does(self) -> Operation:
        return OPERATIONS[self.operation]

    @property
    def choices(self) -> dict[str, Any]:
        """The axes whose values are not the simplest."""
        return {axis: value for axis, value in vars(self).items() if value != SIMPLEST[axis]}

    def but(self, **changes: Any) -> "Probe":
        return probe_of(asdict(self) | changes)


def probe_of(values: Mapping[str, Any]) -> Probe:
    """The probe with these values, where they apply. Other axes get their simplest value."""
    probe = Probe(**{field.name: values.get(field.name, SIMPLEST[field.name]) for field in fields(Probe)})
    while resets := {axis: SIMPLEST[axis] for axis in _misfits(probe) if axis in probe.choices}:
        probe = replace(probe, **resets)
    return probe


def _misfits(probe: Probe) -> list[str]:
    """The axes whose values the operation ignores, or that cannot go with the other values."""
    does = probe.does
    if ignored := [axis for axis in probe.choices if axis not in ("operation", *does.axes)]:
        return ignored
    is_number, is_sparse = probe.dtype in NUMBERS, probe.scale in SPARSE
    conflicts = {
        # A zip file can only be added to, and each request to S3 costs as much as ten chunks in memory.
        "store": probe.store == "zip" and does.rewrites,
        "scale": probe.scale not in does.scales
        or (probe.store in ON_S3 and probe.scale in ("many", "medium")),
        "shards": probe.format == 2,
        "shard_index": probe.shards == "none",
        "selection": (is_sparse and probe.selection in ("mask", "axis-mask"))
        or (probe.dimensions == 1 and probe.selection in ("plane", "column"))
        or (is_sparse and probe.selection == "blocks" and probe.shards == "whole")
        or (does.layer != "zarr" and probe.selection in ("mask", "blocks", "outer"))
        or (does.layer != "zarr" and probe.selection.endswith("points")),
        "codec": probe.codec == "crc32c" and probe.format == 2,
        "filter": (probe.filter == "delta" and probe.dtype not in INTEGERS)
        or (probe.filter == "transpose" and (probe.format == 2 or probe.dimensions == 1)),
        "dtype": (does.layer != "zarr" and probe.dtype in ("record", "big-endian", "bytes", "duration"))
        or (probe.operation in ("copy", "from-numpy", "save") and probe.dtype == "string"),
        # With more dimensions, this would delete a whole layer of chunks, and not just one.
        "dimensions": is_sparse and probe.operation == "shrink" and probe.chunking == "blocks",
        "chunking": probe.dimensions == 1,
        "order": probe.dimensions == 1,
        "along": probe.dimensions == 1 or (is_sparse and probe.chunking != "columns"),
        "permutation": probe.filter != "transpose" or probe.dimensions < 3,
        "grid": probe.format == 2
        or probe.shards != "none"
        or probe.scale == "vast"
        or probe.chunking != "blocks"
        or probe.selection == "blocks",
        "fill": not is_number or (probe.fill == "nan" and probe.dtype not in FLOATS),
        "stored": not is_number,
        "input": (probe.input in ("cast", "fill") and not is_number)
        or (probe.input == "cast" and probe.dtype == "complex64")
        or (probe.input == "fortran" and probe.dimensions == 1)
        or (probe.input != "fill" and probe.selection == "scalar"),
        "encoding": probe.dtype not in FLOATS,
        "variables": probe.scale != "few",  # several large variables would only cost more
    }
    return [axis for axis, conflict in conflicts.items() if conflict]


def generate(seed: int, count: int, layers: Collection[str] = LAYERS) -> list[Probe]:
    """Distinct probes. A smaller count gives the first of the same probes, so their counts are reused."""
    return list(itertools.islice((probe for probe in _stream(seed) if probe.does.layer in layers), count))


def _stream(seed: int) -> Iterator[Probe]:
    draws, seen = random.Random(f"probes {seed}"), set()
    apart = {axis: random.Random(f"{axis} {seed}") for axis in _DRAWN_APART}
    while True:
        drawn = {
            axis: apart.get(axis, draws).choices(list(one), list(one.values()))[0]
            for axis, one in AXES.items()
        }
        if (probe := probe_of(drawn)) not in seen:
            seen.add(probe)
            yield probe


def is_supported(probe: Probe, pins: Mapping[str, str]) -> bool:
    """Whether a stack has the packages and features that a probe uses."""
    needs = [("zarr", "2"), *probe.does.needs]
    if probe.format == 3:
        has_later_type = probe.dtype in ("text", "bytes", "time", "duration", "record")
        needs.append(("zarr", "3.1" if has_later_type else "3"))
    if probe.grid == "rectilinear":
        needs.append(("zarr", "3.2"))
    if probe.pipeline == "fused":
        needs.append(("zarr", "3.3"))
    if probe.store == "s3fs":
        needs.append(("s3fs", "0"))
    if probe.store == "obstore":
        needs += [("obstore", "0.5.1"), ("zarr", "3.0.7")]
    return all(name in pins and Version(pins[name]).release >= Version(at).release for name, at in needs)
