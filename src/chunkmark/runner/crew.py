"""The workers that serve one stack's turn, and how a workload is handed to them."""

from contextlib import ExitStack
from pathlib import Path

from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload, is_floor
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import WorkerEnvironment


class Crew:
    """Keeps one worker alive for as long as the stack and the module stay the same.

    A worker thus imports what plain asv's process would, and no result depends on which other modules were
    chosen. A benchmark that changes its process says `fresh_process = True` and gets one of its own.
    """

    def __init__(self, benchmarks: Path, worker_env: WorkerEnvironment, fixed_python: Path) -> None:
        self._benchmarks = benchmarks
        self._worker_env = worker_env
        self._fixed_python = fixed_python
        self._live: dict[bool, tuple[tuple[Path, str], Worker]] = {}  # by whether it runs floors

    def close(self) -> None:
        while self._live:
            self._live.popitem()[1][1].close()

    def measure(self, python: Path, workload: Workload, samples: int | None = None) -> Outcome:
        """One round of a workload. `samples` overrides the benchmark's own `repeat`."""
        request = {
            "do": "measure",
            "root": str(self._benchmarks),
            "name": f"{workload.name}-{workload.index}" if workload.choice else workload.name,
            "attributes": {"repeat": (samples, samples, 0)} if samples else {},
        }
        timeout = workload.timeout * (samples or 1)
        worker = self._live_worker(python, workload)
        try:
            with ExitStack() as waiting:
                for _, other in self._live.values():
                    if other is not worker:
                        waiting.enter_context(other.paused())
                answer = worker.ask(request, timeout)
        except GuestError as error:
            return self._worker_env.failure(error, self._benchmarks)
        if not answer["samples"]:
            return Outcome("skipped")
        return Outcome("ok", answer["samples"], answer.get("number"))

    def _live_worker(self, python: Path, workload: Workload) -> Worker:
        floor = is_floor(workload.name)
        wanted = (self._fixed_python if floor else python, workload.module)
        if floor in self._live and self._live[floor][0] != wanted:
            self._live.pop(floor)[1].close()
        if floor not in self._live:
            self._live[floor] = (
                wanted,
                Worker(wanted[0], self._worker_env.for_guest(), self._worker_env.scratch),
            )
        return self._live[floor][1]
