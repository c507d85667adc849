"""Counts that the slow commit of `zarr_history` raises."""

import zarr


def track_layers():
    return 1 + hasattr(zarr, "_zeros")


def track_sleeps():
    return int(hasattr(zarr, "_time"))
