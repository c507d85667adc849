"""The emulators of one run. Each is installed and started when a workload first needs it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chunkmark.model.network import Network
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import emulators, proxy
from chunkmark.storage.emulators import Emulator
from chunkmark.storage.server import LOOPBACK


class Emulators:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._held = ExitStack()
        self._starting = threading.Lock()  # workers that count are started from several threads
        self.running: dict[str, Emulator] = {}

    def close(self) -> None:
        self._held.close()

    def get(self, name: str, snapshots: Snapshots) -> Emulator:
        """`name` is the `emulator` of a kind of store: "gcs" or "azure"."""
        with self._starting:
            if name not in self.running:
                folder = self._scratch / name
                if name == "gcs":
                    start = emulators.gcs(folder, snapshots.fixed_python([emulators.GCS_PACKAGE]))
                else:
                    start = emulators.azure(folder)
                self.running[name] = self._held.enter_context(start)
        return self.running[name]


@contextmanager
def behind_proxy(emulator: Emulator, network: Network) -> Iterator[dict[str, str]]:
    """The variables of a worker that reaches the emulator through a new proxy, and counts there."""
    with proxy.connect(emulator.port, network) as front:
        yield emulator.variables(front.port) | {
            "CHUNKMARK_EMULATOR_DIRECT": f"http://{LOOPBACK}:{emulator.port}",
            "CHUNKMARK_SERVING_PIDS": f"{front.process.pid} {emulator.process.pid}",
            "CHUNKMARK_LINK_COUNTS": f"{LOOPBACK}:{front.counts_port}",
        }
