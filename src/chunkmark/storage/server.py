"""A private MinIO server on loopback, and what starting any such server takes."""

import http.client
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.system import programs
from chunkmark.system.processes import tethered

BUCKET = "chunkmark"
LOOPBACK = "127.0.0.1"

_START_SECONDS = 60
_SETTINGS = {
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    # The next three keep the server's background disk work small and steady, since it disturbs timings.
    "MINIO_SCANNER_SPEED": "slowest",
    "MINIO_API_ODIRECT": "off",
    "MINIO_API_DELETE_CLEANUP_INTERVAL": "2s",
}


@dataclass(frozen=True)
class Server:
    port: int
    access_key: str
    secret_key: str
    process: subprocess.Popen[str]


@contextmanager
def serve(folder: Path) -> Iterator[Server]:
    """A server with one empty bucket, which keeps its objects in `folder`."""
    (folder / "data" / BUCKET).mkdir(parents=True)
    port, access_key, secret_key = free_port(), secrets.token_hex(10), secrets.token_hex(20)
    env = _SETTINGS | {"MINIO_ROOT_USER": access_key, "MINIO_ROOT_PASSWORD": secret_key}
    command = [str(programs.minio()), "server", "--quiet", f"--address={LOOPBACK}:{port}", "data"]
    with started("MinIO", command, folder, env, partial(answers, port, "/minio/health/cluster")) as process:
        yield Server(port, access_key, secret_key, process)


@contextmanager
def started(
    name: str, command: Sequence[str], folder: Path, env: Mapping[str, str], is_ready: Callable[[], bool]
) -> Iterator[subprocess.Popen[str]]:
    """A server's process, once it is ready. It has `folder` as its home, and none of our variables."""
    folder.mkdir(exist_ok=True)
    log, env = folder / "log.txt", {"HOME": str(folder), **env}
    with log.open("w") as out, tethered(command, cwd=folder, env=env, stdout=out, stderr=out) as process:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                printed = " ".join(log.read_text(errors="replace").split())
                raise ChunkmarkError(f"{name} did not start in {folder}: {printed or 'it printed nothing'}")
            time.sleep(0.05)
        yield process


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def answers(port: int, path: str, status: int = http.client.OK) -> bool:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=2)
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request("GET", path)
        return connection.getresponse().status == status
    return False
