"""Child processes that end with us, however we end."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def tethered(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Run a command until the block ends or this process dies, even by `kill -9`. Its children go too.

    A shell leads the command's process group and reads from a pipe that only we hold. The kernel closes
    the pipe when we die, and the shell then kills the group. This works on Linux and macOS alike.
    """
    watch = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watcher:
        child = subprocess.Popen(command, process_group=watcher.pid, text=True, errors="replace", **options)
        try:
            yield child
        finally:
            os.killpg(watcher.pid, signal.SIGKILL)
            with suppress(BrokenPipeError), child:  # closes its pipes and waits for it
                pass


def run(command: Sequence[str | Path], feed: str = "", **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a tethered command to its end, and capture what it prints."""
    pipe = subprocess.PIPE
    with tethered(command, stdin=pipe, stdout=pipe, stderr=pipe, **options) as child:
        printed = child.communicate(feed)
        return subprocess.CompletedProcess(command, child.returncode, *printed)
