"""The tags of the catalogue's workloads: what each does, on which store, and to which layout.

They lie here and not in `benchmarks/`, so that tagging a benchmark does not touch its recorded code.
"""

from collections.abc import Iterable, Mapping

from chunkmark.model.workload import Workload
from chunkmark.results.benchmark_list import source_of

# Each facet's tags, with the other words by which a search finds them.
FACETS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "operation": {
        "read": ("reads", "reading"),
        "open": ("opens", "opening"),
        "write": ("writes", "writing", "save", "saving"),
        "append": ("appends", "appending"),
        "metadata": (),
        "compute": ("computing",),
        "decode": ("decoding", "decompress", "decompression"),
        "encode": ("encoding", "compress"),
    },
    "store": {
        "local": ("disk", "filesystem", "localstore"),
        "memory": ("in-memory", "memorystore"),
        "remote": ("cloud", "bucket"),
        "s3": ("aws",),
        "gcs": ("google",),
        "azure": (),
        "http": ("https", "web"),
        "fsspec": ("fsspecstore",),
        "s3fs": (),
        "obstore": ("objectstore",),
        "no-store": (),
    },
    "layout": {
        "sharded": ("shard", "shards", "sharding"),
        "unsharded": (),
        "large-chunk": (),
        "group": ("groups", "hierarchy"),
        "format-2": ("v2",),
        "format-3": ("v3",),
        "hdf5": (),
        "tiff": (),
    },
}

# An open is a read, for example, so "s3 read" finds it.
_IMPLIED = {
    "open": "read metadata",
    "append": "write",
    "s3fs": "s3 fsspec",
    **dict.fromkeys(("s3", "gcs", "azure", "http"), "remote"),
    "sharded": "format-3",
    "large-chunk": "unsharded",
}

# What a parameter's value says. A value such as "obstore+zarrs" is read part by part.
_OF_VALUES = {
    **{same: same for same in ("local", "memory", "s3", "s3fs", "format-2", "format-3")},
    **{same: same for same in ("sharded", "hdf5", "tiff")},
    "obstore": "s3 obstore",
    "http-fsspec": "http fsspec",
    "http-obstore": "http obstore",
    "gcsfs": "gcs fsspec",
    "gcs-obstore": "gcs obstore",
    "adlfs": "azure fsspec",
    "azure-obstore": "azure obstore",
}
# Values whose meaning depends on their benchmark, by its module or class.
_OF_OWN_VALUES: Mapping[str, Mapping[str, str]] = {
    "sharding": {"few": "local", "thousands": "memory", "s3-read": "s3fs", "s3-write": "s3fs"},
    "dask_workflow.Compute": {"write": "write"},
    "formats.Tiles": {"zarr": "unsharded format-2"},
}

_CHUNK, _ARRAY, _DATASET = "large-chunk format-2", "unsharded format-2", "group unsharded format-2"

# The tags of each class, apart from those that its parameters give.
OF_CLASSES = {
    "chunk_decode.Decode": "decode no-store large-chunk",
    "chunk_decode.Encode": "encode no-store large-chunk",
    "chunk_decode.Format": "read decode local large-chunk",
    "chunk_decode.PageCache": f"read decode local {_CHUNK}",
    "chunk_decode.Pieces": f"read decode local {_CHUNK}",
    "chunk_decode.Read": f"read decode local {_CHUNK}",
    "chunk_decode.Row": "read large-chunk format-3",
    "chunk_decode.StoredSize": "write encode memory unsharded",
    "chunk_decode.Threads": f"read decode local {_CHUNK}",
    "chunk_decode.WriteStrings": f"write encode {_CHUNK}",
    "dask_workflow.BuildWrite": f"write metadata local {_DATASET}",
    "dask_workflow.Compute": f"compute read local {_DATASET}",
    "dask_workflow.LazyOpen": f"open local {_DATASET}",
    "dask_workflow.ManyTasks": f"compute read memory {_ARRAY}",
    "dask_workflow.S3Reduce": f"compute read {_DATASET}",
    "dask_workflow.S3Write": f"write {_DATASET}",
    "formats.Tiles": "open read",
    "implementations.Read": "read local unsharded format-3",
    "implementations.ReadFloor": "read local unsharded format-3",
    "implementations.Write": "write local unsharded format-3",
    "implementations.WriteFloor": "write local unsharded format-3",
    "implementations.ZarrsReadFloor": "read local unsharded format-3",
    "implementations.ZarrsWriteFloor": "write local unsharded format-3",
    "indexing.Iterate": f"read memory {_ARRAY}",
    "indexing.Read": f"read memory {_ARRAY}",
    "indexing.ShardedRead": "read memory sharded",
    "indexing.ShardedWrite": "write memory sharded",
    "indexing.Small": f"read memory {_ARRAY}",
    "indexing.Write": f"write memory {_ARRAY}",
    "loaders.Loader": f"read local {_CHUNK}",
    "memory.LoadPacked": f"read {_DATASET}",
    "memory.Read": f"read {_CHUNK}",
    "memory.ReadBigEndian": "read large-chunk format-3",
    "memory.ToNumpy": f"read memory {_ARRAY}",
    "memory.Write": f"write {_CHUNK}",
    "memory.WriteInMemory": f"write memory {_CHUNK}",
    "metadata.AppendRow": f"append metadata {_ARRAY}",
    "metadata.Consolidate": f"write metadata {_DATASET}",
    "metadata.CountChunks": f"read metadata {_ARRAY}",
    "metadata.CreateGroup": f"write metadata {_DATASET}",
    "metadata.DeleteMember": f"write metadata {_DATASET}",
    "metadata.ListGroup": f"read metadata {_DATASET}",
    "metadata.OpenArray": f"open {_ARRAY}",
    "metadata.Overwrite": f"write metadata {_ARRAY}",
    "metadata.SetAttributes": f"write metadata {_DATASET}",
    "metadata.Shrink": f"write metadata {_ARRAY}",
    "other_stores.CloudLoad": f"read {_DATASET}",
    "other_stores.CloudOpen": f"open {_DATASET}",
    "other_stores.CloudWrite": f"write {_DATASET}",
    "other_stores.HttpLoad": f"read {_DATASET}",
    "other_stores.HttpOpen": f"open {_DATASET}",
    "settings.Client": f"read {_ARRAY}",
    "settings.Concurrency": f"read {_ARRAY}",
    "settings.DirectIO": "read local unsharded format-3",
    "settings.LocalConcurrency": f"read local {_ARRAY}",
    "settings.MaxWorkers": f"read local {_ARRAY}",
    "settings.PipelineRead": "read local sharded",
    "settings.PipelineWrite": "write local sharded",
    "settings.Pool": f"read s3fs {_ARRAY}",
    "settings.RemotePipeline": "read s3 obstore sharded",
    "sharding.FirstWrite": "write sharded",
    "sharding.LargeShards": "read sharded",
    "sharding.Read": "read sharded",
    "sharding.Write": "write sharded",
    "tuned.Load": f"read {_DATASET}",
    "tuned.Open": f"open {_DATASET}",
    "tuned.Write": f"write {_DATASET}",
    "xarray_workflow.Append": f"append {_DATASET}",
    "xarray_workflow.CollectionWrite": f"write metadata {_DATASET}",
    "xarray_workflow.Format3Read": "open read group unsharded format-3",
    "xarray_workflow.Format3Write": "write group unsharded format-3",
    "xarray_workflow.Load": f"read {_DATASET}",
    "xarray_workflow.LoadFloor": f"read {_DATASET}",
    "xarray_workflow.ManyVariablesOpen": f"open {_DATASET}",
    "xarray_workflow.Open": f"open {_DATASET}",
    "xarray_workflow.OtherLoadFloor": f"read {_DATASET}",
    "xarray_workflow.OtherWriteFloor": f"write {_DATASET}",
    "xarray_workflow.Region": f"write {_DATASET}",
    "xarray_workflow.Select": f"read {_DATASET}",
    "xarray_workflow.TreeOpen": f"open {_DATASET}",
    "xarray_workflow.Write": f"write {_DATASET}",
    "xarray_workflow.WriteFloor": f"write {_DATASET}",
}


def owner(workload: Workload) -> str:
    """The module and class of a workload, as in "indexing.Read"."""
    return ".".join(workload.name.split(".")[:2])


def of(workload: Workload) -> list[str]:
    """A workload's tags, in the order of `FACETS`. The user's own have none, whatever their names."""
    if source_of(workload.benchmark) or owner(workload) not in OF_CLASSES:
        return []
    meanings = {
        **_OF_VALUES,
        **_OF_OWN_VALUES.get(workload.module, {}),
        **_OF_OWN_VALUES.get(owner(workload), {}),
    }
    found = OF_CLASSES[owner(workload)].split()
    for value in workload.params.values():
        found += [tag for part in str(value).split("+") for tag in meanings.get(part, "").split()]
    for tag in found:  # grows while it is read
        found += _IMPLIED.get(tag, "").split()
    return [tag for known in FACETS.values() for tag in known if tag in found]


def offered(workloads: Iterable[Workload]) -> dict[str, list[str]]:
    """For each facet, the tags that some of these workloads have."""
    used = {tag for workload in workloads for tag in of(workload)}
    return {facet: [tag for tag in known if tag in used] for facet, known in FACETS.items()}


def facet_of(tag: str) -> str:
    return next(facet for facet, known in FACETS.items() if tag in known)


def spellings() -> dict[str, list[str]]:
    """Every word that means each tag, starting with the tag itself."""
    return {tag: [tag, *others] for known in FACETS.values() for tag, others in known.items()}
