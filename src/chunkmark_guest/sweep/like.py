"""Describes a user's array, and saves a sample of its values. The array is only read.

Run as `python -m chunkmark_guest.sweep.like LOCATION SAMPLE.npy`, it prints the description as JSON.
"""

import json
import math
import sys
from typing import Any

import numpy as np
import zarr

from chunkmark_guest import loop, stores

from . import values
from .values import HELD_BYTES, Shape

_BOXES = 8
_MOST_DECODED = 1 << 26  # bytes of the user's chunks for one box, unless a single chunk is larger
_SHUFFLES = {0: "noshuffle", 1: "shuffle", 2: "bitshuffle"}
_NUMBERS, _KINDS = "biufc", "biufcMmTUS"  # NumPy's letters; the second adds times and strings
_NEUTRAL = {"bytes", "crc32c", "vlen-utf8"}  # codecs that hardly change the size, and so need no note


def chosen(node: Any) -> tuple[Any, list[str] | None]:
    """The array to imitate, and the names of its axes if it has any.

    That is an image's full resolution, or the largest array of any other group.
    """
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
    arrays = [one for _, one in members if isinstance(one, zarr.Array) and one.dtype.kind in _KINDS]
    if not arrays:
        raise ValueError("its group holds no array of numbers, times or strings")
    return chosen(max(arrays, key=lambda array: (array.dtype.kind in _NUMBERS, array.nbytes)))


def opened(location: str) -> Any:
    """The array or group at the top of a user's store."""
    found = stores.users_data(location, stores.users_options(location))
    path = found.top() if isinstance(found, stores.Zip) else ""
    try:
        return zarr.open(found.store(read_only=True, standalone=True), path=path, mode="r")
    except zarr.errors.NodeNotFoundError:
        raise ValueError(
            "it holds no Zarr array or group: there is no zarr.json, .zarray or .zgroup"
        ) from None


def box_shape(shape: Shape, chunks: Shape, itemsize: int) -> Shape:
    """The shape of one box of the sample: as near to a cube as the limits on its size and on
    decoding allow.
    """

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
    """Boxes of values, stacked.

    A small array is one box; any other gives 8, spread evenly along every axis.
    """
    itemsize = array.dtype.itemsize
    if array.dtype.kind == "T":  # the first chunk tells how long the strings are
        itemsize += values.text_bytes(array[tuple(map(slice, array.chunks))])
    if array.size * itemsize <= HELD_BYTES:
        return array[...][None]
    box, random = box_shape(array.shape, array.chunks, itemsize), np.random.default_rng(0)
    grid = np.array(array.shape) // box
    places: dict[Shape, None] = {}
    while len(places) < min(_BOXES, grid.prod()):
        shares = (np.array([random.permutation(_BOXES) for _ in box]).T + random.random(len(box))) / _BOXES
        places |= dict.fromkeys(map(tuple, (shares * grid).astype(int) * box))
    regions = [tuple(map(slice, place, np.add(place, box))) for place in list(places)[:_BOXES]]
    return np.stack([array[region] for region in regions])


def codecs(array: Any) -> list[str]:
    """The array's filters and compressors, spelled as for --codecs where that is possible."""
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
        elif name not in _NEUTRAL:
            spelled.append(f"{name}:{settings['level']}" if "level" in settings else name)
    return spelled


def main(location: str, sample_file: str) -> None:
    top = opened(location)
    array, names = chosen(top)
    if array.dtype.kind not in _KINDS:
        raise ValueError(
            f"it holds {array.dtype}, and a sweep takes only numbers, booleans, times and strings"
        )
    if not array.ndim or not array.size:
        raise ValueError(f"its shape is {array.shape}, which leaves nothing to cut into chunks")
    boxes = sample(array)
    values.save(boxes, sample_file)
    fill = np.zeros((), boxes.dtype) if array.fill_value is None else np.array(array.fill_value, boxes.dtype)
    text_bytes = values.text_bytes(boxes)
    description = {
        "path": array.path,
        "shape": array.shape,
        "dtype": str(array.dtype),
        "chunks": array.chunks,
        "shards": array.shards,
        "names": names,
        "codecs": codecs(array),
        "fill_value": values.plain_fill(fill),
        "text_bytes": text_bytes,
        "sampled_bytes": boxes.size * (boxes.itemsize + text_bytes),
        "empty_share": float(np.mean(boxes != boxes if fill != fill else boxes == fill)),
    }
    print(json.dumps(description))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:  # whatever it is, the host has to show it on one line
        loop.exit_with(str(error) or type(error).__name__)
