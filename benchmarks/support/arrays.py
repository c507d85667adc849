"""Plain arrays of any layout."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from . import compat, raw, stores
from .fixtures import fixture, truth
from .layout import Layout, Shape
from .stores import Place


def _values(folder: Path, shape: Shape, dtype: str) -> None:
    """A wave plus noise, between 1 and 200. No value is the fill value, and adding 1 cannot overflow."""
    position = np.arange(np.prod(shape)).reshape(shape)
    noisy = 100 + 80 * np.sin(position / 997) + np.random.default_rng(0).normal(0, 1, shape)
    np.save(folder / "values.npy", (np.round(noisy * 64) / 64).astype(dtype))


def _store(folder: Path, layout: Layout) -> None:
    compat.create(str(folder), layout)[...] = values(layout)


@lru_cache(maxsize=1)
def values(layout: Layout) -> Any:
    """The array's values, in memory. Samples share them, so they must not be changed."""
    return truth(fixture(_values, layout.shape, layout.dtype)).copy()


def stored(layout: Layout, kind: str) -> Place:
    return stores.stored(fixture(_store, layout), kind)


def opened(layout: Layout, kind: str) -> Any:
    return zarr.open_array(stored(layout, kind).store(), mode="r")


class Target:
    """An array for a benchmark to write to, with a check of what was stored."""

    def __init__(self, layout: Layout, kind: str, *, filled: bool) -> None:
        self._layout = layout
        if filled:
            self._place = stores.copied(fixture(_store, layout), kind)
            self.array = zarr.open_array(self._place.store(read_only=False), mode="r+")
        else:
            self._place = stores.empty(kind)
            self.array = compat.create(self._place.store(read_only=False), layout)

    def check_and_remove(self, expected: Any) -> None:
        raw.check(self._place, self._layout, expected)
        self._place.remove()


def changed(layout: Layout, selection: Any) -> Any:
    """The array's values with 1 added at a NumPy selection, so that a write that does nothing is caught."""
    result = values(layout).copy()
    result[selection] += 1
    return result
