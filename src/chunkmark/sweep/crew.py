"""The live processes of one Dask setup.

They outlast a run, since starting them costs more than most runs do. They are stopped while another setup is
timed, and replaced after a failure, or when they hold on to memory that would count as the next run's.
"""

import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import import_variables
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.place import Place

PACKAGE = "chunkmark_sweep"  # the guest's name inside a stack

_START_SECONDS = 600
_STOP_SECONDS = 90
_NO_LIMIT = 10**9  # nobody knows how long a user's array takes on a user's disk


def import_path(scratch: Path) -> dict[str, str]:
    """Makes the guest importable, and nothing else of ours."""
    if not (package := scratch / PACKAGE).exists():
        shutil.copytree(
            Path(__file__).with_name("guest"), package, ignore=shutil.ignore_patterns("__pycache__")
        )
    return {"PYTHONPATH": str(scratch)}


def _guest(python: Path, variables: Mapping[str, str], scratch: Path) -> Worker:
    imports = import_variables(python)
    imports["PYTHONPATH"] += os.pathsep + import_path(scratch)["PYTHONPATH"]
    return Worker([str(python), "-P", "-m", PACKAGE], {**variables, **imports}, scratch)


class Crew:
    def __init__(
        self,
        dask: DaskConfig,
        address: str | None,
        python: Path,
        place: Place,
        scratch: Path,
        sample: Path | None,
    ) -> None:
        self.dask, self._address, self._place, self._sample = dask, address, place, sample
        # The way to a user's cluster, such as its certificates, is in the user's Dask settings.
        own = {name: text for name, text in os.environ.items() if name == "HOME" or name.startswith("DASK_")}
        self._guest = _guest(python, {**place.variables, **(own if address else {})}, scratch)
        self._processes: list[int] = []
        self._has_joined = False

    def ready(self, rehearsals: Sequence[Mapping[str, Any]]) -> None:
        """Start the processes, if there are none. An existing cluster now tells its number of threads."""
        if self._processes:
            return
        dask, place = self.dask, self._place
        setup = {"scheduler": dask.scheduler, "threads": dask.n_threads, "workers": dask.workers}
        setup |= {"threads_per_worker": dask.threads_per_worker, "address": self._address}
        marker, sample = place.root if place.store == "local" else None, self._sample and str(self._sample)
        self._ask(_START_SECONDS, do="connect", dask=setup)
        self._has_joined = True
        answer = self._ask(_START_SECONDS, do="equip", sample=sample, marker=marker)
        self._processes = answer["processes"]
        if self._address:
            threads, each = answer["threads"], answer["threads_per_worker"]
            self.dask = DaskConfig("distributed", threads, each, f"cluster({self._address})")
        self._clear()
        self._ask(_START_SECONDS, do="rehearse", jobs=rehearsals, store=place.store, location=place.current)
        self._signal(signal.SIGSTOP)

    def run(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """Leaves its store in place."""
        self._signal(signal.SIGCONT)
        self._clear()
        answer = self._ask(
            _NO_LIMIT, do="run", job=job, store=self._place.store, location=self._place.current
        )
        if answer["grown"] and not self._address:
            self.close()
        self._signal(signal.SIGSTOP)
        return answer

    def _clear(self) -> None:
        if self._place.store == "local":
            with suppress(FileNotFoundError):
                shutil.rmtree(self._place.current)
        else:
            self._ask(_NO_LIMIT, do="remove", store=self._place.store, location=self._place.current)

    def close(self) -> None:
        """An existing cluster is left as it was found, even if our process was killed."""
        self._signal(signal.SIGCONT)
        try:
            if self._processes or (self._address and self._has_joined):
                with suppress(GuestError):
                    self._ask(_STOP_SECONDS, do="stop", address=self._address)
        finally:
            self._forget()
            self._has_joined = False

    def _ask(self, seconds: int, **request: Any) -> dict[str, Any]:
        try:
            return self._guest.ask(request, seconds)
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        self._guest.close()
        self._processes = []

    def _signal(self, number: int) -> None:
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.kill(process, number)
