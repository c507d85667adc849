"""Noticing child processes, whose work the meters of this process cannot see."""

import ctypes
import resource
import sys

MAY_WORK = "child processes may do part of the work"

_WAITID = ctypes.CDLL(None).waitid  # Python has `os.waitid` on macOS only from 3.13
_ANY_CHILD = 0
_LOOK_ONLY = 0x25 if sys.platform == "darwin" else 0x1000005  # WEXITED | WNOHANG | WNOWAIT
_SIGNAL_INFO = ctypes.create_string_buffer(128)


def exist() -> bool:
    """Whether this process has a child that it has not yet waited for."""
    return bool(_WAITID(_ANY_CHILD, 0, _SIGNAL_INFO, _LOOK_ONLY) == 0)


def finished_cpu_seconds() -> float:
    """The CPU time of all the children that this process has waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Watch:
    """Tells whether any child process has been alive since the watch was made."""

    def __init__(self) -> None:
        self._existed = exist()
        self._usage = resource.getrusage(resource.RUSAGE_CHILDREN)

    def saw_children(self) -> bool:
        return self._existed or exist() or resource.getrusage(resource.RUSAGE_CHILDREN) != self._usage
