"""How the Zarr stack has performed, month by month."""
