"""The operations that a probe can perform, each with its lines of Python.

The lines use names that `script.py` defines before them, such as `array`, `data` and `store`. Text in braces
is filled in from the probe. Where zarr 2 spells something differently, `script.py` has both spellings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

_GRID = ("store", "scale", "shards", "format", "dimensions", "chunking", "edges", "dtype")
_ARRAY = (*_GRID, "codec", "filter", "order", "fill", "keys", "shard_index", "permutation")
_READ = (*_ARRAY, "stored", "pipeline")
_WRITE = (*_ARRAY, "selection", "input", "empty_chunks", "pipeline", "grid")
_METADATA = (*_ARRAY, "attributes")
_GROUP = ("store", "scale", "format", "attributes", "tree")
_OPEN_GROUP = (*_GROUP, "consolidated")
_DATASET = (*_GRID, "attributes", "consolidated", "variables", "coordinates", "encoding")
_DASK = (*_GRID, "codec", "blocks")

_DENSE = ("few", "large", "many", "medium")
_ALL_SCALES = (*_DENSE, "sparse", "vast")
_NO_DATA = ("few", "sparse", "vast")
_MEMBERS = ("few", "many")


@dataclass(frozen=True)
class Operation:
    title: str
    weight: float
    axes: Sequence[str]  # those that it depends on
    run: str  # the lines that are measured
    check: str  # they raise AssertionError if `result`, or what was stored, is wrong
    prepare: str = ""
    subject: Literal["array", "group", "dataset"] = "array"
    layer: str = "zarr"
    scales: Sequence[str] = _ALL_SCALES
    simpler: Sequence[str] = ()  # the operations that shrinking tries in its place
    needs: Sequence[tuple[str, str]] = ()  # packages, each with its first release that will do
    is_repeatable: bool = True  # whether a second run does the same work without a new setup
    rewrites: bool = False  # whether it replaces or deletes stored objects
    is_local: bool = False  # whether its cost should not depend on the chunks or members that it leaves alone


_array = partial(Operation, simpler=("read",), is_local=True)
_group = partial(Operation, subject="group", scales=_MEMBERS, simpler=("open", "open-group"))
_xarray = partial(Operation, subject="dataset", layer="xarray", scales=_DENSE, needs=[("xarray", "0")])
_dask = partial(Operation, layer="dask", scales=_DENSE, needs=[("dask", "0")])
_WITH_DASK = [("xarray", "0"), ("dask", "0")]
_WITH_TREES = [("xarray", "2024.10")]

_STORED = "array = {create}\n{fill}"
_REOPEN = 'zarr.open_array(store, mode="r")'
_WRITTEN = "data[{numpy_index}] = values\nassert_equal(array[{region}], data)"
_OPENED = "{build}\n{consolidate}\ngroup = {open_group}"
_SAVED = "{save}"
_LOADED = "{save}\nopened = {open_dataset}"
_SAME_DATASET = "assert_close({open_dataset}.v0.values, data)"
_TREE = 'tree = xr.DataTree.from_dict({{name: dataset for name in ("a", "a/b", "c")}})'
_SAVE_TREE = 'tree.to_zarr(store, mode="w", {save_options})'
_OPEN_TREE = 'xr.open_datatree(store, engine="zarr", chunks=None, consolidated={consolidated})'
_LAZY = f"{_STORED}\nlazy = da.from_zarr(array, chunks={{blocks}})"
_SOURCE = "array = {create}\nlazy = da.from_array(data, chunks={blocks})"

OPERATIONS = {
    "read": _array(
        "Reading {selection}",
        24,
        (*_READ, "selection", "grid"),
        "return array{index}",
        check="assert_equal(result, data[{numpy_index}])",
        prepare=_STORED,
    ),
    "open-read": _array(
        "Opening an array and reading {selection}",
        3,
        (*_READ, "selection", "grid"),
        f"return {_REOPEN}{{index}}",
        check="assert_equal(result, data[{numpy_index}])",
        prepare=_STORED,
        simpler=("read", "open"),
    ),
    "read-async": _array(
        "Reading an array with the asynchronous API",
        0.8,
        [axis for axis in _READ if axis != "store"],  # a client for S3 belongs to zarr's own event loop
        "return asyncio.run(opened.getitem(np.s_[{region}]))",
        check="assert_equal(result, data)",
        prepare=f"{_STORED}\nopened = array.async_array",
        needs=[("zarr", "3.1.4")],
    ),
    "read-into": _array(
        "Reading into an existing buffer",
        0.8,
        _READ,
        "array.get_basic_selection(np.s_[{region}], out=out)",
        check="assert_equal(target, data)",
        prepare=f"{_STORED}\ntarget = np.zeros_like(data)\nout = {{buffer}}",
    ),
    "overwrite": _array(
        "Overwriting {selection}",
        13,
        _WRITE,
        "array{index} = values",
        _WRITTEN,
        prepare=f"{_STORED}\n{{values}}",
        rewrites=True,
        is_repeatable=False,
    ),
    "write": _array(
        "Writing {selection} into an empty array",
        11,
        _WRITE,
        "array{index} = values",
        check="assert_equal(array{index}, np.broadcast_to(values, np.shape(part)))",
        prepare="array = {create}\n{values}",
        simpler=("read", "overwrite"),
        is_repeatable=False,
    ),
    "write-last": _array(
        "Writing the last element and reading it back",
        2,
        [axis for axis in _WRITE if axis not in ("selection", "input")],
        "array[{last}] = data.flat[1]\nreturn array[{last}]",
        check="assert_equal(result, data.flat[1])",
        prepare=_STORED,
        simpler=("read", "write"),
        rewrites=True,
        is_repeatable=False,
    ),
    "iterate": _array(
        "Iterating over an array",
        1.5,
        _READ,
        "return list(itertools.islice(array, 8))",
        check="assert_equal(result, list(data[:8]))",
        prepare=_STORED,
        scales=_DENSE,
    ),
    "to-numpy": _array(
        "Converting an array to NumPy",
        1,
        _READ,
        "return np.asarray(array)",
        "assert_equal(result, data)",
        prepare=_STORED,
        scales=_DENSE,
    ),
    "copy": _array(
        "Copying an array",
        1.5,
        _READ,
        "return zarr.array(array, store=zarr.storage.MemoryStore(), chunks={chunks}, {format_option})",
        check="assert_equal(result[...], data)",
        prepare=_STORED,
        scales=_DENSE,
        simpler=("read", "write"),
    ),
    "from-numpy": _array(
        "Creating an array from NumPy",
        1,
        [axis for axis in _GRID if axis != "shards"],
        run="return zarr.array(data, store=store, chunks={chunks}, {format_option})",
        check="assert_equal(result[...], data)",
        scales=_DENSE,
        simpler=("write", "create"),
        is_repeatable=False,
    ),
    "save": _array(
        "Saving an array with automatic chunks",
        0.8,
        [axis for axis in _GRID if axis != "shards"],
        run="zarr.save_array(store, data, {format_option})",
        check=f"assert_equal({_REOPEN}[...], data)",
        scales=_DENSE,
        simpler=("from-numpy", "create"),
        rewrites=True,
        is_repeatable=False,
    ),
    "assign": _array(
        "Assigning one Zarr array to another",
        0.8,
        _READ,
        "target[...] = array",
        check="assert_equal(target[...], data)",
        prepare=f"{_STORED}\ntarget = {{create_in_memory}}",
        scales=_DENSE,
        simpler=("read", "write"),
        is_repeatable=False,
    ),
    "pickle": _array(
        "Pickling an array, as for a worker",
        0.6,
        [axis for axis in _METADATA if axis != "store"],
        "return pickle.loads(pickle.dumps(array))",
        check="assert_equal(result[{region}], data)",
        prepare=_STORED,
        scales=_NO_DATA,
        simpler=("open",),
    ),
    "append": _array(
        "Appending to an array",
        2.5,
        (*_ARRAY, "along", "pipeline"),
        "array.append(data{axis_option})",
        check="assert_equal(array[{appended}], data)",
        prepare=_STORED,
        scales=_DENSE,
        simpler=("write", "grow"),
        rewrites=True,
        is_repeatable=False,
    ),
    "grow": _array(
        "Growing an array",
        2.5,
        (*_METADATA, "along"),
        "array.resize({grown})",
        check=f"assert {_REOPEN}.shape == {{grown}}\nassert_equal(array[{{region}}], data)",
        prepare=_STORED,
        simpler=("open",),
        rewrites=True,
        is_repeatable=False,
    ),
    "shrink": _array(
        "Shrinking an array",
        2.5,
        (*_METADATA, "along"),
        "array.resize({shrunk})",
        check=f"assert {_REOPEN}.shape == {{shrunk}}\n"
        "assert_equal(array[{corner}], data[{corner}]){regrown}",
        prepare=_STORED,
        simpler=("open", "grow"),
        rewrites=True,
        is_repeatable=False,
    ),
    "create": _array(
        "Creating an array",
        2.5,
        _METADATA,
        "return {create}",
        f"assert {_REOPEN}.shape == {{shape}}",
        scales=_NO_DATA,
        simpler=("open",),
        is_repeatable=False,
    ),
    "replace": _array(
        "Replacing an array",
        1,
        _METADATA,
        "return {replace}",
        "assert result.nchunks_initialized == 0",
        prepare=_STORED,
        simpler=("create",),
        rewrites=True,
        is_repeatable=False,
    ),
    "open": _array(
        "Opening an array",
        2.5,
        _METADATA,
        f"return {_REOPEN}",
        "assert result.shape == {shape}",
        prepare=_STORED,
        simpler=(),
    ),
    "open-any": _array(
        "Opening whatever a store holds",
        1,
        _METADATA,
        "return zarr.open(store)",
        "assert result.shape == {shape}",
        prepare=_STORED,
        simpler=("open",),
    ),
    "set-attributes": _array(
        "Updating attributes",
        1.5,
        _METADATA,
        'array.attrs["a"] = 1\narray.attrs.update(b=2, c=[3])',
        check=f'assert {_REOPEN}.attrs["c"] == [3]',
        prepare="array = {create}",
        scales=_NO_DATA,
        simpler=("open",),
        rewrites=True,
        is_repeatable=False,
    ),
    "properties": _array(
        "Reading an array's properties",
        1,
        _METADATA,
        run="return array.shape, array.chunks, array.nchunks, array.nbytes, dict(array.attrs), repr(array)",
        check="assert result[0] == {shape}",
        prepare="array = {create}",
        scales=_NO_DATA,
        simpler=(),
    ),
    "info": _array(
        "Describing an array with its stored size",
        1.5,
        _READ,
        "return str({info})",
        "assert result",
        prepare=_STORED,
        simpler=("count-chunks",),
    ),
    "count-chunks": _array(
        "Counting the stored chunks",
        1.5,
        _ARRAY,
        "return array.nchunks_initialized",
        "assert result > 0",
        prepare=_STORED,
        simpler=(),
    ),
    "open-group": _group(
        "Opening a group",
        1,
        _OPEN_GROUP,
        "return {open_group}",
        "assert paths[0] in result",
        prepare="{build}\n{consolidate}",
        simpler=("open",),
    ),
    "build": _group(
        "Creating a hierarchy",
        1,
        _GROUP,
        "{build}",
        'assert paths[-1] in zarr.open_group(store, mode="r")',
        simpler=("create",),
        is_repeatable=False,
    ),
    "list": _group(
        "Listing a group",
        1.2,
        _OPEN_GROUP,
        "return list(group.keys()), list(group.arrays())",
        check='assert set(result[0]) == {{path.split("/")[0] for path in paths}}',
        prepare=_OPENED,
    ),
    "walk": _group(
        "Walking a hierarchy",
        1.2,
        _OPEN_GROUP,
        "{walk}",
        "assert set(result) >= set(paths)",
        prepare=_OPENED,
        simpler=("list",),
    ),
    "member": _group(
        "Looking up a member of a group",
        1.2,
        _OPEN_GROUP,
        'return group[paths[-1]], "absent" in group',
        check="assert result[0].shape == (8,) and not result[1]",
        prepare=_OPENED,
        is_local=True,
    ),
    "require": _group(
        "Requiring an array that exists",
        0.5,
        _GROUP,
        'return root.{require}(paths[-1], shape=(8,), dtype="int32")',
        check="assert result.path == paths[-1]",
        prepare="{build}",
        simpler=("member",),
        is_local=True,
    ),
    "count-members": _group(
        "Counting a group's members",
        0.5,
        _OPEN_GROUP,
        "return len(group)",
        check='assert result == len({{path.split("/")[0] for path in paths}})',
        prepare=_OPENED,
        simpler=("list",),
    ),
    "group-attributes": _group(
        "Updating a group's attributes",
        0.5,
        _GROUP,
        "root.attrs.update(b=2, c=[3])",
        check='assert zarr.open_group(store, mode="r").attrs["c"] == [3]',
        prepare="{build}",
        simpler=("set-attributes",),
        rewrites=True,
        is_repeatable=False,
        is_local=True,
    ),
    "copy-hierarchy": _group(
        "Creating a hierarchy in one call",
        0.5,
        _GROUP,
        'return dict(root.create_group("copy").create_hierarchy(nodes))',
        check='assert paths[-1] in root["copy"]',
        prepare="{build}\nnodes = {{name: member.metadata for name, member in root.members(max_depth=None)}}",
        simpler=("build",),
        needs=[("zarr", "3.0.4")],
        rewrites=True,
        is_repeatable=False,
    ),
    "add": _group(
        "Adding to a group",
        0.8,
        _GROUP,
        'return root.require_group("new/inner")',
        'assert "new" in root',
        prepare="{build}",
        is_repeatable=False,
        is_local=True,
    ),
    "delete": _group(
        "Deleting from a group",
        0.8,
        _GROUP,
        "del root[paths[-1]]",
        "assert paths[-1] not in root",
        prepare="{build}",
        rewrites=True,
        is_repeatable=False,
    ),
    "consolidate": _group(
        "Consolidating metadata",
        1,
        _GROUP,
        "zarr.consolidate_metadata(store)",
        check='assert paths[-1] in zarr.open_consolidated(store, mode="r")',
        prepare="{build}",
        simpler=("walk",),
        rewrites=True,
        is_repeatable=False,
    ),
    "xarray-open": _xarray(
        "Opening a dataset with xarray",
        1.6,
        _DATASET,
        "return {open_dataset}",
        check="assert result.v0.shape == {shape}",
        prepare=_SAVED,
        simpler=("open",),
        rewrites=True,
    ),
    "xarray-read": _xarray(
        "Loading {selection} with xarray",
        2.4,
        (*_DATASET, "selection"),
        run="return opened.v0[{numpy_index}].compute()",
        check="assert_close(result.values, data[{numpy_index}])",
        prepare=_LOADED,
        simpler=("read",),
        rewrites=True,
    ),
    "xarray-write": _xarray(
        "Writing a dataset with xarray",
        1.6,
        _DATASET,
        "{save}",
        _SAME_DATASET,
        simpler=("write", "create"),
        rewrites=True,
        is_repeatable=False,
    ),
    "xarray-append": _xarray(
        "Appending with xarray",
        0.8,
        _DATASET,
        'dataset.to_zarr(store, append_dim="d0", {save_options})',
        check="assert_close({open_dataset}.v0.values[len(data) :], data)",
        prepare=_SAVED,
        simpler=("xarray-write",),
        rewrites=True,
        is_repeatable=False,
    ),
    "xarray-region": _xarray(
        "Writing a region with xarray",
        0.8,
        _DATASET,
        run='part.to_zarr(store, region={{"d0": slice(0, 1)}}, {save_options})',
        check="data[0] = data[-1]\n" + _SAME_DATASET,
        prepare="{save}\npart = dataset.isel(d0=[-1]).drop_vars(dataset.coords)",
        simpler=("xarray-write",),
        rewrites=True,
        is_repeatable=False,
    ),
    "xarray-dask-open": _xarray(
        "Opening a dataset with xarray and Dask",
        0.6,
        _DATASET,
        "return {open_lazily}",
        check="assert result.v0.chunks",
        prepare=_SAVED,
        simpler=("xarray-open",),
        needs=_WITH_DASK,
        rewrites=True,
    ),
    "xarray-dask-read": _xarray(
        "Loading a dataset with xarray and Dask",
        0.8,
        _DATASET,
        "return opened.compute()",
        check="assert_close(result.v0.values, data)",
        prepare="{save}\nopened = {open_lazily}",
        simpler=("read", "dask-read"),
        needs=_WITH_DASK,
        rewrites=True,
    ),
    "xarray-dask-write": _xarray(
        "Writing a dataset with xarray and Dask",
        0.6,
        _DATASET,
        "{save}",
        _SAME_DATASET,
        prepare="dataset = dataset.chunk(dict(zip(dims, {blocks})))",
        simpler=("xarray-write",),
        needs=_WITH_DASK,
        rewrites=True,
        is_repeatable=False,
    ),
    "xarray-tree-open": _xarray(
        "Opening a tree with xarray",
        0.3,
        ("store", "format", "consolidated", "coordinates", "attributes"),
        run=f"return {_OPEN_TREE}",
        check='assert_close(result["a/b"].v0.values, data)',
        prepare=f"{_TREE}\n{_SAVE_TREE}",
        simpler=("xarray-open",),
        needs=_WITH_TREES,
        rewrites=True,
    ),
    "xarray-tree-write": _xarray(
        "Writing a tree with xarray",
        0.3,
        ("store", "format", "consolidated", "coordinates", "attributes"),
        run=_SAVE_TREE,
        check='assert_close(zarr.open_array(store, path="a/b/v0", mode="r")[...], data)',
        prepare=_TREE,
        simpler=("xarray-write",),
        needs=_WITH_TREES,
        rewrites=True,
        is_repeatable=False,
    ),
    "dask-read": _dask(
        "Reading {selection} with Dask",
        1.6,
        (*_DASK, "selection"),
        "return lazy[{numpy_index}].compute()",
        check="assert_equal(result, data[{numpy_index}])",
        prepare=_LAZY,
        simpler=("read",),
    ),
    "dask-read-graph": _dask(
        "Building Dask's graph for reading",
        0.8,
        _DASK,
        run="return dask.optimize(da.from_zarr(array, chunks={blocks})[1:])[0]",
        check="assert len(result) == {shape}[0] - 1",
        prepare="array = {create}",
    ),
    "dask-reduce": _dask(
        "Reducing an array with Dask",
        0.6,
        _DASK,
        "return (lazy == lazy).sum(axis=0).compute()",
        check="assert_equal(result, len(data))",
        prepare=_LAZY,
        simpler=("dask-read",),
    ),
    "dask-write": _dask(
        "Writing an array with Dask",
        1.2,
        _DASK,
        "lazy.to_zarr(array)",
        "assert_equal(array[...], data)",
        prepare=_SOURCE,
        simpler=("write",),
        rewrites=True,
        is_repeatable=False,
    ),
    "dask-write-graph": _dask(
        "Building Dask's graph for writing",
        0.5,
        _DASK,
        "return lazy.to_zarr(array, compute=False)",
        check="assert array.nchunks_initialized == 0",
        prepare=_SOURCE,
    ),
}
