"""The two ways to open, load and copy a user's store: with xarray, or one array of it with zarr alone.

Both follow a plan, which `dataset_plan` describes. Values are left undecoded, since xarray's choice of types
for them has changed between releases.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from chunkmark_guest import stores

Plan = dict[str, Any]

ZARR_3 = int(zarr.__version__.split(".")[0]) >= 3


def checksums(arrays: Mapping[str, Any]) -> dict[str, int]:
    return {
        name: zlib.crc32(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        for name, array in arrays.items()
        if array.dtype.kind in "biufc"
    }


def store(plan: Plan) -> Any:
    return stores.users_data(plan["location"], plan["options"]).store(read_only=True)


class XarrayReader:
    def __init__(self, plan: Plan) -> None:
        import xarray

        self._plan, self._open_zarr = plan, xarray.open_zarr

    def open(self, source: Any, path: str = "") -> Any:
        """xarray looks for consolidated metadata in the root group, which a zipped folder lacks."""
        options = {"consolidated": False} if path and self._plan["top"] else {}
        return self._open_zarr(source, group=path or None, chunks=None, decode_cf=False, **options)

    def sizes(self, dataset: Any) -> dict[str, int]:
        return dict(dataset.sizes)

    def part(self, dataset: Any) -> Any:
        kept = {dim: slice(stop) for dim, stop in self._plan["stops"].items()}
        return dataset[self._plan["variables"]].isel(kept, missing_dims="ignore")

    def load(self, part: Any) -> Any:
        return part.load()

    def arrays(self, loaded: Any) -> dict[str, Any]:
        return {name: loaded[name].values for name in self._plan["variables"]}

    def write(self, loaded: Any, folder: str) -> None:
        options = {"zarr_format": self._plan["format"]} if ZARR_3 else {}
        loaded.to_zarr(folder, mode="w", consolidated=True, **options)


class ZarrReader:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @property
    def _region(self) -> tuple[slice, ...]:
        return tuple(map(slice, self._plan["stops"].values()))

    def open(self, source: Any, path: str = "") -> Any:
        return zarr.open_array(store=source, path=path, mode="r")

    def sizes(self, array: Any) -> dict[str, int]:
        return {f"axis {axis}": size for axis, size in enumerate(array.shape)}

    def part(self, array: Any) -> Any:
        return array

    def load(self, array: Any) -> Any:
        return np.asarray(array[self._region])

    def arrays(self, loaded: Any) -> dict[str, Any]:
        return {"the array": loaded}

    def write(self, loaded: Any, folder: str) -> None:
        """The copy gets the array's own metadata, so that every zarr writes the same chunks and codecs."""
        for name, text in self._plan["metadata"].items():
            Path(folder, name).write_text(text, encoding="utf-8")
        zarr.open_array(store=folder, mode="r+")[self._region] = loaded


def of(plan: Plan) -> XarrayReader | ZarrReader:
    return XarrayReader(plan) if plan["reader"] == "xarray" else ZarrReader(plan)
