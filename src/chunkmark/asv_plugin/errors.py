"""Converting Chunkmark's errors into the kind that asv prints without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from asv import util

from chunkmark.errors import ChunkmarkError


@contextmanager
def as_asv_error() -> Iterator[None]:
    try:
        yield
    except ChunkmarkError as error:
        raise util.UserError(str(error)) from None
