"""Starting the proxy, which puts a network's delay and bandwidth in front of a local server."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from chunkmark.model.network import Network
from chunkmark.storage.server import LOOPBACK
from chunkmark.system.processes import tethered


@dataclass(frozen=True)
class Proxy:
    port: int
    counts_port: int  # answers each line it receives with the totals so far, as JSON
    process: subprocess.Popen[str]


@contextmanager
def connect(server_port: int, network: Network) -> Iterator[Proxy]:
    """Start a proxy for a server. It has its own process, so that Chunkmark's work cannot delay it."""
    with socket.create_server((LOOPBACK, 0)) as front, socket.create_server((LOOPBACK, 0)) as counts:
        handles = (front.fileno(), counts.fileno())
        ports = (front.getsockname()[1], counts.getsockname()[1])
        arguments = (*handles, server_port, json.dumps(network.variables))
        command = [sys.executable, "-P", "-m", "chunkmark.storage.relay", *map(str, arguments)]
        with tethered(command, pass_fds=handles) as process:
            front.close()  # if the proxy dies, clients must be refused and not left waiting
            counts.close()
            yield Proxy(*ports, process)
