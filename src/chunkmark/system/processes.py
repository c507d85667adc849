"""Starting child processes that cannot outlive this one."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from chunkmark.system.process_tree import ProcessTree

# The watcher reads the root's process id from a pipe that only we hold, and then waits for the pipe to close.
# The kernel closes it when we die, even by `kill -9`. This works on Linux and macOS alike.
_WATCHER = 'read root; read _; "$0" -P -m chunkmark.system.process_tree "$1" "$root"; kill -s KILL -- -$root'


@contextmanager
def tethered_tree(
    command: Sequence[str | Path], **options: Any
) -> Iterator[tuple[subprocess.Popen[str], ProcessTree]]:
    """Run a command. It is killed, with all that it has started, when the block ends or this process dies."""
    marker = f"CHUNKMARK_TREE_{secrets.token_hex(8)}"
    options.setdefault("stdin", subprocess.DEVNULL)
    options["env"] = {**(os.environ if options.get("env") is None else options["env"]), marker: "1"}
    watch = ["/bin/sh", "-c", _WATCHER, sys.executable, marker]
    silent = subprocess.DEVNULL
    with subprocess.Popen(watch, 0, stdin=subprocess.PIPE, stderr=silent, process_group=0) as watcher:
        assert watcher.stdin
        outsiders = frozenset(psutil.pids())
        child = subprocess.Popen(command, process_group=0, text=True, errors="replace", **options)
        tree = ProcessTree(child.pid, marker, outsiders)
        try:
            watcher.stdin.write(b"%d\n" % child.pid)
            yield child, tree
        finally:
            tree.kill()
            watcher.kill()
            with suppress(BrokenPipeError), child:  # closes its pipes and waits for it
                pass


@contextmanager
def tethered(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Like `tethered_tree`, for a caller that needs only the command's own process."""
    with tethered_tree(command, **options) as (child, _):
        yield child


def run(command: Sequence[str | Path], feed: str = "", **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a tethered command to its end, and capture what it prints."""
    pipe = subprocess.PIPE
    with tethered(command, stdin=pipe, stdout=pipe, stderr=pipe, **options) as child:
        printed = child.communicate(feed)
        return subprocess.CompletedProcess(command, child.returncode, *printed)
