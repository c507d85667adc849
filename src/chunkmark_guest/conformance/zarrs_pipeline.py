"""zarrs, through its codec pipeline for zarr-python, and never allowed to hand the work back to Python."""

import sys
from typing import Any

import zarr
import zarrs

from chunkmark_guest import stores

from . import protocol, zarr_python
from .protocol import Rule

# What the pipeline's documentation and source say that it leaves to Python, or refuses.
_LACKS: list[Rule] = [
    {"dtype": ["string", "utf32", "raw"], "why": "strings and raw bytes"},
    {"dtype": ["datetime64", "timedelta64"], "why": "times"},
    {"dtype": ["struct", "bytes"], "why": "structured types and bytes of variable length"},
    {"filter": ["delta", "delta_narrow", "bitround"], "why": "numcodecs' delta and bit rounding"},
    {"store": ["zip", "icechunk"], "why": "zip files and Icechunk"},
]
# xarray and Dask open the array themselves, so we could not check which pipeline it has.
_UNCHECKED = "a check of the pipeline under xarray and Dask"
_LACKS_IN_READING: list[Rule] = [
    {"read": ["strided"], "why": "selections with a step"},
    {"format": [2], "endian": ["big"], "why": "big-endian arrays in format 2"},
    protocol.lacking("read_api", _UNCHECKED),
]


def _store(address: str) -> Any:
    """zarrs takes obstore's stores, and none of fsspec's for S3 or Azure."""
    location = stores.at(address, s3=stores.Obstore, http=stores.HttpObstore, az=stores.AzureObstore)
    return location.store(read_only=False)


def _strict(array: Any) -> Any:
    pipeline = array._async_array.codec_pipeline
    if not isinstance(pipeline, zarrs.ZarrsCodecPipeline) or pipeline.python_impl is not None:
        raise RuntimeError("this array would be handled by zarr-python's own pipeline")
    return array


def main() -> None:
    if not hasattr(zarrs.pipeline, "get_codec_pipeline_fallback"):
        sys.exit("this release of zarrs has no strict mode, and would silently fall back to Python")
    zarr.config.set({"codec_pipeline.path": "zarrs.ZarrsCodecPipeline", "codec_pipeline.strict": True})
    declaration = {
        "versions": protocol.versions("zarrs", "zarr", "numpy", "obstore"),
        # obstore cannot talk to the emulator of GCS, which is no lack of zarrs.
        "knows": protocol.KNOWN | {"store": [store for store in protocol.KNOWN["store"] if store != "gcs"]},
        "lacks": {
            "write": [*_LACKS, protocol.lacking("write_api", _UNCHECKED)],
            "read": _LACKS + _LACKS_IN_READING,
        },
    }
    adapter = zarr_python.Zarr(_store, _strict)
    protocol.serve(declaration, adapter.write, adapter.read)


if __name__ == "__main__":
    main()
