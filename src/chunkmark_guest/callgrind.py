"""Counting instructions from inside a process that runs under Valgrind's Callgrind, on x86-64."""

import ctypes
import mmap
import os
import re
from collections.abc import Callable
from pathlib import Path

from chunkmark_guest.meters import UnmeasurableError

OPTIONS = (
    "--command-line-only=yes",  # ignore the user's .valgrindrc and VALGRIND_OPTS
    "--tool=callgrind",
    "--quiet",
    "--vgdb=no",
    "--fair-sched=yes",  # Valgrind runs one thread at a time, and a busy one would starve the others
    "--instr-atstart=no",  # imports and setups run several times faster without the counting
    "--dump-line=no",
    "--separate-recs=1",
    "--callgrind-out-file=.callgrind.%p",
)

# A program talks to Valgrind through a sequence of instructions that does nothing on a real processor. C gets
# it from a macro in <valgrind/valgrind.h>. We have no compiler, so this is the function, already assembled.
_CLIENT_REQUEST = bytes.fromhex(
    "4889f8"  # mov rax, rdi: the address of the request and its five arguments
    "48c1c703 48c1c70d 48c1c73d 48c1c733"  # rol rdi by 3, 13, 61 and 51 bits
    "4887db"  # xchg rbx, rbx
    "c3"  # ret
)
_DUMP, _START, _STOP = (0x43540000 + number for number in (0, 4, 5))  # from <valgrind/callgrind.h>
_Request = ctypes.c_uint64 * 6


class CallgrindCounter:
    """Make it before anything changes the current directory, into which Callgrind writes its dumps."""

    def __init__(self) -> None:
        self._folder = Path.cwd()
        self._code = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        self._code.write(_CLIENT_REQUEST)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._code))
        self._send = ctypes.PYFUNCTYPE(None, _Request)(address)

    def count(self, function: Callable[[], object]) -> int:
        """A dump holds what all threads did since the last one. A request to zero would reach only ours."""
        dump = _Request(_DUMP)
        self._send(_Request(_START))
        try:
            self._send(dump)
            function()
            self._send(dump)
        finally:
            self._send(_Request(_STOP))
        dumps = sorted(
            self._folder.glob(f".callgrind.{os.getpid()}.*"), key=lambda path: int(path.suffix[1:])
        )
        total = re.search(rb"(?m)^totals: (\d+)$", dumps[-1].read_bytes()) if dumps else None
        for path in dumps:
            path.unlink()
        if not total:
            raise UnmeasurableError("Callgrind wrote no total")
        return int(total[1])
