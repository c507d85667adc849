"""What this stack lacks. Absence is decided by looking, never by catching what a workload raises."""

import importlib
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version

import zarr.storage

from .compat import ZARR_3


def _has(module: str, name: str) -> bool:
    return hasattr(importlib.import_module(module), name)


def _is_at_least(package: str, *release: int) -> bool:
    if not importlib.util.find_spec(package):
        return False
    return tuple(map(int, version(package).split(".")[: len(release)])) >= release


_FEATURES: dict[object, Callable[[], bool]] = {
    "format-3": lambda: ZARR_3,
    "zarr-python": lambda: ZARR_3,  # as an implementation of format 3
    "sharded": lambda: ZARR_3,
    "config": lambda: ZARR_3,
    "obstore": lambda: hasattr(zarr.storage, "ObjectStore"),
    "fused": lambda: ZARR_3 and _has("zarr.core.codec_pipeline", "FusedCodecPipeline"),
    "zarrs": lambda: ZARR_3 and _is_at_least("zarrs", 0),
    "zarrs-s3": lambda: _is_at_least("zarrs", 0, 2, 2),
    "direct-io": lambda: sys.platform == "linux" and _is_at_least("zarrs", 0, 2, 1),
    "icechunk": lambda: ZARR_3 and _is_at_least("icechunk", 0),
    "datatree": lambda: _has("xarray", "DataTree"),
    "cold": lambda: hasattr(os, "posix_fadvise"),
}


def absent(*params: Sequence[object], needs: str | None = None) -> list[tuple[object, ...]]:
    """For `skip_params`: the choices that name a missing feature, or all if the one it `needs` is missing."""
    return [
        choice
        for choice in itertools.product(*params)
        if not all(_FEATURES[word]() for word in (needs, *choice) if word in _FEATURES)
    ]
