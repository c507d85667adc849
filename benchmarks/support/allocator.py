"""Keeping the cost of fresh memory the same in every sample.

By default glibc moves its thresholds with a process's history, and returns freed memory to the kernel or
not according to what happens to lie at the top of the heap. The same 17 MB read then takes 14 ms in one
process and 26 ms in another, which would show as steps between snapshots. So blocks of up to 32 MB, the
most that glibc's own threshold ever reaches, are always reused; larger ones are fresh from the kernel.

glibc also gives each thread a heap of its own. zarr 3 hands a read to any idle thread of a pool, so the first
dozen or so reads in a process would keep meeting fresh heaps, and whichever workload came first would take up
to twice as long as the same work later. So all threads share one heap. It is grown beforehand, or the first
workload that needs large temporary arrays would pay for that.
"""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_HEAP_MB = 192


def steady() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_ARENA_MAX, 1)
        _touch([16] * (_HEAP_MB // 16))


def make_room(megabytes: int) -> None:
    """Before a sample that takes blocks of over 32 MB, touch and free as much memory as it will need.

    A virtual machine hands idle memory back to its host within seconds. Getting it back can take several
    times as long as filling it, and whether a sample pays for that would depend on what ran before it.
    """
    _touch([megabytes])


def _touch(megabytes: list[int]) -> None:
    """Allocate blocks of these sizes together, touch each of their pages, and free them."""
    import numpy as np

    for block in [np.empty(size << 20, "uint8") for size in megabytes]:
        block[::4096] = 1
