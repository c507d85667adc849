"""One sitting: what is missing, measured in shuffled rounds and saved as it goes."""

import random
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Protocol

from chunkmark.errors import InputError
from chunkmark.history.journal import Journal, Key
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome, combine, excused
from chunkmark.model.workload import Workload
from chunkmark.results.timings import Cell, ResultsFolder
from chunkmark.runner import machine
from chunkmark.runner.crew import Crew
from chunkmark.runner.worker_environment import start_worker_environment
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@dataclass(frozen=True)
class Request:
    locks: Sequence[Lock]
    workloads: Sequence[Workload]
    machine: str
    network: Network
    force: bool = False
    rounds: int | None = None  # these two override what each timing benchmark asks for
    samples: int | None = None

    def rounds_of(self, workload: Workload) -> int:
        own = workload.benchmark.get("rounds")  # only timings have it
        return (self.rounds or own) if own else 1


class Observer(Protocol):
    def say(self, text: str) -> None: ...
    def building(self, lock: Lock) -> None: ...
    def planned(self, steps: int, done: int) -> None: ...
    def measuring(self, lock: Lock, workload: Workload) -> None: ...
    def measured(self, lock: Lock, workload: Workload, outcome: Outcome, steps: int) -> None: ...


class Sitting:
    """The caller holds the workspace's lock."""

    def __init__(self, workspace: Workspace, request: Request, observer: Observer) -> None:
        self._workspace = workspace
        self._request = request
        self._observer = observer
        self._snapshots = Snapshots(workspace)
        self._conditions = machine.conditions(request.network)
        self._recorded = self._read()
        self._journal = Journal(workspace.state, self._identity())
        self._due: dict[str, list[Workload]] = {}
        self.unbuilt: dict[str, BuildError] = {}  # by a stack's identity

    def _identity(self) -> object:
        request = self._request
        return [
            [lock.identity for lock in request.locks],
            [(workload.label, workload.benchmark["version"]) for workload in request.workloads],
            [request.machine, request.force, request.rounds, request.samples, asdict(self._conditions)],
            request.network.variables,
        ]

    def _read(self) -> dict[Key, Cell]:
        cells = []
        for folder in map(ResultsFolder, set(map(self._workspace.results_of, self._request.locks))):
            folder.machine(self._request.machine)  # if it is corrupt, say so before any work
            cells += folder.cells(self._request.machine)
        return {(c.identity, c.workload.label): c for c in cells if c.network == self._request.network}

    def _keys(self) -> list[Key]:
        return [(lock.identity, w.label) for w in self._request.workloads for lock in self._request.locks]

    def run(self) -> list[Cell]:
        """Measure, and return the cells of the whole request, those recorded earlier included."""
        if self._journal.resume():
            self._observer.say(f"going on with the interrupted sitting {self._journal.sitting}")
        elif missing := [key for key in self._keys() if self._request.force or not self._is_settled(key)]:
            self._refuse_mixing(missing)
            self._journal.begin(missing)
        else:
            self._observer.say("all of this is recorded already; --force measures it again")
        due = set(self._journal.due)
        for lock in self._request.locks:
            self._due[lock.identity] = [w for w in self._request.workloads if (lock.identity, w.label) in due]
        if pythons := self._build():
            self._measure(pythons)
        for lock in self._request.locks:
            self._save(lock, final=True)
        self._journal.end()
        cells = self._read()
        return [cells[key] for key in self._keys() if key in cells]

    @property
    def name(self) -> str:
        return self._journal.sitting

    def outcome(self, lock: Lock, workload: Workload) -> Outcome:
        """What this sitting measured, with all its rounds pooled."""
        return combine(self._journal.rounds[lock.identity, workload.label])

    def _is_settled(self, key: Key) -> bool:
        cell = self._recorded.get(key)  # `current` can change with no pin to show for it
        return cell is not None and cell.is_settled and cell.label != "current"

    def _refuse_mixing(self, missing: Iterable[Key]) -> None:
        replaced = set(missing)
        labels = {label for _, label in replaced}
        for key, cell in self._recorded.items():
            stays = key[1] in labels and key not in replaced
            if stays and cell.note and cell.note.conditions != self._conditions:
                raise InputError(
                    f"the machine {cell.machine!r} has {cell.workload.label} from {cell.note.cores} cores of "
                    f"{cell.note.cpu}, but this is {self._conditions.cores} of {self._conditions.cpu}: "
                    "choose another --machine, or measure all its snapshots again with --force."
                )

    def _left(self, lock: Lock, workload: Workload) -> int:
        """The rounds that this workload still needs."""
        done = self._journal.rounds[lock.identity, workload.label]
        return 0 if done and done[-1].status != "ok" else self._request.rounds_of(workload) - len(done)

    def _build(self) -> list[tuple[Lock, Path]]:
        """All installing comes before any timing."""
        pythons = []
        for lock in self._request.locks:
            if any(self._left(lock, workload) for workload in self._due[lock.identity]):
                self._observer.building(lock)
                try:
                    pythons.append((lock, self._snapshots.python(lock)))
                except BuildError as error:
                    self.unbuilt[lock.identity] = error
        return pythons

    def _measure(self, pythons: list[tuple[Lock, Path]]) -> None:
        request, fixed = self._request, self._snapshots.fixed_python()
        cells = [(lock, workload) for lock in request.locks for workload in self._due[lock.identity]]
        steps = sum(request.rounds_of(workload) for _, workload in cells)
        self._observer.planned(steps, steps - sum(self._left(*cell) for cell in cells))
        with start_worker_environment(request.network, fixed) as worker_env:
            # Module by module, so that a curve's points lie as close together in time as they can.
            for module, group in groupby(request.workloads, lambda workload: workload.module):
                for round_number in range(max(map(request.rounds_of, group))):
                    order = random.Random(f"{self._journal.sitting} {module} {round_number}")
                    with closing(Crew(self._workspace.benchmarks, worker_env, fixed)) as crew:
                        for lock, python in order.sample(pythons, len(pythons)):
                            self._turn(crew, lock, python, module, round_number)

    def _turn(self, crew: Crew, lock: Lock, python: Path, module: str, round_number: int) -> None:
        for workload in self._due[lock.identity]:
            key, left = (lock.identity, workload.label), self._left(lock, workload)
            if workload.module == module and left and len(self._journal.rounds[key]) == round_number:
                self._observer.measuring(lock, workload)
                outcome = crew.measure(python, workload, self._request.samples)
                outcome = excused(outcome, self._snapshots.requirements.absent(lock))
                self._journal.add(key, outcome)
                self._observer.measured(lock, workload, outcome, left - self._left(lock, workload))
        self._save(lock, final=False)

    def _save(self, lock: Lock, *, final: bool) -> None:
        """No settled result is replaced before the end, so a kill cannot cut an older curve in two."""
        outcomes = []
        for workload in self._due[lock.identity]:
            key = (lock.identity, workload.label)
            if (rounds := self._journal.rounds[key]) and (final or not self._is_settled(key)):
                facts = asdict(self._conditions) | {
                    "sitting": self._journal.sitting,
                    "rounds": len(rounds),
                    "rounds_planned": self._request.rounds_of(workload),
                }
                outcomes.append((workload, combine(rounds), facts))
        if outcomes:
            folder = ResultsFolder(self._workspace.results_of(lock))
            folder.save(lock, self._request.machine, self._request.network, outcomes)
