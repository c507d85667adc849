"""Stores that reach S3 through s3fs with other settings than its defaults."""

import inspect
from typing import Any

from chunkmark_guest.stores import Fsspec

from . import compat
from .stores import Place


def store(place: Place, *, pool: int, skip_head: bool = False, read_only: bool = True) -> Any:
    """A connected store whose client keeps up to `pool` connections, where botocore's default is 10.

    Since 2026.3.0, s3fs asks for each object's size before it reads it, to split a large one into parts.
    `skip_head` turns that off with `max_concurrency=1`, and changes nothing in earlier releases.
    """
    import s3fs

    options: dict[str, Any] = {"config_kwargs": {"max_pool_connections": pool}}
    if skip_head and "max_concurrency" in inspect.signature(s3fs.S3FileSystem._cat_file).parameters:
        options["max_concurrency"] = 1
    connected = Fsspec(place.path, options).store(read_only=read_only)
    compat.get(connected, "nothing")  # a client sets itself up in its first request
    return connected
