"""Counting the requests and bytes of one call at the proxy, and noticing when some did not pass
through it.
"""

import os
import socket
import sys
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from chunkmark_guest import proxy

METRICS = ("requests", "traffic")
BYPASSED = "it talks to a server that is not behind Chunkmark's proxy"

_DIRECT = ("CHUNKMARK_S3_DIRECT", "CHUNKMARK_EMULATOR_DIRECT")
_PROXIED = ("AWS_ENDPOINT_URL", "CHUNKMARK_GCS_ENDPOINT", "CHUNKMARK_AZURE_ENDPOINT")

_connected_ports: set[int] = set()


@cache
def _watch_connections() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and isinstance(arguments[1], tuple):
            _connected_ports.add(arguments[1][1])

    sys.addaudithook(note)


def _open_ports() -> set[int]:
    """The remote ports of all open connections, including those that native code has made."""
    ports = set()
    for number in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError):
            handle = socket.socket(fileno=number)
            try:
                if handle.family in (socket.AF_INET, socket.AF_INET6):
                    ports.add(handle.getpeername()[1])
            finally:
                handle.detach()
    return ports


def _port_in(variable: str) -> int | None:
    return urlsplit(os.environ.get(variable, "")).port if proxy.is_present() else None


class NetworkMeter:
    """Counts from the moment that it is made."""

    def __init__(self) -> None:
        _watch_connections()
        self._before = proxy.totals()
        _connected_ports.clear()

    def was_bypassed(self) -> bool:
        """Whether a connection to another server has been made since, or is open.

        A setup reaches our servers directly, so a connection to one that was already open does not count.
        """
        ports = _connected_ports | (_open_ports() - set(map(_port_in, _DIRECT)))
        return bool(ports - set(map(_port_in, _PROXIED)))

    def read(self) -> dict[str, int]:
        return {name: total - self._before[name] for name, total in proxy.totals().items()}
