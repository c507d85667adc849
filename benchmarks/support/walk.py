"""One large chunk of float32 traces, each a random walk, as recordings of sensors are."""

from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr

from .codecs import CODECS
from .fixtures import fixture, truth

_SHAPES = {"small": (1, 8, 1, 542_080), "full": (1, 101, 1, 542_080)}  # 17 MB and 219 MB


def _values(folder: Path, size: str) -> None:
    steps = np.random.default_rng(0).standard_normal(_SHAPES[size], "float32")
    np.save(folder / "values.npy", steps.cumsum(axis=-1))


def _store(folder: Path, size: str, codec: str) -> None:
    compressor = numcodecs.get_codec(dict(CODECS[codec]))
    zarr.create_array(folder, data=values(size), chunks=_SHAPES[size], compressors=compressor, zarr_format=2)


def values(size: str) -> Any:
    return truth(fixture(_values, size))


def stored(size: str, codec: str) -> Path:
    return fixture(_store, size, codec)


def encoded(size: str, codec: str) -> bytes:
    return (stored(size, codec) / "0.0.0.0").read_bytes()
