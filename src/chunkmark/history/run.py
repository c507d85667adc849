"""One run: measure what is not yet recorded, in shuffled rounds, then count, and save along the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Protocol

from chunkmark.errors import InputError
from chunkmark.history import slow_rounds
from chunkmark.history.journal import Journal, Key
from chunkmark.model.conditions import Conditions
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import Metric
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome, combine
from chunkmark.model.sample import uses_server
from chunkmark.model.workload import Workload, is_floor
from chunkmark.results import extra_locks, networks
from chunkmark.results.counts import StoredCounts
from chunkmark.results.timings import ResultsFolder, StoredResult
from chunkmark.runner import counting, dry_run, machine, rounds
from chunkmark.runner.context import NotImportedError, RunContext
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Source, Task, by_module
from chunkmark.runner.worker_environment import start_worker_environment
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.overlays import NoFitError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@dataclass(frozen=True)
class RunRequest:
    locks: Sequence[Lock]
    workloads: Sequence[Workload]
    machine: str
    network: Network
    force: bool = False
    rounds: int | None = None  # these two override what each timing benchmark asks for
    samples: int | None = None
    counts: Sequence[Metric] = ()  # to take of each timed workload, after all the timings
    extras: tuple[str, ...] = ()  # the requirements that were added to every stack
    sources: Mapping[str, Source] = field(default_factory=dict)  # by a workload's label; else the catalogue
    spare_rounds: int = 0  # how many more rounds a timing may get, to replace those on a slow machine

    def rounds_of(self, workload: Workload) -> int:
        own = workload.benchmark.get("rounds")  # only timings have it
        return (self.rounds or own) if own else 1


class Observer(Protocol):
    def say(self, text: str) -> None: ...
    def building(self, lock: Lock) -> None: ...
    def planned(self, steps: int, done: int) -> None: ...
    def measuring(self, lock: Lock, workload: Workload) -> None: ...
    def measured(self, lock: Lock, workload: Workload, outcome: Outcome, steps: int) -> None: ...
    def counted(self, lock: Lock, workload: Workload) -> None: ...


class Run:
    """The caller must hold the workspace's lock."""

    def __init__(
        self, workspace: Workspace, request: RunRequest, observer: Observer, context: RunContext | None = None
    ) -> None:
        """`context` is the one in which the request's sources were found, if it has any."""
        self._given_context = context
        self._workspace = workspace
        self._request = request
        self._observer = observer
        self._snapshots = Snapshots(workspace)
        self._conditions = machine.conditions(request.network)
        self._counter = (
            f"{instruction_counter().name} on {self._conditions.cpu}"
            if "instructions" in request.counts
            else ""
        )
        self._recorded = self._read()
        self._journal = Journal(workspace.state, self._identity())
        self._due: dict[str, list[Workload]] = {}
        self._held = ExitStack()
        self.unbuilt: dict[str, BuildError] = {}  # by a stack's identity

    def _identity(self) -> object:
        request = self._request
        return [
            [lock.identity for lock in request.locks],
            [(workload.label, workload.benchmark["version"]) for workload in request.workloads],
            [request.machine, request.force, request.rounds, request.samples, asdict(self._conditions)],
            request.network.variables,
            *([request.extras] if request.extras else []),
        ]

    def _stored(self) -> list[tuple[ResultsFolder, StoredResult]]:
        """This machine's results with the request's extras, under any network."""
        request, found = self._request, []
        for folder in map(ResultsFolder, set(map(self._workspace.results_of, request.locks))):
            folder.machine(request.machine)  # if it is corrupt, say so before any work
            found += [(folder, one) for one in folder.read(request.machine) if one.extras == request.extras]
        return found

    def _read(self) -> dict[Key, StoredResult]:
        results = networks.under([result for _, result in self._stored()], self._request.network)
        return {(result.identity, result.workload.label): result for result in results}

    def _find_local_workloads(self) -> None:
        """Call each workload once whose results under another network do not say if it uses the server.

        If it does not, those results hold under this network too, and need not be measured again.
        """
        request, stored = self._request, self._stored()
        known = networks.server_use(result for _, result in stored)
        unknown = {
            result.workload.label: (folder, result)
            for folder, result in stored
            if result.workload.label not in known
            and result.status == "ok"
            and result.details
            and result.network != request.network
            and result.network.shares_local_results_with(request.network)
        }
        if not (tasks := [task for task in self._tasks if task.workload.label in unknown]):
            return
        # Each is called in the newest of the requested stacks, if possible in one where it has worked.
        worked = {(one.identity, one.workload.label) for _, one in stored if one.status == "ok"}
        lock_of = {
            task: max(
                request.locks, key=lambda lock: ((lock.identity, task.workload.label) in worked, lock.date)
            )
            for task in tasks
        }
        self._observer.say(f"finding out which of {len(tasks)} recorded workloads depend on the network")
        for lock in self._build(lock for lock in request.locks if lock in lock_of.values()):
            for module in by_module([task for task in tasks if lock_of[task] is lock]):
                with closing(Runner(self._context)) as runner:
                    for task in module:
                        with suppress(NotImportedError):  # measuring meets it again, and records it
                            if (uses := uses_server(runner.burst(Side(lock), task).samples)) is not None:
                                folder, result = unknown[task.workload.label]
                                folder.note_server_use(result, uses)
        self._recorded = self._read()

    def _network_of(self, key: Key, outcome: Outcome) -> Network:
        """The network whose files get a result. A local workload's curve goes on where it began."""
        if uses_server(outcome.samples):
            return self._request.network
        if key in self._recorded:
            return self._recorded[key].network
        curve = Counter(result.network for (_, label), result in self._recorded.items() if label == key[1])
        return max(curve, key=curve.__getitem__, default=self._request.network)

    def _conditions_under(self, network: Network) -> Conditions:
        return replace(self._conditions, latency_ms=network.latency_ms, bandwidth_mbps=network.bandwidth_mbps)

    def _keys(self) -> list[Key]:
        return [(lock.identity, w.label) for w in self._request.workloads for lock in self._request.locks]

    def run(self) -> list[StoredResult]:
        """Measure, and return all the results that the request covers, including those recorded earlier."""
        with self._held:
            self._find_local_workloads()
            self._plan()
            built = self._build(filter(self._may_be_measured, self._request.locks))
            if self._request.network.url:
                self._say_cost(built)
            if built:
                self._measure(built)
            for lock in self._request.locks:
                self._save(lock, final=True)
            self._count()
        self._journal.end()
        results = self._read()
        return [results[key] for key in self._keys() if key in results]

    def _plan(self) -> None:
        """Decide what is due, from the recorded results and the journal of an interrupted run."""
        if self._counter:
            self._refuse_other_counters()
        if self._journal.resume():
            self._observer.say(f"going on with the interrupted run {self._journal.name}")
            for key in [key for key in self._journal.due if self._was_measured_since(key)]:
                self._journal.forget(key)
        missing = [key for key in self._keys() if self._request.force or not self._is_settled(key)]
        if missing or self._journal.due:
            self._refuse_mixing([*missing, *self._journal.due])
            self._journal.begin({key: self._describe(key) for key in missing})
        elif self._uncounted():
            self._observer.say("the timings are recorded already, so only their missing counts are taken")
        else:
            self._observer.say("all of this is recorded already; --force measures it again")
        due = set(self._journal.due)
        for lock in self._request.locks:
            self._due[lock.identity] = [w for w in self._request.workloads if (lock.identity, w.label) in due]

    @property
    def name(self) -> str:
        return self._journal.name

    def outcome(self, lock: Lock, workload: Workload) -> Outcome:
        """What this run measured, with all its rounds pooled."""
        return combine(self._kept_rounds(lock, workload))

    def _kept_rounds(self, lock: Lock, workload: Workload) -> Sequence[Outcome]:
        done = self._journal.rounds[lock.identity, workload.label]
        return slow_rounds.kept(done, self._request.rounds_of(workload))

    def _describe(self, key: Key) -> str:
        """Text that changes whenever the recorded result does. It is empty if there is none."""
        result = self._recorded.get(key)
        return f"{result.details and result.details.sitting} {result.status} {result.value}" if result else ""

    def _was_measured_since(self, key: Key) -> bool:
        """Whether another run has recorded this result since the interrupted run began."""
        result = self._recorded.get(key)
        if result is None or (result.details and result.details.sitting == self._journal.name):
            return False
        return self._describe(key) != self._journal.due[key]

    def _is_settled(self, key: Key) -> bool:
        result = self._recorded.get(key)  # the stack `current` can change while its pins stay the same
        return result is not None and result.is_settled and result.label != "current"

    def _refuse_mixing(self, missing: Iterable[Key]) -> None:
        replaced = set(missing)
        labels = {label for _, label in replaced}
        for key, result in self._recorded.items():
            stays = key[1] in labels and key not in replaced
            if (
                stays
                and result.details
                and result.details.conditions != self._conditions_under(result.network)
            ):
                raise InputError(
                    f"the machine {result.machine!r} has {result.workload.label} from {result.details.cores} "
                    f"cores of {result.details.cpu}, but this is {self._conditions.cores} of "
                    f"{self._conditions.cpu}: "
                    "choose another --machine, or measure all its snapshots again with --force."
                )

    def _refuse_other_counters(self) -> None:
        """Instructions differ by counter and processor, so a curve that mixed them would show false steps."""
        request = self._request
        labels = {workload.label for workload in request.workloads}
        recounted = {lock.identity for lock in request.locks if request.force or lock.is_current}
        for folder in map(ResultsFolder, set(map(self._workspace.results_of, request.locks))):
            for result in networks.under(folder.read(), request.network):
                if (
                    result.extras != request.extras
                    or result.workload.label not in labels
                    or result.identity in recounted
                ):
                    continue
                if result.counts and result.counts.counter not in ("", self._counter):
                    raise InputError(
                        f"the instructions of {result.workload.label} were counted by "
                        f"{result.counts.counter}, but this is {self._counter}: "
                        "count them again in all its stacks, with --force."
                    )

    def _rounds_left(self, lock: Lock, workload: Workload) -> int:
        done = self._journal.rounds[lock.identity, workload.label]
        return (
            0 if done and done[-1].status != "ok" else max(self._request.rounds_of(workload) - len(done), 0)
        )

    def _may_be_measured(self, lock: Lock) -> bool:
        due = self._due[lock.identity]
        return any(self._request.spare_rounds or self._rounds_left(lock, workload) for workload in due)

    def _wants_round(self, lock: Lock, workload: Workload, number: int) -> bool:
        key, rounds = (lock.identity, workload.label), self._journal.rounds
        if key not in self._journal.due or len(rounds[key]) != number:
            return False
        if number < (planned := self._request.rounds_of(workload)):
            return self._rounds_left(lock, workload) > 0
        # A workload can leave the caches or threads in a state that slows the reference task in every stack.
        curve = [one for other in self._request.locks for one in rounds[other.identity, workload.label]]
        return slow_rounds.needs_spare_round(rounds[key], planned, slow_rounds.usual_reference(curve))

    @cached_property
    def _tasks(self) -> list[Task]:
        catalogue = Source(self._workspace.benchmarks, is_catalogue=True)
        return [Task(self._request.sources.get(one.label, catalogue), one) for one in self._request.workloads]

    @cached_property
    def _context(self) -> RunContext:
        """The S3 server starts only if there is something to measure."""
        if self._given_context:
            return self._given_context
        network, say = self._request.network, self._observer.say
        worker_env = self._held.enter_context(
            start_worker_environment(network, self._snapshots.fixed_python())
        )
        return RunContext(self._workspace, Stacks(self._snapshots, say), network, worker_env, say)

    def _build(self, locks: Iterable[Lock]) -> list[Lock]:
        """Install these stacks beforehand, so that no installing falls between two timings."""
        built = []
        for lock in locks:
            if lock.identity not in self.unbuilt:
                self._observer.building(lock)
                try:
                    self._snapshots.python(lock)
                    self._build_overlays(lock)
                    built.append(lock)
                except BuildError as error:
                    self.unbuilt[lock.identity] = error
        return built

    def _build_overlays(self, lock: Lock) -> None:
        """Install what the workloads need on top of a stack, and record which releases those are."""
        for packages in sorted({task.needs.packages for task in self._tasks} - {()}):
            with suppress(NoFitError):  # the workload is skipped, with that as its reason
                self._snapshots.python(lock, packages)
                if pins := self._snapshots.overlay(lock, packages):
                    extra_locks.write_overlay(self._workspace.results_of(lock), lock, packages, pins)

    def _say_cost(self, built: Sequence[Lock]) -> None:
        """Say what the rounds and counts that are left will cost in the user's bucket."""
        request, uncounted = self._request, self._uncounted()
        left, counts = {}, {}
        for task in self._tasks:
            due = [lock for lock in built if task.workload in self._due[lock.identity]]
            left[task] = sum(self._rounds_left(lock, task.workload) for lock in due)
            counted = {one.side.lock.identity for one in uncounted if one.task is task}
            if request.counts and task.workload.is_timed and not is_floor(task.workload.name):
                counted |= {lock.identity for lock in due}
            counts[task] = len(counted)
        if locks := built or self._build(one.side.lock for one in uncounted[-1:]):
            newest = max(locks, key=lambda lock: lock.date)
            self._observer.say(dry_run.of_run(self._context, newest, left, counts, request.samples))

    def _measure(self, locks: Sequence[Lock]) -> None:
        request, observer = self._request, self._observer
        due = [(lock, workload) for lock in request.locks for workload in self._due[lock.identity]]
        steps = sum(request.rounds_of(workload) for _, workload in due)
        observer.planned(steps, steps - sum(self._rounds_left(*one) for one in due))
        turns = rounds.turns(
            self._context,
            locks,
            self._tasks,
            lambda task: request.rounds_of(task.workload) + request.spare_rounds,
            self.name,
        )
        with closing(turns):
            for turn in turns:
                self._take_turn(turn)

    def _uncounted(self) -> list[counting.CountRequest]:
        """The counts that the recorded timings lack. A floor has none, since no stack changes its code."""
        request, recorded, due = self._request, self._read(), []
        for lock in request.locks:
            for task in self._tasks:
                key = (lock.identity, task.workload.label)
                counts = recorded[key].counts if key in recorded else None
                if counts and task.workload.is_timed and not is_floor(task.workload.name):
                    again = (request.force or lock.is_current) and not self._journal.has_counted(key)
                    if metrics := request.counts if again else counts.lacking(request.counts):
                        due.append(counting.CountRequest(Side(lock), task, metrics))
        return due

    def _count(self) -> None:
        """Counting keeps every core busy, so it begins only when the last timing has ended."""
        due = self._uncounted()
        self._build({one.side.lock.identity: one.side.lock for one in due}.values())
        if not (due := [one for one in due if one.side.lock.identity not in self.unbuilt]):
            return
        self._journal.begin({})
        self._observer.say(f"counting {', '.join(self._request.counts)}")
        self._observer.planned(len(due), 0)
        recorded = self._read()
        with closing(counting.count(self._context, due)) as outcomes:
            for request, outcome in outcomes:
                lock, workload = request.side.lock, request.task.workload
                file = ResultsFolder(self._workspace.results_of(lock)).counts(
                    lock, recorded[lock.identity, workload.label].network, self._request.extras
                )
                is_stale = lock.is_current and not self._journal.has_counted((lock.identity, workload.label))
                earlier = StoredCounts.empty(workload) if is_stale else file.of(workload)
                file.put(earlier.with_outcome(request.metrics, outcome, self._counter))
                self._journal.add_counted((lock.identity, workload.label))
                self._observer.counted(lock, workload)

    def _take_turn(self, turn: rounds.Turn) -> None:
        lock = turn.side.lock
        for task in turn.tasks:
            workload = task.workload
            key, left = (lock.identity, workload.label), self._rounds_left(lock, workload)
            if self._wants_round(lock, workload, turn.round):
                self._observer.measuring(lock, workload)
                try:
                    outcome = turn.runner.measure(turn.side, task, self._request.samples)
                except NotImportedError as error:  # a user's code may need what an old stack lacks
                    outcome = Outcome("failed", message=str(error))
                self._journal.add(key, outcome)
                self._observer.measured(lock, workload, outcome, left - self._rounds_left(lock, workload))
        self._save(lock, final=False)

    def _save(self, lock: Lock, *, final: bool) -> None:
        """Complete results are replaced only at the end, so a kill cannot mix two runs in a curve."""
        by_network = defaultdict(list)
        for workload in self._due[lock.identity]:
            key = (lock.identity, workload.label)
            if (done := self._kept_rounds(lock, workload)) and (final or not self._is_settled(key)):
                network = self._network_of(key, outcome := combine(done))
                facts = asdict(self._conditions_under(network)) | {
                    "sitting": self._journal.name,
                    "rounds": len(done),
                    "rounds_planned": self._request.rounds_of(workload),
                }
                by_network[network].append((workload, outcome, facts))
        for network, outcomes in by_network.items():
            folder = ResultsFolder(self._workspace.results_of(lock))
            folder.save(lock, self._request.machine, network, outcomes, self._request.extras)
