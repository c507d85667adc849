"""The code that selects each option of the Settings view.

Each snippet runs as pasted. One that needs the reader's own path or URL defines a function that takes it.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import cleandoc


@dataclass(frozen=True)
class Snippet:
    packages: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()  # those that it imports
    blocks: tuple[str, ...] = ()

    def __add__(self, other: "Snippet") -> "Snippet":
        return Snippet(
            self.packages + other.packages, self.modules + other.modules, self.blocks + other.blocks
        )

    def __bool__(self) -> bool:
        return bool(self.blocks)

    @property
    def code(self) -> str:
        """It ends with an empty line, which closes a function that is pasted at Python's prompt."""
        imports = "\n".join(f"import {module}" for module in sorted(set(self.modules)))
        return "\n\n".join([imports, *map(cleandoc, self.blocks)]) + "\n\n"

    def install(self, pins: Mapping[str, str]) -> str:
        """The command that installs its packages, in releases no older than those that were measured."""
        names = dict.fromkeys(self.packages)
        return shlex.join(["pip", "install", *(f"{n}>={pins[n]}" if n in pins else n for n in names)])


DEFAULT = Snippet()  # an option that needs no code


def setting(name: str, value: int | str) -> Snippet:
    shown = f'"{value}"' if isinstance(value, str) else value
    return Snippet(("zarr",), ("zarr",), (f'zarr.config.set({{"{name}": {shown}}})',))


FUSED = setting("codec_pipeline.path", "zarr.core.codec_pipeline.FusedCodecPipeline")
# Early releases of zarrs register their pipeline only when imported.
ZARRS = setting("codec_pipeline.path", "zarrs.ZarrsCodecPipeline") + Snippet(("zarrs",), ("zarrs",))

_OBSTORE = """
    # Give zarr or xarray s3_store("s3://bucket/path") in place of the URL.
    def s3_store(url, read_only=True):
        client = obstore.store.from_url(url)
        return zarr.storage.ObjectStore(client, read_only=read_only)
"""
OBSTORE = Snippet(("zarr", "obstore"), ("obstore.store", "zarr"), (_OBSTORE,))


def s3fs_pool(connections: int) -> Snippet:
    block = f"""
        # Give zarr or xarray s3_store("s3://bucket/path") in place of the URL.
        def s3_store(url, read_only=True):
            options = {{"config_kwargs": {{"max_pool_connections": {connections}}}}}
            return zarr.storage.FsspecStore.from_url(url, options, read_only=read_only)
    """
    return Snippet(("zarr", "s3fs"), ("zarr",), (block,))


_TENSORSTORE = {
    "read": """
        def read(path):
            spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}}
            return tensorstore.open(spec).result().read().result()
    """,
    "write": """
        def write(path, values, chunks):
            spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}}
            spec["context"] = {"file_io_sync": False}  # like zarr, do not wait for the disk
            blosc = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 5}}
            spec["metadata"] = {"codecs": [blosc]}
            layout = tensorstore.ChunkLayout(chunk_shape=chunks)
            array = tensorstore.open(
                spec, create=True, shape=values.shape, dtype=values.dtype, chunk_layout=layout
            ).result()
            array.write(values).result()
    """,
}
TENSORSTORE = {
    verb: Snippet(("tensorstore",), ("tensorstore",), (block,)) for verb, block in _TENSORSTORE.items()
}

_ICECHUNK = {
    "read": """
        # The path is that of an Icechunk repository, and not of a plain Zarr store.
        def read(path):
            repository = icechunk.Repository.open(icechunk.local_filesystem_storage(path))
            store = repository.readonly_session(branch="main").store
            return zarr.open_array(store, mode="r")[...]
    """,
    "write": """
        # This makes an Icechunk repository, which only Icechunk can read.
        def write(path, values, chunks):
            repository = icechunk.Repository.create(icechunk.local_filesystem_storage(path))
            session = repository.writable_session("main")
            array = zarr.create_array(
                session.store, shape=values.shape, dtype=values.dtype, chunks=chunks,
                compressors=zarr.codecs.BloscCodec(cname="lz4"),
            )
            array[...] = values
            session.commit("Write the array")
    """,
}
ICECHUNK = {
    verb: Snippet(("zarr", "icechunk"), ("icechunk", "zarr"), (block,)) for verb, block in _ICECHUNK.items()
}
