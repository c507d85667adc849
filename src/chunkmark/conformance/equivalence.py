"""Whether two stores on disk hold the same, however each was laid out.

They do if they have the same nodes, with the same metadata in canonical form, and their chunks decode to the
same values. Only chunks whose bytes differ are decoded, by zarr-python in the fixed snapshot, so the order
within a shard, gaps, compressors' headers and chunks that hold only the fill value make no difference.
"""

import filecmp
import json
import os
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chunkmark.conformance import canonical, judge, stores
from chunkmark.conformance.implementations import Implementations
from chunkmark.conformance.matrix import Matrix
from chunkmark.conformance.requests import Slices
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.runner.worker import GuestError

_DOCUMENTS = ("zarr.json", ".zarray", ".zgroup")
_WORDS = ("the first has", "the second")
_TIMEOUT = 600

Nodes = dict[str, dict[str, Any]]  # canonical metadata, by the key of its document


def nodes(store: Path) -> Nodes:
    found = {}
    for key in sorted(key for key in _keys(store) if Path(key).name in _DOCUMENTS):
        path = store / key
        try:
            document = json.loads(path.read_bytes())
            if path.name != "zarr.json" and path.with_name(".zattrs").is_file():
                document["attributes"] = json.loads(path.with_name(".zattrs").read_bytes())
            found[key] = canonical.node(document)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, struct.error) as error:
            raise InputError(f"{path} or its attributes are no valid metadata: {error!r}.") from error
    if not found:
        raise InputError(f"{store} is no Zarr store: no {', '.join(_DOCUMENTS)} lies in it.")
    return found


def _keys(folder: Path) -> set[str]:
    walked = os.walk(folder, followlinks=True)
    return {Path(root, name).relative_to(folder).as_posix() for root, _, names in walked for name in names}


def in_metadata(first: Nodes, second: Nodes) -> str | None:
    for key in sorted(first.keys() ^ second.keys()):
        return f"{key}: only the {'first' if key in first else 'second'} has it"
    return judge.in_json(first, second, _WORDS)


def unequal_chunks(array: Mapping[str, Any], first: Path, second: Path) -> Iterator[Slices]:
    """The selections of the chunks whose bytes differ between two folders, or that only one folder has."""
    if array["zarr_format"] == 2:
        chunk, prefix, separator = array["chunks"], [], array["dimension_separator"]
    elif array["chunk_grid"]["name"] == "regular" and array["chunk_key_encoding"]["name"] in (
        "default",
        "v2",
    ):
        chunk, keys = array["chunk_grid"]["configuration"]["chunk_shape"], array["chunk_key_encoding"]
        prefix, separator = ["c"] if keys["name"] == "default" else [], keys["configuration"]["separator"]
    else:
        raise InputError(f"{first} has a chunk grid or a key encoding that the core specification lacks.")
    pattern = re.escape(separator).join([*prefix, *["([0-9]+)"] * len(chunk)]) or "0"
    for key in sorted(_keys(first) | _keys(second)):
        paths = (first / key, second / key)
        if match := re.fullmatch(pattern, key):
            sides = zip(map(int, match.groups()), chunk, array["shape"], strict=True)
            where = [(i * side, min((i + 1) * side, length), 1) for i, side, length in sides]
            is_same = all(map(Path.is_file, paths)) and filecmp.cmp(*paths, shallow=False)
            if not is_same and all(start < stop for start, stop, _ in where):
                yield where


def difference(first: Path, second: Path, named: Implementations) -> str | None:
    """The first difference, in words."""
    arrays = nodes(first)
    if found := in_metadata(arrays, nodes(second)):
        return stores.printable(found)
    snapshots = named.stacks.snapshots
    with (
        stores.opened(snapshots, ()) as places,
        Matrix(places, lambda _: None, _TIMEOUT).started(named.zarr_in(snapshots.fixed())) as (adapter, *_),
    ):
        for key in (key for key, node in arrays.items() if "shape" in node):
            folders = [(store / key).parent.absolute() for store in (first, second)]
            for where in unequal_chunks(arrays[key], *folders):
                request = {"op": "read", "path": "", "groups": [], "selections": [where]}
                answers = []
                for folder in folders:
                    try:
                        answers.append(adapter.ask(request | {"store": str(folder)}))
                    except GuestError as error:
                        raise ChunkmarkError(f"zarr cannot read a chunk of {folder}: {error}") from error
                if found := judge.difference(answers[0], answers[1], [where], _WORDS):
                    return stores.printable(f"{Path(key).parent.as_posix()} {found}".removeprefix(". "))
    return None
