"""The features that a stack may lack.

Each is checked for directly. A workload that raises has failed, and is never taken for a missing feature.
"""

import importlib
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version

import zarr.storage

from chunkmark_guest.stores import KINDS

from .compat import ZARR_3
from .stores import CLOUD_STORES, HTTP_STORES


def _has(module: str, name: str) -> bool:
    return hasattr(importlib.import_module(module), name)


def _is_at_least(package: str, *release: int) -> bool:
    if not importlib.util.find_spec(package):
        return False
    return tuple(map(int, version(package).split(".")[: len(release)])) >= release


def _is_usable(kind: str) -> bool:
    """Whether there are a server and a client for a kind of store. A user's own bucket has only S3."""
    is_served = KINDS[kind].root_variable in os.environ
    return is_served and ("obstore" not in KINDS[kind].packages or _FEATURES["obstore"]())


_OTHER_STORES = (*HTTP_STORES, *CLOUD_STORES)
_FEATURES: dict[str, Callable[[], bool]] = {
    "format-3": lambda: ZARR_3,
    "zarr-python": lambda: ZARR_3,  # as an implementation of format 3
    "sharded": lambda: ZARR_3,
    "config": lambda: ZARR_3,
    "big-endian": lambda: _is_at_least("zarr", 3, 1),  # as a data type of format 3
    "obstore": lambda: hasattr(zarr.storage, "ObjectStore"),
    **{kind: partial(_is_usable, kind) for kind in _OTHER_STORES},
    "fused": lambda: ZARR_3 and _has("zarr.core.codec_pipeline", "FusedCodecPipeline"),
    "zarrs": lambda: ZARR_3 and _is_at_least("zarrs", 0),
    "zarrs-format-2": lambda: _is_at_least("zarrs", 0, 1, 3),
    "zarrs-s3": lambda: _is_at_least("zarrs", 0, 2, 2),
    "direct-io": lambda: sys.platform == "linux" and _is_at_least("zarrs", 0, 2, 1),
    "icechunk": lambda: ZARR_3 and _is_at_least("icechunk", 0),
    "datatree": lambda: _has("xarray", "DataTree"),
    "cold": lambda: hasattr(os, "posix_fadvise"),
}


# A parameter value with one of these names can only mean that feature. The other features have everyday
# names, such as "sharded" or "cold", which a benchmark may use for something else.
_UNAMBIGUOUS = (
    "format-3",
    "zarr-python",
    "obstore",
    "zarrs",
    "direct-io",
    "icechunk",
    "datatree",
    *_OTHER_STORES,
)


def absent(
    *params: Sequence[object], needs: str | None = None, optional: Sequence[str] = ()
) -> list[tuple[object, ...]]:
    """The choices of `params` that this stack cannot run, for a benchmark's `skip_params`.

    If the stack lacks the feature in `needs`, that is every choice. Otherwise it is those with a value that
    names a missing package or format, such as "obstore", or a missing feature listed in `optional`.
    """
    for feature in (*optional, *([] if needs is None else [needs])):
        if feature not in _FEATURES:
            raise ValueError(f"there is no feature {feature!r}: choose from {', '.join(_FEATURES)}.")
    choices = list(itertools.product(*params))
    if needs and not _FEATURES[needs]():
        return choices
    features = (*_UNAMBIGUOUS, *optional)
    return [
        choice
        for choice in choices
        if any(isinstance(value, str) and value in features and not _FEATURES[value]() for value in choice)
    ]
