"""Counting events in user space with Linux's `perf_event_open`, for all the threads of this process."""

import ctypes
import os
import platform
import struct
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from chunkmark_guest.meters import UnmeasurableError

# An event is a type and a number, as in <linux/perf_event.h>.
Event = tuple[int, int]
INSTRUCTIONS: Event = (0, 1)

_SYSTEM_CALL = {"x86_64": 298, "aarch64": 241}
_ATTRIBUTES = struct.Struct(
    "=IIQ16xQQ16x"
)  # the type, size, config, read_format and flags of perf_event_attr
_READ_TIMES = 0b11  # with the count, read for how long the event was enabled and for how long it was counted
_INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1 << 1, 1 << 5, 1 << 6
_THIS_THREAD, _ANY_CORE, _NO_GROUP, _CLOSE_ON_EXEC = 0, -1, -1, 8
_READING = struct.Struct("=QQQ")


class PerfCounter:
    """Counts in the thread that makes it and in all threads started later, so make it before any other."""

    def __init__(self, event: Event = INSTRUCTIONS) -> None:
        """Raises OSError if the machine lacks the event, or does not let us count it."""
        if sys.platform != "linux" or platform.machine() not in _SYSTEM_CALL:
            raise OSError("perf_event_open needs Linux on x86-64 or Arm")
        kind, number = event
        flags = _INHERIT | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR
        self._file: int = ctypes.CDLL(None, use_errno=True).syscall(
            ctypes.c_long(_SYSTEM_CALL[platform.machine()]),
            _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, number, _READ_TIMES, flags),
            *map(ctypes.c_long, (_THIS_THREAD, _ANY_CORE, _NO_GROUP, _CLOSE_ON_EXEC)),
        )
        if self._file < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def close(self) -> None:
        os.close(self._file)

    def count(self, function: Callable[[], object]) -> int:
        before = os.read(self._file, _READING.size)
        function()
        after = os.read(self._file, _READING.size)
        events, enabled, counted = map(int.__sub__, _READING.unpack(after), _READING.unpack(before))
        if counted < enabled:
            raise UnmeasurableError("another program had the hardware counter for part of the call")
        return int(events)


def counts_on_every_core(event: Event = INSTRUCTIONS) -> bool:
    """Whether the event can be counted wherever a thread may run.

    Most virtual machines have no hardware counters, and some have one that stays at zero. On a processor with
    two kinds of core, the counter works on only one kind.
    """
    with suppress(OSError, UnmeasurableError), closing(PerfCounter(event)) as counter:
        cores = os.sched_getaffinity(0)
        try:
            for core in cores:
                os.sched_setaffinity(0, {core})
                if not counter.count(os.getpid):
                    return False
            return True
        finally:
            os.sched_setaffinity(0, cores)
    return False
