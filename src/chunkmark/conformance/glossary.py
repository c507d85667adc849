"""What each word of a case's id means."""

from chunkmark.model.conformance.axes import Value

# For each axis, what it is about. A value is explained where its word does not speak for itself.
MEANINGS: dict[str, tuple[str, dict[Value, str]]] = {
    "format": ("The Zarr format", {}),
    "dtype": (
        "The data type",
        {
            "string": "text of variable length",
            "utf32": "text of fixed length",
            "raw": "three bytes",
            "struct": "an int16 and a float32 field",
            "bytes": "bytes of variable length",
        },
    ),
    "dims": ("The number of dimensions", {}),
    "shape": (
        "The shape",
        {"even": "whole chunks", "ragged": "the last chunks overhang the edge", "empty": "no elements"},
    ),
    "endian": ("The stored byte order", {}),
    "values": (
        "The values",
        {"plain": "counting up from 1", "extreme": "the type's limits, NaN, -0.0, NaT and awkward Unicode"},
    ),
    "fill": ("The fill value", {"value": "neither zero nor special", "null": "none, in format 2"}),
    "codec": ("The compressor or checksum", {}),
    "order": (
        "The order within a chunk, which in format 3 is the transpose codec",
        {"C": "by rows", "F": "by columns", "rotated": "the first dimension moved to the end"},
    ),
    "keys": (
        "The chunk keys",
        {
            "usual": "the format's default separator",
            "other": "the other separator",
            "v2dot": "format 3 with keys like 0.1",
            "v2slash": "format 3 with keys like 0/1",
        },
    ),
    "sharding": (
        "Sharding",
        {"end": "the index at the end", "start": "the index at the start", "nested": "shards within shards"},
    ),
    "node": (
        "What surrounds the array",
        {
            "bare": "nothing",
            "attrs": "attributes",
            "group": "nested groups with attributes",
            "consolidated": "the same, opened through consolidated metadata",
        },
    ),
    "input": ("The layout in memory of what is written", {"strided": "with gaps between the elements"}),
    "write": (
        "What is written",
        {
            "partial": "two overlapping blocks",
            "edge": "a chunk's worth that ends in the far corner",
            "none": "only the metadata",
        },
    ),
    "read": ("What is read before the whole array", {"partial": "a block", "strided": "slices with a step"}),
    "store": (
        "The store",
        {
            "local": "a folder",
            "s3_nolist": "S3 with listing denied",
            "icechunk": "an Icechunk repository on disk",
            "http": "a folder, which is then read from a web server",
            "gcs": "an emulator of Google Cloud Storage",
            "azure": "an emulator of Azure Blob Storage",
        },
    ),
    "filter": (
        "The filter, from numcodecs",
        {
            "delta_narrow": "delta into a smaller integer",
            "scale": "scale and offset",
            "scale_narrow": "scale and offset into int16",
            "bitround": "keeps 5 bits of the mantissa",
        },
    ),
    "resize": (
        "What is done to the first dimension after writing",
        {"regrow": "shrunk to one chunk and grown again", "append": "more values are appended"},
    ),
    "write_api": (
        "What the writer is called through",
        {
            "xarray": "Dataset.to_zarr",
            "xarray_region": "a template, and then two regions",
            "xarray_append": "append_dim",
            "xarray_dask": "a Dataset that Dask holds",
            "dask": "dask.array.to_zarr creates the array",
            "dask_into": "dask.array.to_zarr is given an array",
        },
    ),
    "blocks": (
        "How Dask's blocks lie",
        {
            "aligned": "each is a chunk, or a shard if there are any",
            "inner": "each is a chunk within a shard",
            "misaligned": "across chunks",
        },
    ),
    "cf": (
        "xarray's encoding",
        {
            "time": "hours since 2000",
            "masked": "NaN as a _FillValue",
            "scaled": "scale_factor and add_offset",
        },
    ),
    "read_api": (
        "What the reader is called through",
        {"xarray": "xarray.open_zarr", "dask": "dask.array.from_zarr"},
    ),
}
