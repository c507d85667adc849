"""Narrowing a step between two stacks down to the two closest stacks that still show it.

Packages of the later stack are swapped into the earlier one until it shows the step. Then the releases, or
commits, of each package that was needed are bisected. Every stack tried has a name that `compare` takes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chunkmark.compare.candidates import Candidates
from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks.environment import BuildError
from chunkmark.stats import search


class UnresolvedError(Exception):
    """The search cannot name a culprit. The message gives the reason."""


class BrokenError(UnresolvedError):
    """The workload does not run in a stack that was tried."""


@dataclass(frozen=True)
class Narrowed:
    before: Lock
    after: Lock
    packages: Sequence[str]  # the culprits


class CulpritSearch:
    def __init__(
        self,
        candidates: Candidates,
        ends: tuple[Lock, Lock],
        has_step: Callable[[Lock], bool],
        progress: Callable[[str], None],
    ) -> None:
        """`has_step` measures a stack. It raises UnresolvedError if it cannot tell."""
        self._candidates = candidates
        self._before, self._after = ends
        self._measure = has_step
        self._progress = progress
        self._answers: dict[str, bool | UnresolvedError] = {ends[0].contents: False, ends[1].contents: True}

    def narrow(self, likeliest: Sequence[str] = ()) -> Narrowed:
        order = list(dict.fromkeys([*likeliest, *self._candidates.tracked]))
        suspects = [name for name in self._before.differences(self._after) if name in self._after.pins]
        suspects.sort(key=lambda name: order.index(name) if name in order else len(order))
        try:
            needed, prerequisites = self._find_packages(suspects)
            return self._bisect(needed, prerequisites)
        except (InputError, BuildError) as error:
            raise UnresolvedError(str(error)) from None

    def is_enough(self, names: Sequence[str]) -> bool:
        """Whether upgrading these packages, and only what has to move with them, brings the step."""
        try:
            return self._has_step(self._upgraded(names))
        except (InputError, BuildError) as error:
            raise UnresolvedError(str(error)) from None

    def _find_packages(self, suspects: Sequence[str]) -> tuple[list[str], list[str]]:
        """The packages that bring the step, and the prerequisites without which those do not
        install or run.
        """
        needed = search.needed(suspects, lambda names: bool(self._brings_step(names)))
        if not needed:
            self._has_step(self._upgraded(suspects))  # if this stack is broken, that is the better reason
            raise UnresolvedError(f"{self._before.name} does not show it even with all the later packages.")
        # If the others break without a package, it was needed to run them, which says nothing about the step.
        enablers = [name for name in needed if self._brings_step([n for n in needed if n != name]) is None]
        if enablers == needed:
            enablers = []
        dragged = [name for name in self._with_coupled(needed) if name not in needed]
        needed = [name for name in needed if name not in enablers]
        prerequisites = enablers + [
            name for name in dragged if not set(self._with_coupled([name])) & set(needed)
        ]
        if prerequisites and self._brings_step(prerequisites):
            return self._find_packages(prerequisites)
        return needed, prerequisites

    def _brings_step(self, names: Sequence[str]) -> bool | None:
        """Whether upgrading these packages brings the step. None if that stack does not install or run."""
        try:
            return bool(names) and self._has_step(self._upgraded(self._with_coupled(names)))
        except (BrokenError, InputError, BuildError):
            return None

    def _with_coupled(self, names: Sequence[str]) -> list[str]:
        """These packages, and all that the resolver moves when they are upgraded."""
        try:
            lock = self._upgraded(names)
        except InputError:
            leader = self._candidates.tracked[0]
            if leader in names or leader not in self._after.pins:
                raise
            return self._with_coupled([*names, leader])
        moved = (name for name in self._before.differences(lock) if name in self._before.pins)
        dragged = [name for name in moved if name in self._after.pins and name not in names]
        return self._with_coupled([*names, *dragged]) if dragged else list(names)

    def _later_pins(self, names: Sequence[str]) -> dict[str, str]:
        return {name: pin for name in sorted(names) if (pin := self._after.pin(name))}

    def _upgraded(self, names: Sequence[str]) -> Lock:
        """The earlier stack, with these packages as the later stack has them."""
        return self._candidates.changed(self._before, self._later_pins(names))

    def _has_step(self, lock: Lock) -> bool:
        if lock.contents not in self._answers:
            try:
                self._answers[lock.contents] = self._measure(lock)
            except UnresolvedError as error:
                self._answers[lock.contents] = error
        if isinstance(answer := self._answers[lock.contents], UnresolvedError):
            raise answer
        return answer

    def _bisect(self, needed: Sequence[str], prerequisites: Sequence[str]) -> Narrowed:
        with_step = self._later_pins([*needed, *prerequisites])
        without_step = self._later_pins(prerequisites)
        for name in needed:
            if first := self._before.pin(name):
                pins = [first, *self._candidates.between(name, self._before, self._after), with_step[name]]
                without_step[name], with_step[name] = self._bisect_package(name, pins, with_step)
        before, after = (self._candidates.changed(self._before, pins) for pins in (without_step, with_step))
        moved = [
            n for n in before.differences(after) if n in needed or (n in before.pins and n in after.pins)
        ]
        return Narrowed(before, after, sorted(moved, key=lambda name: name not in needed))

    def _bisect_package(self, name: str, pins: Sequence[str], others: dict[str, str]) -> tuple[str, str]:
        """The last of a package's pins without the step, and the first with it."""
        reasons: dict[int, str] = {}

        def has_step(position: int) -> bool | None:
            try:
                return self._has_step(self._candidates.changed(self._before, others | {name: pins[position]}))
            except (UnresolvedError, InputError, BuildError) as error:
                reasons[position] = str(error)
                self._progress(f"  stepping over {pins[position]}: {error}")
                return None

        last_without, first_with = search.bisect(len(pins), has_step)
        if first_with - last_without > 1:
            raise UnresolvedError(
                f"it came after {pins[last_without]} and no later than {pins[first_with]}, but none of the "
                f"{first_with - last_without - 1} between could be judged: {reasons[last_without + 1]}"
            )
        return pins[last_without], pins[first_with]
