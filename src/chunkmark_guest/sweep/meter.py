"""What one process uses between `begin` and `end`: CPU time, memory, and bytes fetched from storage."""

import ctypes
import gc
import os
import platform
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_GLIBC = platform.libc_ver()[0] == "glibc"
_POLL_SECONDS = 0.005
_PROCESS = secrets.token_hex(8)

_began = {"resident": 0.0, "fetched": 0.0, "cpu": 0.0}
_pollers: list["_Poller"] = []


class _Poller(threading.Thread):
    """Stands in for the kernel's high-water mark where that cannot be reset, as on macOS."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak, self.ended = resident(), threading.Event()
        self.start()

    def run(self) -> None:
        while not self.ended.wait(_POLL_SECONDS):
            self.peak = max(self.peak, resident())


def with_process_id(function: Callable[[], Any]) -> tuple[str, Any]:
    """Pair a function's result with an id of this process, so that workers that share a process
    count once.
    """
    return _PROCESS, function()


def settle() -> int:
    """Return freed memory to the system, and report how many bytes are still resident."""
    gc.collect()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
    return resident()


def resident() -> int:
    if kilobytes := _kernel_count("status", "VmRSS"):
        return kilobytes * 1024
    import psutil

    return int(psutil.Process().memory_info().rss)


def begin() -> None:
    while _pollers:
        _pollers.pop().ended.set()
    if not _reset_peak():
        _pollers.append(_Poller())
    _began.update(resident=resident(), fetched=_kernel_count("io", "read_bytes"), cpu=time.process_time())


def end() -> dict[str, float]:
    cpu = time.process_time() - _began["cpu"]
    for poller in _pollers:
        poller.ended.set()
    peak = _pollers[0].peak if _pollers else _kernel_count("status", "VmHWM") * 1024
    return {
        "cpu": cpu,
        "baseline": _began["resident"],
        "peak": max(peak, _began["resident"], resident()),
        "fetched": _kernel_count("io", "read_bytes") - _began["fetched"],
    }


def evict(paths: list[str]) -> None:
    """Ask the system to drop files from its cache. Whether it did shows in what a read then fetches."""
    if hasattr(os, "posix_fadvise"):
        for path in paths:
            with suppress(FileNotFoundError), Path(path).open("rb") as file:  # empty chunks are not stored
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def is_evictable(path: str) -> bool:
    """Whether a file is fetched from storage again after it is dropped from the cache. On tmpfs it is not."""
    evict([path])
    before = _kernel_count("io", "read_bytes")
    Path(path).read_bytes()
    return _kernel_count("io", "read_bytes") > before


def _reset_peak() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True


def _kernel_count(file: str, name: str) -> int:
    """A counter from a file in /proc/self, or 0 where the system has none."""
    with suppress(OSError):
        if found := re.search(rf"^{name}:\s*(\d+)", Path("/proc/self", file).read_text(), re.MULTILINE):
            return int(found[1])
    return 0
