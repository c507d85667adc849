"""The runner, which takes the samples of a workload in a stack. A schedule decides in which order."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any, TypeVar

from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import IS_NAN, Outcome, skip_if_package_absent
from chunkmark.model.sample import Sample
from chunkmark.model.workload import is_floor
from chunkmark.runner.catalogue import IMPORT_SECONDS
from chunkmark.runner.context import RunContext
from chunkmark.runner.emulators import behind_proxy
from chunkmark.runner.pool import WorkerPool
from chunkmark.runner.tasks import Task
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import without_other_clouds
from chunkmark.stacks.overlays import NoFitError
from chunkmark.storage import own_bucket

Result = TypeVar("Result")


@dataclass(frozen=True)
class Side:
    """A stack to measure in. Sides with different slots have their workers alive at the same time."""

    lock: Lock
    variables: Mapping[str, str] = field(default_factory=dict)  # added to its workers' environment
    slot: int = 0

    @property
    def key(self) -> str:
        """The same for any two sides that run the same code in the same way."""
        return " ".join([self.lock.contents, *map("=".join, sorted(self.variables.items()))])


class NoValueError(Exception):
    """A workload was skipped, or failed."""

    def __init__(self, lock: Lock, outcome: Outcome) -> None:
        super().__init__(f"{outcome.status} in {lock.name}: {outcome.message}".removesuffix(": "))
        self.lock, self.outcome = lock, outcome


class Runner:
    """Keeps a worker alive for as long as its stack and its benchmark module stay the same.

    A worker therefore imports what plain asv's process would, and no result depends on which other modules
    were chosen. A workload gets a new worker if it says `fresh_process = True`, or if the one before it left
    processes behind, such as a Dask cluster. So it does when the credentials of a user's bucket have changed.
    """

    def __init__(
        self,
        context: RunContext,
        guest: str = "workloads",
        cancelled: Event | None = None,
        launcher: Sequence[str] = (),
        network: Network | None = None,
    ) -> None:
        """`guest` is the module of `chunkmark_guest` that the workers run, and `launcher` starts Python.

        `network` is the one in front of emulators, if it is not the context's.
        """
        self._network = network or context.network
        self._proxies = ExitStack()
        self._emulated: dict[str, dict[str, str]] = {}  # a worker's variables, by emulator
        self._launcher = launcher
        self._context = context
        self._guest = guest
        self._cancelled = cancelled
        self._pool = WorkerPool()
        self._last_task: dict[Worker, Task] = {}
        self._current_task: Task | None = None
        self._credentials: dict[int, Mapping[str, str]] = {}  # those of each slot's last request

    def close(self) -> None:
        with self._proxies:
            self._pool.close()

    def _emulator_variables(self, name: str | None) -> dict[str, str]:
        """Without these variables, as on a user's own bucket, the catalogue skips an emulator's workloads."""
        if not name or not (emulators := self._context.worker_env.emulators):
            return {}
        if name not in self._emulated:
            emulator = emulators.get(name, self._context.stacks.snapshots)
            self._emulated[name] = self._proxies.enter_context(behind_proxy(emulator, self._network))
        return self._emulated[name]

    def worker(self, side: Side, task: Task) -> Worker:
        """A floor runs in the fixed snapshot, whose worker stays alive while the stacks change."""
        context, slot, needs = self._context, side.slot, task.needs
        if task.source.is_catalogue and is_floor(task.workload.name):
            side, slot = Side(context.stacks.snapshots.fixed(), side.variables), -1

        def start() -> Worker:
            try:
                python = context.python(side.lock, needs.packages)
            except NoFitError as error:
                raise NoValueError(side.lock, Outcome("skipped", message=str(error))) from None
            variables = context.variables(task.source) | dict(side.variables)
            if needs.is_on_cloud:
                variables = without_other_clouds(variables)
            variables |= self._emulator_variables(needs.emulator)
            if needs.declared:
                variables["CHUNKMARK_FIXED_PYTHON"] = str(
                    context.stacks.snapshots.fixed_python(needs.declared)
                )
            scratch = context.worker_env.scratch
            return Worker.in_stack(python, self._guest, variables, scratch, self._cancelled, self._launcher)

        purpose = (side.key, task.source, task.workload.module, needs, context.worker_env.credentials)
        return self._pool.get(slot, start, purpose)

    def import_module(self, sides: Sequence[Side], task: Task) -> None:
        """Let the workers of several sides import a task's module at the same time, to save waiting."""
        request = {"do": "load", "root": str(task.source.root), "module": task.workload.module}

        def load(worker: Worker) -> None:
            with suppress(GuestError):  # the first sample meets the error again, and reports it
                worker.ask(request, IMPORT_SECONDS)

        with ThreadPoolExecutor() as threads, suppress(NoValueError):  # the first sample reports a skip, too
            list(threads.map(load, [self.worker(side, task) for side in sides]))

    def measure(self, side: Side, task: Task, samples: int | None = None) -> Outcome:
        """One round of a workload, as its benchmark asks for it. `samples` overrides their number."""
        self._context.worker_env.refresh_credentials()
        attributes = {"repeat": (samples, samples, 0)} if samples else {}
        request = {
            "do": "measure",
            "attributes": attributes,
            "core": None,
            "with_reference": task.workload.is_timed,
        }
        return self.outcome(side, task, request, task.workload.timeout * (samples or 1))

    def burst(
        self, side: Side, task: Task, most: int = 1, seconds: float = 0, core: int | None = None
    ) -> Outcome:
        """Up to `most` samples with no warm-up, of which none but the first starts after `seconds`.

        They start on `core`, if one is given, and are free to leave it.
        """
        attributes = {"repeat": (1, most, seconds), "warmup_time": 0, "min_run_count": 1}
        request = {"do": "measure", "attributes": attributes, "core": core}
        return self.outcome(side, task, request, task.workload.timeout + seconds)

    def outcome(self, side: Side, task: Task, request: Mapping[str, Any], timeout: float) -> Outcome:
        """The outcome of any request that is answered with samples."""
        attempts = 0

        def attempt() -> dict[str, Any]:
            nonlocal attempts
            attempts += 1
            # A refusal replaces this worker, and new credentials replace the other of its pair too.
            credentials = self._context.worker_env.credentials
            is_replaced = attempts > 1 or self._credentials.get(side.slot, credentials) != credentials
            if is_replaced and request["do"] == "measure":  # the new worker's first call would be slow
                self.ask(side, task, request, timeout)
            return self.ask(side, task, request, timeout)

        try:
            answer = self.patiently(attempt)
        except NoValueError as error:
            return error.outcome
        if not answer["samples"]:
            return Outcome("skipped", message=IS_NAN if answer.get("is_nan") else "")
        return Outcome("ok", [Sample(**sample) for sample in answer["samples"]], answer.get("number"))

    def patiently(self, attempt: Callable[[], Result]) -> Result:
        """Repeat some calls of `ask` from the first, if a user's bucket refuses one."""
        return own_bucket.patiently(attempt, self._context.worker_env.bucket)

    def ask(self, side: Side, task: Task, request: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        """Put a request about a workload to its worker, while all other workers are paused."""
        context = self._context
        if not context.has_workload(side.lock, task):
            raise NoValueError(side.lock, Outcome("skipped"))
        if task is not self._current_task:  # not between the turns of a pair, whose workers are warm
            context.worker_env.refresh_credentials()
            self._current_task = task
        self._credentials[side.slot] = context.worker_env.credentials
        worker = self._pool.give_turn(self.worker(side, task))
        if self._last_task.get(worker, task) is not task and worker.has_children:
            worker.close()
        self._last_task[worker] = task
        workload = {
            "root": str(task.source.root),
            "name": task.workload.name,
            "choice": task.workload.choice,
            "caches": str(context.worker_env.scratch / "caches" / side.lock.contents),
        }
        try:
            return worker.ask({**request, "workload": workload}, timeout)
        except GuestError as error:
            outcome = context.worker_env.failure(error, task.source.root)
            if task.source.is_catalogue:
                outcome = skip_if_package_absent(
                    outcome, context.stacks.snapshots.requirements.absent(side.lock)
                )
            raise NoValueError(side.lock, outcome) from None
