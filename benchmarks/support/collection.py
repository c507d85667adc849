"""Datasets that are nearly all metadata: many small variables, side by side or in a tree."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from . import compat, raw, stores, values
from .fixtures import fixture
from .layout import Layout
from .stores import Place

_LAYOUT = Layout((8, 16), (8, 16))
_GROUPS = {
    "flat": {"": 40},
    "tree": {f"model_{model}/member_{member}": 2 for model in range(3) for member in range(3)},
}


def _variables(kind: str) -> dict[str, Any]:
    """Each variable's values, by its path in the store."""
    paths = [f"{group}/v{n:02}".lstrip("/") for group, count in _GROUPS[kind].items() for n in range(count)]
    ramp = np.arange(1, 129, dtype="float32").reshape(_LAYOUT.shape)
    return {path: ramp + number for number, path in enumerate(paths)}


def build(kind: str) -> Any:
    """A Dataset if `kind` is "flat", a DataTree if it is "tree"."""
    groups = {group: xr.Dataset() for group in _GROUPS[kind]}
    for path, array in _variables(kind).items():
        group, _, name = path.rpartition("/")
        groups[group][name] = (("y", "x"), array, {"units": "K"})
        groups[group][name].encoding = {"chunks": _LAYOUT.chunks, **compat.codec_option(_LAYOUT.codec, 2)}
    return groups[""] if kind == "flat" else xr.DataTree.from_dict(groups)


def write_options() -> dict[str, Any]:
    return {"mode": "w", "consolidated": True, **compat.format_option(2)}


def _store(folder: Path, kind: str) -> None:
    build(kind).to_zarr(str(folder), **write_options())


def stored(kind: str, store: str) -> Place:
    return stores.stored(fixture(_store, kind), store)


def check_opened(opened: Any, kind: str) -> None:
    """Check every variable's shape. Only the last one's values are read, since each costs a round trip."""
    expected = _variables(kind)
    for path in expected:
        values.require(opened[path].shape == _LAYOUT.shape, f"{path} has the shape {opened[path].shape}")
    values.check(opened[path], expected[path], path)


def check_written(place: Place, kind: str) -> None:
    for path, expected in _variables(kind).items():
        raw.check(place, _LAYOUT, expected, path)
