"""The guest side of a sweep, which writes and reads the array with a stack's zarr and Dask."""
