"""One large chunk of float32 traces, each a random walk, as recordings of sensors are."""

from pathlib import Path
from typing import Any

import numpy as np

from . import compat
from .fixtures import fixture, truth
from .layout import Layout

_SHAPES = {"small": (1, 8, 1, 542_080), "full": (1, 101, 1, 542_080)}  # 17 MB and 219 MB


def layout(size: str, codec: str = "blosc-lz4", zarr_format: int = 2, pieces: int = 1) -> Layout:
    shape = _SHAPES[size]
    return Layout(shape, (*shape[:-1], shape[-1] // pieces), "float32", codec, zarr_format)


def _values(folder: Path, size: str) -> None:
    steps = np.random.default_rng(0).standard_normal(_SHAPES[size], "float32")
    np.save(folder / "values.npy", steps.cumsum(axis=-1))


def _store(folder: Path, size: str, *variant: Any) -> None:
    compat.create(str(folder), layout(size, *variant))[...] = values(size)


def values(size: str) -> Any:
    return truth(fixture(_values, size))


def stored(size: str, codec: str = "blosc-lz4", zarr_format: int = 2, pieces: int = 1) -> Path:
    return fixture(_store, size, codec, zarr_format, pieces)


def encoded(size: str, codec: str) -> bytes:
    return (stored(size, codec) / "0.0.0.0").read_bytes()
