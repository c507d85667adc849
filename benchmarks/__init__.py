"""Guest code: it runs unchanged in every snapshot and imports nothing of the host's."""

from .support import allocator

allocator.steady()
