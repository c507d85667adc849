"""A user's own benchmark file, with a count that rises in zarr 3.0.2."""

from importlib import metadata


def track_mine():
    return 1 + (metadata.version("zarr") >= "3.0.2")
