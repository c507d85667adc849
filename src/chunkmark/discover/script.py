"""Rendering a probe as a script in the libraries' public API. That script is what gets measured."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import indent

from chunkmark.discover.geometry import Geometry, geometry
from chunkmark.discover.probe import NUMBERS, SPARSE, Probe

_IMPORTS = {
    "asyncio.": "import asyncio",
    "itertools.": "import itertools",
    "os.environ": "import os",
    "pickle.": "import pickle",
    "tempfile.": "import tempfile",
    "uuid.": "import uuid",
    "dask.": "import dask",
    "da.": "import dask.array as da",
    "numcodecs.": "import numcodecs",
    "np.": "import numpy as np",
    "obstore.": "import obstore.store",
    "xr.": "import xarray as xr",
    "zarr.": "import zarr",
    "assert_equal(": "from numpy.testing import assert_array_equal as assert_equal",
    "assert_close(": "from numpy.testing import assert_allclose as assert_close",
}
_DTYPES = {
    "big-endian": '">i4"',
    "text": '"U8"',
    "bytes": '"S8"',
    "time": '"datetime64[ns]"',
    "duration": '"timedelta64[s]"',
    "record": '[("a", "i4"), ("b", "f4")]',
    "string": "str",
}
_FORMAT_2_CODECS = {
    "zstd": "numcodecs.Zstd(level=1)",
    "blosc": 'numcodecs.Blosc("lz4")',
    "gzip": "numcodecs.GZip(level=1)",
}
_FORMAT_3_CODECS = {
    "zstd": "zarr.codecs.ZstdCodec(level=1)",
    "blosc": 'zarr.codecs.BloscCodec(cname="lz4")',
    "gzip": "zarr.codecs.GzipCodec(level=1)",
    "crc32c": "zarr.codecs.Crc32cCodec()",
}
_FILLS = {"zero": "0", "nonzero": "1", "nan": "np.nan"}
_INPUTS = {
    "contiguous": "np.flip(part).copy()",
    "fortran": "np.asfortranarray(np.flip(part))",
    "strided": "np.repeat(np.flip(part), 2, axis=-1)[..., ::2]",
    "scalar": "data.flat[1]",
    "cast": 'np.flip(part).astype("uint16")',
    "fill": "np.full_like(part, {fill})",
}
_SETTINGS = {
    ("pipeline", "fused"): '"codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline"',
    ("grid", "rectilinear"): '"array.rectilinear_chunks": True',
}
_S3_URL = "f\"{os.environ['S3_URL']}/{uuid.uuid4()}\""
_RETURNED = "values that were cut off came back when the array grew"
_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Script:
    imports: str
    setup: str  # it ends by defining `run`, the function that is measured
    check: str  # it looks at `result`, which is what `run` returned
    is_repeatable: bool


def render(probe: Probe, majors: Sequence[int], realistic: bool = False) -> Script:
    """The script for these major versions of zarr. For both 2 and 3, the lines that differ get an `if`."""
    sizes = geometry(probe, realistic)
    versions = [_parts(probe, sizes, major) for major in sorted(set(majors))]
    setup, run, check = (_merged(*part) for part in zip(*versions, strict=True))
    setup = f"{setup}\n\n\ndef run():\n{indent(run, '    ')}"
    used = [
        line for name, line in _IMPORTS.items() if re.search(rf"\b{re.escape(name)}", setup + "\n" + check)
    ]
    return Script("\n".join(used), setup, check, probe.does.is_repeatable)


def _merged(old: str, new: str | None = None) -> str:
    if new is None:
        return old
    olds, news = (re.split(r"\n(?! )", text) for text in (old, new))  # whole statements
    lines = []
    for tag, *ends in difflib.SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        blocks = ["\n".join(olds[ends[0] : ends[1]]), "\n".join(news[ends[2] : ends[3]])]
        if tag == "equal":
            lines.append(blocks[0])
        else:
            first, second = (indent(block or "pass", "    ") for block in blocks)
            lines.append(f'if zarr.__version__.startswith("2."):\n{first}\nelse:\n{second}')
    return "\n".join(lines)


def _parts(probe: Probe, sizes: Geometry, major: int) -> tuple[str, str, str]:
    """The setup, the measured lines and the check, for one major version of zarr."""
    does = probe.does
    opening = [f"zarr.config.set({{{_SETTINGS[one]}}})" for one in probe.choices.items() if one in _SETTINGS]
    opening.append(f"store = {_store(probe, major)}")
    if probe.attributes == "many":
        opening.append('attributes = {f"key{i}": [i, "some text"] for i in range(50)}')
    if does.subject == "group":
        words = _group_words(probe, sizes, major)
        path = "f\"{'g/' * (i % 4)}a{i}\"" if probe.tree == "deep" else 'f"a{i}"'
        opening.append(f"paths = [{path} for i in range({sizes.members})]")
    else:
        words = _array_words(probe, sizes, major) | _dataset_words(probe, sizes, major)
    mode = 'mode="r+"' if probe.store == "zip" else 'mode="r"'  # zarr makes no read-only copy of a ZipStore
    texts = (does.prepare, does.run, does.check)
    prepare, run, check = (text.format(**words).replace('mode="r"', mode) for text in texts)
    if does.subject == "dataset" or re.search(r"\bdata\b", f"{prepare}\n{run}"):
        opening.append(_data(probe, sizes))
    if "selection" in does.axes:
        opening.append(_selection(probe, sizes)[0])
    if does.subject == "dataset":
        opening += _dataset(probe, sizes)
    if any(package == "dask" for package, _ in does.needs):
        opening.append('dask.config.set(scheduler="synchronous")')
    if probe.dtype not in NUMBERS:
        check = check.replace("assert_close", "assert_equal")
    return "\n".join(filter(None, [*opening, *prepare.split("\n")])), run, check


def _store(probe: Probe, major: int) -> str:
    return {
        "memory": "zarr.storage.MemoryStore()",
        "disk": "tempfile.mkdtemp()",
        "zip": 'zarr.storage.ZipStore(tempfile.mkdtemp() + "/a.zip", mode="w")',
        "s3fs": f"zarr.storage.{'FSStore' if major == 2 else 'FsspecStore.from_url'}({_S3_URL})",
        "obstore": f"zarr.storage.ObjectStore(obstore.store.from_url({_S3_URL}))",
    }[probe.store]


def _dtype(probe: Probe) -> str:
    return _DTYPES.get(probe.dtype, f'"{probe.dtype}"')


def _data(probe: Probe, sizes: Geometry) -> str:
    """Values that repeat every 101 elements, so that a misplaced one shows, and that compress quickly."""
    period = "np.arange(2, 103)" + (" % 3" if probe.dtype == "bool" else "")
    typed = f"({period}).astype({_dtype(probe)})" + (".astype(object)" if probe.dtype == "string" else "")
    return f"data = np.resize({typed}, {sizes.region})"


def _slices(stops: Iterable[int]) -> str:
    return ", ".join(f":{stop}" for stop in stops)


def _selection(probe: Probe, sizes: Geometry) -> tuple[str, str, str]:
    """A line that defines the selection, the index of a Zarr array, and the same index for NumPy."""
    kind, region, chunks = probe.selection, sizes.region, sizes.chunks
    whole = [f":{length}" if probe.scale in SPARSE else ":" for length in region]
    first, rest = region[0], "".join(f", {part}" for part in whole[1:])
    size, shuffled = math.prod(region), "np.random.default_rng(0).permutation"
    points = f"{shuffled}({size})[:{min(size // 8, _MOST_POINTS)}]"
    rows = f"{shuffled}({first})[:{min(max(first // 2, 2), _MOST_POINTS)}]"
    basic = {
        "whole": whole,
        "scalar": [str(length // 2) for length in region],
        "window": [f"{length // 4}:{length // 4 + min(length, 2)}" for length in chunks],
        "chunk": [f":{min(pair)}" for pair in zip(chunks, region, strict=True)],
        "tail": [f"{max(n - chunk, 0)}:{n}" for chunk, n in zip(chunks, region, strict=True)],
        "slice": [f"{min(1, length // 4)}:{length - length // 4}" for length in region],
        "strided": [f":{length}:3" for length in region],
        "plane": [str(first // 2), *whole[1:]],
        "column": [*whole[:-1], str(region[-1] // 2)],
    }
    if kind in basic:
        return "", f"[{', '.join(basic[kind])}]", ", ".join(basic[kind])
    if kind == "blocks":
        block = map(min, sizes.shards or chunks, region)
        return "", f".blocks[{', '.join('0' * len(region))}]", _slices(block)
    if kind == "outer":
        return f"lists = tuple(np.arange(0, n, 2) for n in {region})", ".oindex[lists]", "np.ix_(*lists)"
    along_first = {
        "one-index": f"[{first // 2}]",
        "ends": f"[0, {first - 1}]",
        "sorted-list": f"np.sort({rows})",
        "shuffled-list": rows,
        "repeated-list": f"np.repeat({rows}, 2)" + ("" if probe.scale in SPARSE else f" - {first}"),
        "axis-mask": f"np.arange({first}) % 3 == 0",
    }
    if kind in along_first:
        return f"rows = {along_first[kind]}", f".oindex[rows{rest}]", f"rows{rest}"
    chosen = {
        "sorted-points": f"np.unravel_index(np.sort({points}), {region})",
        "shuffled-points": f"np.unravel_index({points}, {region})",
        "mask": f"np.arange({size}).reshape({region}) % 7 == 0",
    }
    return f"points = {chosen[kind]}", ".vindex[points]", "points"


def _varying(length: int, chunk: int) -> str:
    """Chunk lengths along one axis, with a short one at each end: for 12 and 4, they are 2, 4, 4 and 2."""
    first = min(math.ceil(chunk / 2), length)
    whole, rest = divmod(length - first, chunk)
    return f"[{first}] + [{chunk}] * {whole}" + (f" + [{rest}]" if rest else "")


def _array_options(probe: Probe, sizes: Geometry, major: int) -> str:
    options = {"shape": f"{sizes.shape}", "chunks": f"{sizes.chunks}", "dtype": _dtype(probe)}
    if probe.grid == "rectilinear":
        options["chunks"] = f"[{', '.join(map(_varying, sizes.shape, sizes.chunks))}]"
    if probe.dtype in NUMBERS:
        options["fill_value"] = _FILLS[probe.fill]
    codec = (_FORMAT_2_CODECS if probe.format == 2 else _FORMAT_3_CODECS).get(probe.codec, "None")
    options["compressor" if major == 2 else "compressors"] = codec
    if probe.filter == "transpose":
        axes = tuple(range(probe.dimensions))
        order = axes[::-1] if probe.permutation == "reversed" else (*axes[1:], 0)
        options["filters"] = f"[zarr.codecs.TransposeCodec(order={order})]"
    elif probe.filter == "delta":
        by_name = f'[{{"name": "numcodecs.delta", "configuration": {{"dtype": {_dtype(probe)}}}}}]'
        options["filters"] = f"[numcodecs.Delta({_dtype(probe)})]" if probe.format == 2 else by_name
    if sizes.shards:
        at_start = f'{{"shape": {sizes.shards}, "index_location": "start"}}'
        options["shards"] = at_start if probe.shard_index == "start" else f"{sizes.shards}"
    if probe.keys == "other" and major == 2:
        options["dimension_separator"] = '"/"'
    elif probe.keys == "other":
        name, separator = ("v2", "/") if probe.format == 2 else ("default", ".")
        options["chunk_key_encoding"] = f'{{"name": "{name}", "separator": "{separator}"}}'
    config: dict[str, object] = {"write_empty_chunks": True} if probe.empty_chunks == "written" else {}
    if probe.order == "F" and probe.format == 2:
        options["order"] = '"F"'
    elif probe.order == "F":
        config["order"] = "F"
    if major == 2:
        options["write_empty_chunks"] = str(probe.empty_chunks == "written")
    else:
        options |= {"config": str(config)} if config else {}
        options |= {"attributes": "attributes"} if probe.attributes == "many" else {}
        options |= {"zarr_format": "2"} if probe.format == 2 else {}
    return ", ".join(f"{name}={value}" for name, value in options.items())


def _array_words(probe: Probe, sizes: Geometry, major: int) -> dict[str, object]:
    shape, region, fill = sizes.shape, _slices(sizes.region), _FILLS[probe.fill]
    _, index, numpy_index = _selection(probe, sizes)
    create = f"zarr.{'create' if major == 2 else 'create_array'}(store=store, "
    create += _array_options(probe, sizes, major)
    half = sizes.region[0] // 2
    filling = {
        "all": f"array[{region}] = data",
        "half": f"data[{half}:] = {fill}\narray[{region}] = data",
        "nothing": f"data[...] = {fill}",
    }[probe.stored]
    if major == 2 and probe.attributes == "many":
        filling += "\narray.attrs.update(attributes)"
    unit = sizes.shards or sizes.chunks
    along = len(shape) - 1 if probe.along == "last" else 0

    def with_length(lengths: Sequence[int], length: int) -> tuple[int, ...]:
        return (*lengths[:along], length, *lengths[along + 1 :])

    kept = max(shape[along] - sizes.chunks[along], 1)
    # Shrinking deletes only the stored objects that lie wholly outside, so only those must stay away.
    outside = math.ceil(kept / unit[along]) * unit[along]
    beyond = ":, " * along + f"{outside}:"
    regrown = f"\narray.resize({shape})\nassert not (array[{beyond}] == data[{beyond}]).any(), {_RETURNED!r}"
    has_deleted = outside < shape[along] and probe.scale not in SPARSE and probe.dtype != "bool"
    is_one_value = probe.selection == "scalar" and probe.input != "fill"
    values = _INPUTS["scalar" if is_one_value else probe.input]
    return {
        "create": f"{create})",
        "create_in_memory": f"{create})".replace("store=store", "store=zarr.storage.MemoryStore()"),
        "buffer": "target" if major == 2 else "zarr.core.buffer.cpu.NDBuffer.from_numpy_array(target)",
        "replace": f"{create}, overwrite=True)",
        "fill": filling,
        "values": f"part = data[{numpy_index}]\nvalues = {values.format(fill=fill)}",
        "index": index,
        "numpy_index": numpy_index,
        "region": region,
        "corner": _slices(with_length(sizes.region, 1)),
        "last": ", ".join(["-1"] * len(shape)),
        "shape": shape,
        "chunks": sizes.chunks,
        "grown": with_length(shape, shape[along] + sizes.chunks[along]),
        "axis_option": f", axis={along}" if along else "",
        "appended": f"..., {shape[-1]} :" if along else "len(data) :",
        "shrunk": with_length(shape, kept),
        "regrown": regrown if has_deleted else "",
        "blocks": (unit[0] * 2, *unit[1:]) if probe.blocks == "merged" else unit,
        "info": "array.info" if major == 2 else "array.info_complete()",
        "format_option": "" if major == 2 else f"zarr_format={probe.format}",
    }


def _group_words(probe: Probe, sizes: Geometry, major: int) -> dict[str, object]:
    root = (
        "root = zarr.group(store)" if major == 2 else f"root = zarr.group(store, zarr_format={probe.format})"
    )
    create = f'root.{"create" if major == 2 else "create_array"}(path, shape=(8,), dtype="int32")'
    if probe.attributes == "many":
        create = f"{create}.attrs.put(attributes)" if major == 2 else f"{create[:-1]}, attributes=attributes)"
    walks = (
        "names = []\ngroup.visit(names.append)\nreturn names",
        "names = [name for name, member in group.members(max_depth=None)]\nreturn names",
    )
    return {
        "build": f"{root}\nfor path in paths:\n    {create}",
        "consolidate": "zarr.consolidate_metadata(store)" if probe.consolidated else "",
        "open_group": f'zarr.{"open_consolidated" if probe.consolidated else "open_group"}(store, mode="r")',
        "walk": walks[major > 2],
        "require": "require_dataset" if major == 2 else "require_array",
    }


def _dataset(probe: Probe, sizes: Geometry) -> list[str]:
    names = ["v0", "v1", "v2", "v3"] if probe.variables == "several" else ["v0"]
    steps = f"np.arange({sizes.shape[0]})"
    coordinates = {
        "none": "",
        "numbers": ", coords={dim: np.arange(n) / 2 for dim, n in zip(dims, data.shape)}",
        "times": f', coords={{"d0": np.datetime64("2000-01-01", "ns") + {steps} * np.timedelta64(1, "m")}}',
    }[probe.coordinates]
    encoding: dict[str, object] = {"chunks": sizes.chunks}
    encoding |= {"shards": sizes.shards} if sizes.shards else {}
    packing = {"dtype": "int16", "scale_factor": 0.5, "_FillValue": -1}
    encoding |= packing if probe.encoding == "packed" else {}
    encoding |= {"_FillValue": -1.0} if probe.encoding == "masked" else {}
    attributes = ", attrs=attributes" if probe.attributes == "many" else ""
    return [
        f"dims = {[f'd{axis}' for axis in range(probe.dimensions)]}",
        f"dataset = xr.Dataset({{name: (dims, data) for name in {names}}}{coordinates}{attributes})",
        f"encoding = {{name: {encoding} for name in dataset}}",
    ]


def _dataset_words(probe: Probe, sizes: Geometry, major: int) -> dict[str, object]:
    consolidated = f"consolidated={probe.consolidated}"
    options = consolidated + ("" if major == 2 else f", zarr_format={probe.format}")
    return {
        "consolidated": probe.consolidated,
        "save_options": options,
        "save": f"dataset.to_zarr(store, encoding=encoding, {options})",
        "open_dataset": f"xr.open_zarr(store, chunks=None, {consolidated})",
        "open_lazily": f"xr.open_zarr(store, chunks={{}}, {consolidated})",
    }
