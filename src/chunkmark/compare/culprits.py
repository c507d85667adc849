"""From one confirmed step between two stacks to the two nearest stacks that still show it.

Packages of the later stack are swapped into the earlier one until it shows the step; then each needed
package's releases, or commits, are bisected. Every stack tried has a name that `compare` takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from chunkmark.compare.comparison import Result, Rules, compare
from chunkmark.errors import InputError
from chunkmark.model.lock import Commit, Lock
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks import index
from chunkmark.stacks.environment import BuildError
from chunkmark.stats import search, verdict
from chunkmark.stats.verdict import Estimate


class UnresolvedError(Exception):
    """The text is the reason."""


class _BrokenError(UnresolvedError):
    """The workload does not run in a stack that was tried."""


@dataclass(frozen=True)
class Narrowed:
    before: Lock
    after: Lock
    packages: Sequence[str]  # the culprits, without what one of them only needs installed


class CulpritSearch:
    def __init__(
        self, context: RunContext, task: Task, rules: Rules, ends: tuple[Lock, Lock], step: Estimate
    ) -> None:
        self._context = context
        self._task = task
        self._rules = rules
        self._before, self._after = ends
        self._step = step
        self._answers: dict[str, bool | UnresolvedError] = {ends[0].contents: False, ends[1].contents: True}
        self._leader = context.stacks.snapshots.requirements.leader

    def narrow(self, likeliest: Sequence[str] = ()) -> Narrowed:
        order = list(dict.fromkeys([*likeliest, *self._context.stacks.snapshots.requirements.since]))
        candidates = [name for name in self._before.differences(self._after) if name in self._after.pins]
        candidates.sort(key=lambda name: order.index(name) if name in order else len(order))
        try:
            needed, held = self._separate(candidates)
            return self._bisect(needed, held)
        except (InputError, BuildError) as error:
            raise UnresolvedError(str(error)) from None

    def is_enough(self, names: Sequence[str]) -> bool:
        """Whether these packages show the step with no others but those that have to move with them."""
        try:
            return self._shows(self._with(names))
        except (InputError, BuildError) as error:
            raise UnresolvedError(str(error)) from None

    def _separate(self, candidates: Sequence[str]) -> tuple[list[str], list[str]]:
        """The packages that the step needs, and those that have to be moved first to make room for them."""
        needed = search.needed(candidates, lambda names: bool(self._try(names)))
        if not needed:
            self._shows(self._with(candidates))  # if this is broken, that is the reason
            raise UnresolvedError(f"{self._before.name} does not show it even with all the later packages.")
        # Without one of these the others do not run, which says nothing of its part in the step.
        enablers = [name for name in needed if self._try([n for n in needed if n != name]) is None]
        if enablers == needed:
            enablers = []
        dragged = [name for name in self._closed(needed) if name not in needed]
        needed = [name for name in needed if name not in enablers]
        held = enablers + [name for name in dragged if not set(self._closed([name])) & set(needed)]
        return self._separate(held) if held and self._try(held) else (needed, held)

    def _try(self, names: Sequence[str]) -> bool | None:
        """Whether these packages bring the step; None if that stack does not install or run."""
        try:
            return bool(names) and self._shows(self._with(self._closed(names)))
        except (_BrokenError, InputError, BuildError):
            return None

    def _closed(self, names: Sequence[str]) -> list[str]:
        """These packages, and all that have to move with them."""
        try:
            lock = self._with(names)
        except InputError:
            if self._leader in names or self._leader not in self._after.pins:
                raise
            return self._closed([*names, self._leader])
        shared = (name for name in self._before.differences(lock) if name in self._before.pins)
        dragged = [name for name in shared if name in self._after.pins and name not in names]
        return self._closed([*names, *dragged]) if dragged else list(names)

    def _later_pins(self, names: Sequence[str]) -> dict[str, str]:
        return {name: pin for name in sorted(names) if (pin := self._after.pin(name))}

    def _with(self, names: Sequence[str]) -> Lock:
        return self._context.stacks.changed(self._before, self._later_pins(names))

    def _shows(self, lock: Lock) -> bool:
        if lock.contents not in self._answers:
            self._context.progress(f"  trying {lock.name}")
            (result,) = compare(
                *(self._context, [Side(self._before), Side(lock)], [self._task], self._rules),
                is_settled=lambda found: verdict.shows(found, self._step) is not None,
            )
            self._answers[lock.contents] = self._answer(lock, result)
        if isinstance(answer := self._answers[lock.contents], UnresolvedError):
            raise answer
        return answer

    def _answer(self, lock: Lock, result: Result) -> bool | UnresolvedError:
        if not result.estimate:
            return _BrokenError(f"the workload {result.message}")
        if (answer := verdict.shows(result.estimate, self._step)) is None:
            return UnresolvedError(f"{lock.name} did not settle in {result.estimate.pairs} pairs.")
        return answer

    def _bisect(self, needed: Sequence[str], held: Sequence[str]) -> Narrowed:
        having = self._later_pins([*needed, *held])
        without = self._later_pins(held)
        for name in needed:
            if first := self._before.pin(name):
                pins = [first, *self._between(name), having[name]]
                without[name], having[name] = self._first_with(name, pins, having)
        before, after = (self._context.stacks.changed(self._before, pins) for pins in (without, having))
        moved = [
            n for n in before.differences(after) if n in needed or (n in before.pins and n in after.pins)
        ]
        return Narrowed(before, after, sorted(moved, key=lambda name: name not in needed))

    def _first_with(self, name: str, pins: Sequence[str], others: dict[str, str]) -> tuple[str, str]:
        reasons: dict[int, str] = {}

        def shows(place: int) -> bool | None:
            try:
                return self._shows(self._context.stacks.changed(self._before, others | {name: pins[place]}))
            except (UnresolvedError, InputError, BuildError) as error:
                reasons[place] = str(error)
                self._context.progress(f"  stepping over {pins[place]}: {error}")
                return None

        without, having = search.bisect(len(pins), shows)
        if having - without > 1:
            raise UnresolvedError(
                f"it came after {pins[without]} and no later than {pins[having]}, but none of the "
                f"{having - without - 1} between could be judged: {reasons[without + 1]}"
            )
        return pins[without], pins[having]

    def _between(self, name: str) -> list[str]:
        start, end = self._before.commit, self._after.commit
        if start and end and start.package == name and start.repository == end.repository:
            return self._commits(start.hash, end)
        old, new = self._before.pins[name], self._after.pins[name]
        pins = [f"{name}=={version}" for version in index.between(name, old, new)]
        if end and end.package == name and Version(old) <= Version(new):
            # The way from a release to a commit leads over the releases, and then over the unreleased work.
            tag = self._context.stacks.repository(end.repository).last_release(end.hash)
            pins += self._commits(tag, end) if tag else []
        return pins

    def _commits(self, start: str, end: Commit) -> list[str]:
        commits = self._context.stacks.repository(end.repository).between(start, end.hash)
        return [f"git:{end.repository}@{commit[:12]}" for commit in commits]
