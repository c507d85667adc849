"""What a command measures with: its stacks, the S3 server, and the workloads that it was given."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.workload import Workload, is_floor, workloads_of
from chunkmark.runner import catalogue, dataset, own_code, pytest_tools
from chunkmark.runner.tasks import Selection, Source, Task
from chunkmark.runner.worker import GuestError
from chunkmark.runner.worker_environment import (
    WorkerEnvironment,
    start_worker_environment,
)
from chunkmark.stacks.names import Stacks
from chunkmark.system import cache
from chunkmark.workspace import Workspace


class NotImportedError(InputError):
    """A user's code does not import in one stack."""


@dataclass(frozen=True)
class RunContext:
    workspace: Workspace
    stacks: Stacks
    network: Network
    worker_env: WorkerEnvironment
    progress: Callable[[str], None]

    def python(self, lock: Lock, packages: Sequence[str] = ()) -> Path:
        """The interpreter of a stack with these packages on top, all installed first if need be."""
        return self.stacks.snapshots.python(lock, packages)

    def variables(self, source: Source) -> dict[str, str]:
        """The environment variables of a worker for this source."""
        settings = {"CHUNKMARK_SOURCE": json.dumps(source.settings)} if source.settings else {}
        return dict(source.variables or self.worker_env.for_guest()) | settings

    def has_workload(self, lock: Lock, task: Task) -> bool:
        """The catalogue is the same in every stack, but a user's file may define workloads conditionally."""
        if task.source.is_catalogue or task.source.root == dataset.FILE:
            return True
        return any(workload.label == task.workload.label for workload in self._workloads(task.source, lock))

    def _workloads(self, source: Source, lock: Lock) -> list[Workload]:
        if lock.contents not in source.workloads:
            if source.kind == "pytest":
                pytest_tools.install(self.python(lock), lock.python)
            try:
                benchmarks = catalogue.list_benchmarks(source.root, self.python(lock), self.variables(source))
            except GuestError as error:
                self.worker_env.check(str(error))  # a user's code may read a bucket as it is imported
                cause = f"{error}{_next_step(source, str(error))}"
                raise NotImportedError(
                    f"{source.root.name} does not import in {lock.name}: {cause}"
                ) from None
            source.workloads[lock.contents] = workloads_of(benchmarks)
        return source.workloads[lock.contents]

    def tasks(self, selection: Selection, locks: Sequence[Lock]) -> list[Task]:
        """The workloads that a selection stands for.

        A `--bench` pattern that matches any of the user's own workloads narrows those down. Any other
        pattern adds the catalogue's workloads that it matches.
        """
        own = self._own_tasks(selection, locks)
        narrowing = [p for p in selection.patterns if any(p.search(task.workload.label) for task in own)]
        adding = [pattern for pattern in selection.patterns if pattern not in narrowing]
        tasks = [
            task for task in own if not narrowing or any(p.search(task.workload.label) for p in narrowing)
        ]
        if adding or not own:
            tasks += self._catalogue_tasks(adding, selection.size)
        if len(locks) == 2:
            self.stacks.note_overlays(
                locks[0], locks[1], sorted({task.needs.packages for task in tasks} - {()})
            )
        return tasks

    def _own_tasks(self, selection: Selection, locks: Sequence[Lock]) -> list[Task]:
        own = [*map(Source.of_file, selection.files), *map(Source.of_script, selection.scripts)]
        sources = [(source, locks) for source in own]
        if selection.dataset:
            self.progress("looking at the dataset")
            fixed = self.stacks.snapshots.fixed()
            client = selection.dataset.packages
            variables, note = selection.dataset.plan(self.worker_env, self.python(fixed, client))
            source = Source(
                dataset.FILE, selection.dataset.arguments, variables=variables, note=note, packages=client
            )
            sources.append((source, [fixed]))
        tasks = []
        for source, stacks in sources:
            found = {one.label: one for lock in stacks for one in self._workloads(source, lock)}
            if not found:
                raise InputError(
                    f"{source.root.name} has no benchmark: name one time_, track_ or peakmem_, or let a test "
                    "take pytest's fixture `benchmark`. To measure a plain script, give it with --script."
                )
            tasks += [Task(source, workload) for workload in found.values()]
        return tasks

    def _catalogue_tasks(self, patterns: Sequence[re.Pattern[str]], size: str) -> list[Task]:
        folder = self.workspace.benchmarks
        offered = workloads_of(catalogue.discover(folder, self.stacks.snapshots.fixed_python()))
        chosen = [w for w in catalogue.select(offered, patterns, size) if not is_floor(w.name)]
        if not chosen:
            raise InputError(
                "--bench matches only floors, which run in the same snapshot whatever the stack."
            )
        source = Source(folder, [] if size == "small" else ["--size", size], is_catalogue=True)
        return [Task(source, workload) for workload in chosen]


def _next_step(source: Source, error: str) -> str:
    if error.startswith("ModuleNotFoundError"):
        return ". To add a package to the stacks, use --with PACKAGE."
    if source.kind == "asv" and source.root.is_file() and not own_code.defines_asv_benchmarks(source.root):
        return ". To measure a plain script, give it with --script."
    return ""


@contextmanager
def run_context(
    workspace: Workspace, stacks: Stacks, network: Network, progress: Callable[[str], None]
) -> Iterator[RunContext]:
    """Wait for any other run in the workspace to end, and start the S3 server."""
    with ExitStack() as held:
        held.enter_context(cache.in_use())
        if workspace.root.exists():
            held.enter_context(workspace.measuring(progress))
        worker_env = held.enter_context(start_worker_environment(network, stacks.snapshots.fixed_python()))
        yield RunContext(workspace, stacks, network, worker_env, progress)
