"""Choosing how this machine counts instructions: by its hardware counters, or else under Callgrind."""

import platform
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from chunkmark.errors import ChunkmarkError
from chunkmark.system import processes, programs
from chunkmark_guest import callgrind, perf_events


@dataclass(frozen=True)
class InstructionCounter:
    name: Literal["hardware", "callgrind"]  # the two give different counts of the same work
    launcher: Sequence[str] = ()  # what comes before `python` in a worker's command


@cache
def instruction_counter() -> InstructionCounter:
    """The counter that works here. Raises if there is none, so call it before any work."""
    if perf_events.counts_on_every_core():
        return InstructionCounter("hardware")
    try:
        return InstructionCounter("callgrind", _callgrind())
    except (ChunkmarkError, OSError) as error:
        cause = " ".join(str(error).split()).removesuffix(".")
        raise ChunkmarkError(
            f"cannot count instructions: this machine offers no hardware counters, and {cause}. "
            "Use --metric calls instead."
        ) from None


def _callgrind() -> list[str]:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ChunkmarkError("Chunkmark runs Valgrind only on Linux on x86-64.")
    launcher = [str(programs.prefix("valgrind") / "bin" / "valgrind"), *callgrind.OPTIONS]
    with tempfile.TemporaryDirectory() as folder:
        trial = processes.run([*launcher, "/bin/sh", "-c", ":"], cwd=folder)
    if trial.returncode:
        raise ChunkmarkError(f"Valgrind ends with status {trial.returncode} here: {trial.stderr[:200]}")
    return launcher
