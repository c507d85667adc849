"""A climate-like dataset: four float32 fields over time, latitude and longitude, in chunks of 1 MB."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from . import compat, raw, stores, values
from .fixtures import fixture, truth
from .layout import Layout
from .stores import Place

DIMS = ("time", "lat", "lon")
CHUNKS = (8, 125, 250)
CODEC = "blosc-lz4"
_SHAPES = {"tiny": (8, 125, 250), "small": (32, 250, 500), "full": (512, 250, 500)}  # 64 MB and 1,024 MB
# Each variable's units, its value at the poles, and its rise from there to the equator.
VARIABLES = {
    "temperature": ("K", 250.0, 50.0),
    "pressure": ("hPa", 990.0, 30.0),
    "humidity": ("%", 40.0, 40.0),
    "wind_speed": ("m s-1", 4.0, 12.0),
}


def coordinates(size: str) -> dict[str, Any]:
    steps, rows, columns = _SHAPES[size]
    return {
        "time": np.datetime64("2020-01-01", "ns") + np.arange(steps) * np.timedelta64(6, "h"),
        "lat": -90 + (np.arange(rows) + 0.5) * 180 / rows,
        "lon": np.arange(columns) * 360 / columns,
    }


def _fields(folder: Path, size: str) -> None:
    """Travelling waves plus noise, rounded to about 12 bits of precision like measured fields."""
    coords = coordinates(size)
    lat, lon = np.radians(coords["lat"])[:, None], np.radians(coords["lon"])
    for seed, (name, (_, mean, swing)) in enumerate(VARIABLES.items()):
        random = np.random.default_rng(seed)
        field = np.empty(_SHAPES[size], "float32")
        for step in range(len(field)):
            smooth = np.cos(lat) * (1 + 0.2 * np.sin((3 + seed) * lon + step / 4))
            noisy = mean + swing * (smooth + random.normal(0, 0.01, smooth.shape))
            field[step] = np.round(noisy * 64) / 64
        np.save(folder / f"{name}.npy", field)


def _store(folder: Path, size: str, zarr_format: int) -> None:
    dataset(size).to_zarr(str(folder), **write_options(size, zarr_format))


def layout(size: str, zarr_format: int = 2) -> Layout:
    return Layout(_SHAPES[size], CHUNKS, "float32", CODEC, zarr_format)


def field(size: str, name: str) -> Any:
    return truth(fixture(_fields, size), name)


@lru_cache(maxsize=1)
def dataset(size: str) -> Any:
    """The whole dataset in memory, as a computation would leave it."""
    fields = {name: (DIMS, field(size, name).copy(), {"units": VARIABLES[name][0]}) for name in VARIABLES}
    return xr.Dataset(fields, coordinates(size), {"title": "Synthetic climate fields"})


def write_options(size: str, zarr_format: int = 2) -> dict[str, Any]:
    codec = compat.codec_option(CODEC, zarr_format)
    encoding = {name: {"chunks": CHUNKS, **codec} for name in VARIABLES}
    encoding |= {dim: {"chunks": (extent,), **codec} for dim, extent in zip(DIMS, _SHAPES[size], strict=True)}
    encoding["time"] |= {"units": "hours since 2020-01-01", "dtype": "int64"}
    return {"mode": "w", "consolidated": True, "encoding": encoding, **compat.format_option(zarr_format)}


def stored(size: str, kind: str, zarr_format: int = 2) -> Place:
    return stores.stored(fixture(_store, size, zarr_format), kind)


def copied(size: str, kind: str) -> Place:
    return stores.copied(fixture(_store, size, 2), kind)


@cache
def rehearse() -> None:
    """Run the workflow once on a tiny dataset, so that no sample pays for the imports that it triggers."""
    place = stores.empty("local")
    dataset.__wrapped__("tiny").to_zarr(place.store(), **write_options("tiny"))
    for consolidated in (True, False):
        xr.open_zarr(place.store(), chunks=None, consolidated=consolidated).load()
    place.remove()


@cache
def rehearse_dask() -> None:
    """The same through Dask, whose arrays and schedulers are imported on first use."""
    place = stores.empty("local")
    dataset.__wrapped__("tiny").chunk().to_zarr(place.store(), **write_options("tiny"))
    xr.open_zarr(place.store(), chunks={}, consolidated=True).load()
    place.remove()


def check_opened(opened: Any, size: str) -> None:
    shapes = {name: variable.shape for name, variable in opened.data_vars.items()}
    values.require(shapes == dict.fromkeys(VARIABLES, _SHAPES[size]), f"the variables are {shapes}")
    for dim, expected in coordinates(size).items():
        values.check(opened[dim].values.astype(expected.dtype), expected, dim)


def check_fields(fields: Any, size: str) -> None:
    for name in VARIABLES:
        values.check(fields[name], field(size, name), name)


def check_stored(place: Place, fields: Any, zarr_format: int = 2) -> None:
    for name in VARIABLES:
        expected = np.asarray(fields[name])
        raw.check(place, Layout(expected.shape, CHUNKS, "float32", CODEC, zarr_format), expected, name)


def check_written(place: Place, size: str, zarr_format: int = 2) -> None:
    check_stored(place, {name: field(size, name) for name in VARIABLES}, zarr_format)
    for dim, expected in (coordinates(size) | {"time": np.arange(_SHAPES[size][0]) * 6}).items():
        raw.check(
            place,
            Layout(expected.shape, expected.shape, expected.dtype.name, CODEC, zarr_format),
            expected,
            dim,
        )
    listed = str(raw.document(place, ".zmetadata" if zarr_format == 2 else "zarr.json"))
    values.require(all(name in listed for name in VARIABLES), "the metadata is not consolidated")
