"""What `compare`, `blame` and `profile` measure with: the stacks, the S3 server, and the chosen workloads."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.workload import Workload, is_floor, workloads_of
from chunkmark.runner import catalogue, dataset
from chunkmark.runner.dataset import Dataset
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import WorkerEnvironment, start_worker_environment
from chunkmark.stacks.names import Stacks
from chunkmark.system import cache
from chunkmark.workspace import Workspace


@dataclass(frozen=True)
class Selection:
    """WORKLOADS, as given on the command line."""

    patterns: Sequence[re.Pattern[str]] = ()
    size: str = "small"
    files: Sequence[Path] = ()
    dataset: Dataset | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """The catalogue, a user's file or a user's dataset."""

    root: Path
    variables: Mapping[str, str]
    arguments: Sequence[str]  # those that select it
    note: str = ""
    offered: dict[str, list[Workload]] = field(default_factory=dict)  # by a stack's contents

    @property
    def is_catalogue(self) -> bool:
        return self.root.is_dir()


@dataclass(frozen=True, eq=False)
class Task:
    source: Source
    workload: Workload

    @property
    def arguments(self) -> list[str]:
        """Those that select it alone."""
        return [*self.source.arguments, "--bench", self.workload.pattern]


def notes(tasks: Iterable[Task]) -> list[str]:
    """What a report on these tasks has to say of their sources."""
    return list(dict.fromkeys(task.source.note for task in tasks if task.source.note))


@dataclass(frozen=True)
class RunContext:
    workspace: Workspace
    stacks: Stacks
    network: Network
    worker_env: WorkerEnvironment
    progress: Callable[[str], None]

    def python(self, lock: Lock) -> Path:
        return self.stacks.snapshots.python(lock)

    def offers(self, lock: Lock, task: Task) -> bool:
        """The catalogue is the same in every stack, but a user's file need not be."""
        if task.source.is_catalogue or task.source.root == dataset.FILE:
            return True
        return any(workload.label == task.workload.label for workload in self._offered(task.source, lock))

    def _offered(self, source: Source, lock: Lock) -> list[Workload]:
        if lock.contents not in source.offered:
            with closing(Worker(self.python(lock), source.variables, self.worker_env.scratch)) as worker:
                try:
                    answer = worker.ask(
                        {"do": "discover", "root": str(source.root)}, catalogue.DISCOVERY_SECONDS
                    )
                except GuestError as error:
                    raise InputError(f"{source.root.name} does not import in {lock.name}: {error}") from None
            source.offered[lock.contents] = workloads_of(answer["benchmarks"])
        return source.offered[lock.contents]

    def tasks(self, selection: Selection, locks: Sequence[Lock]) -> list[Task]:
        """A pattern narrows down the user's own workloads if it matches any, else adds the catalogue's."""
        own = self._own_tasks(selection, locks)
        narrowing = [p for p in selection.patterns if any(p.search(task.workload.label) for task in own)]
        adding = [pattern for pattern in selection.patterns if pattern not in narrowing]
        tasks = [
            task for task in own if not narrowing or any(p.search(task.workload.label) for p in narrowing)
        ]
        if adding or not own:
            tasks += self._catalogue_tasks(adding, selection.size)
        return tasks

    def _own_tasks(self, selection: Selection, locks: Sequence[Lock]) -> list[Task]:
        sources = [
            (Source(file.resolve(), self.worker_env.for_guest(), ["--file", str(file)]), locks)
            for file in selection.files
        ]
        if selection.dataset:
            self.progress("looking at the dataset")
            fixed = self.stacks.snapshots.fixed()
            variables, note = selection.dataset.plan(self.worker_env, self.python(fixed))
            sources.append((Source(dataset.FILE, variables, selection.dataset.arguments, note), [fixed]))
        tasks = []
        for source, where in sources:
            found = {workload.label: workload for lock in where for workload in self._offered(source, lock)}
            if not found:
                raise InputError(f"{source.root.name} has no benchmark: name one time_, track_ or peakmem_.")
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
        source = Source(folder, self.worker_env.for_guest(), [] if size == "small" else ["--size", size])
        return [Task(source, workload) for workload in chosen]


@contextmanager
def run_context(
    workspace: Workspace, stacks: Stacks, network: Network, progress: Callable[[str], None]
) -> Iterator[RunContext]:
    with ExitStack() as held:
        held.enter_context(cache.in_use())
        if workspace.root.exists():
            held.enter_context(workspace.measuring(progress))
        worker_env = held.enter_context(start_worker_environment(network, stacks.snapshots.fixed_python()))
        yield RunContext(workspace, stacks, network, worker_env, progress)
