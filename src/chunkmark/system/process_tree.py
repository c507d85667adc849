"""A process together with everything that it starts, which are paused, resumed and killed as one.

A process belongs to the tree if it is in the root's process group, if its parent belongs, or if it has
inherited the tree's marker variable. The marker finds a daemon that has left both its group and its parent.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_EXEC_SECONDS = 5
_TRACKER_SECONDS = 10


class ProcessTree:
    def __init__(self, root: int, marker: str, outsiders: frozenset[int] = frozenset()) -> None:
        """`root` leads its own process group. `outsiders` are processes that existed before it."""
        self._root = root
        self._marker = marker
        self._examined = set(outsiders) - {root}
        self._members: dict[int, psutil.Process] = {}

    def members(self) -> list[psutil.Process]:
        """The live processes of the tree. Only process ids that are new since the last call are examined."""
        present = set(psutil.pids())
        self._members = {pid: process for pid, process in self._members.items() if pid in present}
        candidates, self._examined = present - self._examined, present
        while joined := {pid for pid in candidates if self._admit(pid)}:
            candidates -= joined
        return [process for process in self._members.values() if _is_alive(process)]

    def _admit(self, pid: int) -> bool:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            is_related = os.getpgid(pid) == self._root or process.ppid() in self._members
            if is_related or self._marker in process.environ():
                self._members[pid] = process
        return pid in self._members

    def pause(self) -> None:
        """Stop every member, including one that starts while the others are being stopped."""
        stopped: set[psutil.Process] = set()
        while running := set(self.members()) - stopped:
            _signal(running, signal.SIGSTOP)
            stopped |= running

    def resume(self) -> None:
        _signal(set(self._members.values()), signal.SIGCONT)

    def kill(self) -> None:
        self.pause()  # a stopped process cannot start another, or leave an orphan that we have not seen
        members = set(self._members.values())
        _wait_while(_is_in_exec, members, _EXEC_SECONDS)
        trackers = set(filter(_is_resource_tracker, members))
        # The root is killed last, since the kernel hangs up on a group that loses it while a member is
        # stopped.
        _signal(trackers, signal.SIGCONT)
        _signal(sorted(members - trackers, key=lambda process: process.pid == self._root), signal.SIGKILL)
        _wait_while(_is_alive, trackers, _TRACKER_SECONDS)
        _signal(trackers, signal.SIGKILL)


def _wait_while(holds: Callable[[psutil.Process], bool], among: set[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(holds, among)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _is_in_exec(process: psutil.Process) -> bool:
    """A process has no command line until the kernel has loaded its program, which a pause does not stop."""
    with suppress(psutil.Error):
        return _is_alive(process) and not process.cmdline()
    return False


def _is_resource_tracker(process: psutil.Process) -> bool:
    """Python's tracker removes the semaphores and shared memory of the others once they are dead,
    and exits.
    """
    with suppress(psutil.Error):
        return any("multiprocessing.resource_tracker" in word for word in process.cmdline())
    return False


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


if __name__ == "__main__":  # the watcher in `processes.py` runs this after the host has died
    ProcessTree(int(sys.argv[2] or -1), sys.argv[1]).kill()
