"""Describes a user's array, and saves a sample of its values. The array is only read.

Run as `python -m PACKAGE.like LOCATION SAMPLE.npy`, it prints the description as JSON.
"""

import json
import math
import sys
from typing import Any

import numpy as np
import zarr
import zarr.storage

from .values import HELD_BYTES, Shape

_BOXES = 8
_MOST_DECODED = 1 << 26  # bytes of the user's chunks for one box, unless a single chunk is larger
_SHUFFLES = {0: "noshuffle", 1: "shuffle", 2: "bitshuffle"}
_INSIDE = {"bytes", "crc32c"}  # steps of a pipeline that change no size worth a note


def opened(location: str) -> Any:
    if "://" not in location:
        return zarr.open(zarr.storage.LocalStore(location, read_only=True), mode="r")
    options = {}
    if location.startswith("s3://"):
        from botocore.session import Session

        options["anon"] = not Session().get_credentials()
    return zarr.open(zarr.storage.FsspecStore.from_url(location, options, read_only=True), mode="r")


def chosen(node: Any) -> tuple[Any, list[str] | None]:
    """An image's full resolution or another group's largest array, and its axes' names if it has any."""
    if isinstance(node, zarr.Array):
        return node, getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
    ome = node.attrs.get("ome", node.attrs)
    if images := ome.get("multiscales"):
        axes = [axis if isinstance(axis, str) else axis["name"] for axis in images[0].get("axes", ())]
        array, names = chosen(node[images[0]["datasets"][0]["path"]])
        return array, axes or names
    if "plate" in ome or "well" in ome:
        parts = ome["plate"]["wells"] if "plate" in ome else ome["well"]["images"]
        return chosen(node[parts[0]["path"]])
    if "bioformats2raw.layout" in ome:
        return chosen(node["0"])
    members = sorted(node.members(max_depth=None))
    arrays = [one for _, one in members if isinstance(one, zarr.Array) and one.dtype.kind in "biufc"]
    if not arrays:
        raise ValueError("its group holds no array of numbers")
    return chosen(max(arrays, key=lambda array: array.nbytes))


def box_shape(shape: Shape, chunks: Shape, itemsize: int) -> Shape:
    """As near to a cube as its share of the sample, and the cost of reading it, allow."""

    def decoded(box: list[int]) -> int:
        return itemsize * math.prod(-(-size // step) * step for size, step in zip(box, chunks, strict=True))

    box, growing = [1] * len(shape), set(range(len(shape)))
    while growing:
        axis = min(growing, key=lambda axis: (box[axis], -axis))
        larger = [*box[:axis], min(2 * box[axis], shape[axis]), *box[axis + 1 :]]
        is_cheap = decoded(larger) <= max(_MOST_DECODED, decoded(box))
        if larger != box and is_cheap and math.prod(larger) * itemsize <= HELD_BYTES // _BOXES:
            box = larger
        else:
            growing.remove(axis)
    return tuple(box)


def sample(array: Any) -> Any:
    """All of a small array. Of any other, boxes that are spread evenly along every axis."""
    if array.nbytes <= HELD_BYTES:
        return array[...][None]
    box, random = box_shape(array.shape, array.chunks, array.dtype.itemsize), np.random.default_rng(0)
    grid = np.array(array.shape) // box
    places: dict[Shape, None] = {}
    while len(places) < min(_BOXES, grid.prod()):
        shares = (np.array([random.permutation(_BOXES) for _ in box]).T + random.random(len(box))) / _BOXES
        places |= dict.fromkeys(map(tuple, (shares * grid).astype(int) * box))
    regions = [tuple(map(slice, place, np.add(place, box))) for place in list(places)[:_BOXES]]
    return np.stack([array[region] for region in regions])


def codecs(array: Any) -> list[str]:
    """Each filter and compressor, spelled as --codecs would where it can."""
    spelled = []
    for codec in (*array.filters, *array.compressors):
        if array.metadata.zarr_format == 2:
            name, settings = codec.codec_id, codec.get_config()
        else:
            name, settings = codec.to_dict()["name"], codec.to_dict().get("configuration", {})
        name = name.removeprefix("numcodecs.")
        if name == "blosc":
            automatic = "bitshuffle" if array.dtype.itemsize == 1 else "shuffle"
            shuffle = settings.get("shuffle", 1)
            shuffle = shuffle if isinstance(shuffle, str) else _SHUFFLES.get(shuffle, automatic)
            spelled.append(f"blosc-{settings.get('cname', 'lz4')}-{shuffle}:{settings.get('clevel', 5)}")
        elif name not in _INSIDE:
            spelled.append(f"{name}:{settings['level']}" if "level" in settings else name)
    return spelled


def main(location: str, sample_file: str) -> None:
    array, names = chosen(opened(location))
    if array.dtype.kind not in "biufc":
        raise ValueError(f"it holds {array.dtype}, and a sweep takes only numbers and booleans")
    if not array.ndim or not array.size:
        raise ValueError(f"its shape is {array.shape}, which leaves nothing to cut into chunks")
    boxes = sample(array).astype(array.dtype.name, order="C")  # in this machine's byte order
    np.save(sample_file, boxes)
    fill = np.array(array.fill_value or 0, boxes.dtype)
    description = {
        "path": array.path,
        "shape": array.shape,
        "dtype": array.dtype.name,
        "chunks": array.chunks,
        "shards": array.shards,
        "names": names,
        "codecs": codecs(array),
        "fill_value": fill.real.item(),
        "sampled_bytes": boxes.nbytes,
        "empty_share": float(np.mean(boxes != boxes if fill != fill else boxes == fill)),
    }
    print(json.dumps(description))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:  # whatever it is, the host has to show it on one line
        sys.exit(str(error) or type(error).__name__)
