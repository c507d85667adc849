"""The three kinds of Dask setup, and how to reach each of their processes."""

import gc
import os
import random
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import dask

from . import meter, values

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 60

# An existing cluster has none of our code, so these run there as text.
_VERSIONS = """{"Python": ".".join(__import__("platform").python_version_tuple()[:2])} | {
    name: found.version
    for name in ("dask", "distributed", "zarr")
    for found in list(__import__("importlib.metadata").metadata.distributions(name=name))[:1]
}"""
_INSTALL = """
import sys, types
for name, text in sources.items():
    sys.modules[name] = module = types.ModuleType(name)
    exec(compile(text, name, "exec"), vars(module))
"""
_UNINSTALL = """
import sys
for name in sources:
    getattr(sys.modules.pop(name, None), "__dict__", {}).clear()
"""


class UnusableError(Exception):
    """What the user named cannot do the work."""


class Threads:
    def __init__(self, threads: int) -> None:
        dask.config.set(scheduler="threads", num_workers=threads)
        self.threads = self.threads_per_worker = threads

    def on_workers(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [function(*arguments)]

    def elsewhere(self, function: Callable[[], Any]) -> dict[Any, Any]:
        """Call a function in each of the cluster's other processes, and return the answers by process."""
        return {}

    @cached_property
    def members(self) -> set[str]:
        """The cluster's other processes, as they were during the warm-up."""
        return set(self.elsewhere(os.getpid))

    def freeze(self) -> None:
        """Exempt the imported modules from the garbage collections between runs, which makes those quick."""
        gc.freeze()

    def require_idle(self) -> None:
        pass


class _Distributed(Threads):
    def __init__(self, client: Any) -> None:
        self.client = client
        threads = client.nthreads().values()
        self.threads, self.threads_per_worker = sum(threads), max(threads, default=0)

    def on_workers(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(self.client.run(function, *arguments).values())

    def elsewhere(self, function: Callable[[], Any]) -> dict[Any, Any]:
        return dict(self.on_workers(meter.with_process_id, function))


class OwnCluster(_Distributed):
    """A LocalCluster that we start. Its scheduler lives in this process, as a user's would."""

    def __init__(self, workers: int, threads_per_worker: int) -> None:
        from distributed import Client, LocalCluster

        dask.config.set({"distributed.scheduler.worker-ttl": None})  # we pause it while others are timed
        # Dask would give the workers of every cluster the same hash seed. Any other process draws its own.
        dask.config.set({"distributed.nanny.pre-spawn-environ.PYTHONHASHSEED": random.randrange(1, 2**32)})
        self.cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads_per_worker,
            host=_LOOPBACK,
            local_directory=str(Path.cwd()),
            dashboard_address=None,
            # Even with no dashboard, the scheduler serves its health over HTTP.
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        )
        super().__init__(Client(self.cluster))

    def freeze(self) -> None:
        super().freeze()
        self.on_workers(gc.freeze)


class Existing(_Distributed):
    """A cluster of the user's. It is never restarted, and our code is removed from it at the end."""

    def __init__(self, address: str) -> None:
        from distributed import Client

        try:
            super().__init__(Client(address, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise UnusableError(f"no Dask scheduler answers there ({error}).") from None
        modules = (meter, values)
        self._sources = {"chunkmark_guest": "", __package__: ""}
        self._sources |= {module.__name__: Path(str(module.__file__)).read_text() for module in modules}

    def install(self) -> None:
        if not self.threads:
            raise UnusableError("it has no workers.")
        ours = eval(_VERSIONS)
        for theirs in self._everywhere(eval, _VERSIONS, {}):
            for name, version in ours.items():
                if theirs.get(name) != version:
                    has = f"{name} {theirs[name]}" if name in theirs else f"no {name}"
                    raise UnusableError(
                        f"it has {has}, and the stack has {version}: give --stack its `pip freeze`, "
                        "or install Chunkmark beside it and use --stack current."
                    )
        self._everywhere(exec, _INSTALL, {"sources": self._sources})

    def elsewhere(self, function: Callable[[], Any]) -> dict[Any, Any]:
        return dict(self._everywhere(meter.with_process_id, function))

    def require_idle(self) -> None:
        if any(self.client.processing().values()):
            raise UnusableError("the cluster is running other tasks, which would count as this run's.")

    def close(self) -> None:
        """Wait for the tasks of a killed run, which would otherwise write into a store that is removed."""
        # If our code was never installed, the cluster may have another Python, which a pickle could crash.
        if self.client.run_on_scheduler(eval, f"{__package__!r} in __import__('sys').modules", {}):
            deadline = time.monotonic() + _DRAIN_SECONDS
            while self._has_orphans() and time.monotonic() < deadline:
                time.sleep(0.1)
            self._everywhere(exec, _UNINSTALL, {"sources": list(self._sources)})
        self.client.close()

    def _has_orphans(self) -> bool:
        """Whether workers are busy with tasks that the scheduler has given up."""
        running = self.on_workers(lambda dask_worker: dask_worker.state.executing_count)
        return any(running) and not any(self.client.processing().values())

    def _everywhere(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [self.client.run_on_scheduler(function, *arguments), *self.on_workers(function, *arguments)]
