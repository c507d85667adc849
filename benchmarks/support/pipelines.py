"""Choosing zarr's codec pipeline, and making sure that the chosen one does the work."""

from typing import Any

import zarr

from . import values

PIPELINES = ("default", "fused", "zarrs")
_PATHS = {"fused": "zarr.core.codec_pipeline.FusedCodecPipeline", "zarrs": "zarrs.ZarrsCodecPipeline"}


def choose(pipeline: str, **settings: object) -> None:
    """Select the pipeline for all arrays opened from now until `zarr.config.reset()`."""
    if pipeline == "zarrs":
        import zarrs  # noqa: F401  (early releases register their pipeline only when imported)
    if pipeline != "default":
        settings["path"] = _PATHS[pipeline]
    zarr.config.set({f"codec_pipeline.{name}": value for name, value in settings.items()})


def insist(array: Any, pipeline: str) -> None:
    """Fail unless the array uses this pipeline."""
    if pipeline == "default":
        return
    used = array._async_array.codec_pipeline
    name = type(used).__name__
    values.require(
        _PATHS[pipeline].endswith(f".{name}"), f"the {pipeline} pipeline was set, but {name} is used"
    )
    if hasattr(used, "python_impl"):
        used.python_impl = None  # or zarrs would silently fall back to Python where Rust cannot help
