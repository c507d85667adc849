"""A probe in plain words."""

from collections.abc import Mapping
from typing import Any

from chunkmark.discover.hits import Conditions
from chunkmark.discover.probe import SPARSE, Probe

_SELECTIONS = {
    "whole": "all values",
    "scalar": "one element",
    "window": "a few elements",
    "slice": "a slice",
    "strided": "a strided slice",
    "chunk": "one chunk",
    "tail": "the last values, as many as a chunk holds",
    "plane": "a plane",
    "column": "a column",
    "one-index": "a list of one index",
    "ends": "the first and the last index",
    "sorted-list": "a sorted list of indices",
    "shuffled-list": "a shuffled list of indices",
    "repeated-list": "a list of repeated indices",
    "outer": "a list of indices on each axis",
    "axis-mask": "a mask along one axis",
    "sorted-points": "sorted points",
    "shuffled-points": "shuffled points",
    "mask": "a mask",
    "blocks": "a block",
}
# For each axis, a phrase for each value or one pattern for all.
_PHRASES: Mapping[str, str | Mapping[Any, str]] = {
    "scale": {
        "large": "large chunks",
        "many": "many chunks",
        "medium": "many chunks of medium size",
        "sparse": "many chunks, nearly all absent",
        "vast": "a million chunks, nearly all absent",
    },
    "shards": {"none": "no shards", "small": "shards", "whole": "large shards"},
    "store": {
        "memory": "in memory",
        "disk": "on disk",
        "zip": "in a zip file",
        "s3fs": "through s3fs",
        "obstore": "through obstore",
    },
    "codec": {"none": "uncompressed", "zstd": "Zstd", "blosc": "Blosc", "gzip": "gzip", "crc32c": "CRC32C"},
    "filter": {"transpose": "transposed", "delta": "a delta filter"},
    "dtype": "{} values",
    "format": "format {}",
    "dimensions": "{} dimensions",
    "chunking": "chunked by {}",
    "edges": "{} edges",
    "order": "order {}",
    "fill": {"nonzero": "fill value 1", "nan": "fill value NaN"},
    "stored": {"half": "half of it stored", "nothing": "nothing stored"},
    "input": {
        "fortran": "F-ordered input",
        "strided": "strided input",
        "scalar": "a scalar as input",
        "cast": "input of another type",
        "fill": "only the fill value as input",
    },
    "empty_chunks": "empty chunks {}",
    "keys": "the other separator in keys",
    "shard_index": "the shard's index at its {}",
    "attributes": "{} attributes",
    "tree": "{} groups",
    "consolidated": "consolidated",
    "variables": "{} variables",
    "coordinates": "{} as coordinates",
    "encoding": "{} by CF conventions",
    "blocks": "blocks of two chunks",
    "along": "along the {} axis",
    "permutation": "axes {}",
    "pipeline": "the {} pipeline",
    "grid": "{} chunks",
}


def title(probe: Probe, needs: Conditions) -> str:
    """As in "Overwriting one element (many chunks, large shards)"."""
    phrases = []
    for axis, words in _PHRASES.items():
        if axis in needs:
            phrases.append(
                words.format(needs[axis]) if isinstance(words, str) else words.get(needs[axis], "")
            )
    details = ", ".join(filter(None, phrases))
    if probe.does.subject == "group":
        details = details.replace("many chunks", "many members")
    is_corner = probe.selection == "whole" and probe.scale in SPARSE
    action = probe.does.title.format(selection="four chunks" if is_corner else _SELECTIONS[probe.selection])
    return f"{action} ({details})" if details else action
