"""Steps planted at known releases."""

from importlib import metadata


def _has(package, *release):
    return tuple(map(int, metadata.version(package).split("."))) >= release


def track_two_steps():
    return 10 + 20 * _has("zarr", 3, 0, 0) + 5 * _has("zarr", 3, 0, 2)


def track_both():
    return 0 if _has("zarr", 3, 0, 1) and _has("xarray", 2024, 11, 0) else 4


def track_unknowable():
    assert metadata.version("zarr") != "3.0.0", "it crashes"
    return 1 + _has("zarr", 3, 0, 1)


def track_steady():
    return 1
