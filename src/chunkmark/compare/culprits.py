"""Narrowing a step between two stacks down to the two closest stacks that still show it.

Packages of the later stack are swapped into the earlier one until it shows the step. Then the releases, or
commits, of each package that was needed are bisected. Every stack tried has a name that `compare` takes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from chunkmark.compare.candidates import Candidates
from chunkmark.compare.judges import BrokenError, Judge
from chunkmark.errors import InputError
from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock
from chunkmark.stacks.environment import BuildError
from chunkmark.stats import search

UNUSABLE = (BrokenError, InputError, BuildError)  # a stack that does not resolve, install or run


class UnresolvedError(Exception):
    """The search cannot name a culprit. The message gives the reason."""


@dataclass(frozen=True)
class Narrowed:
    """Two stacks that differ only in the culprits, and in what has to be installed together with those."""

    before: Lock
    after: Lock
    culprits: Sequence[PackageChange]
    moved: Sequence[str]  # the packages that were suspects: the culprits, and those that moved with them

    @property
    def packages(self) -> list[str]:
        return [culprit.package for culprit in self.culprits]


class CulpritSearch:
    def __init__(
        self, candidates: Candidates, ends: tuple[Lock, Lock], judge: Judge, say: Callable[[str], None]
    ) -> None:
        self._candidates = candidates
        self._before, self._after = ends
        self._judge = judge
        self._say = say
        self._answers: dict[str, bool | BrokenError] = {ends[0].contents: False, ends[1].contents: True}
        self.range_left = f"{ends[0].name} to {ends[1].name}"

    def narrow(self, likeliest: Sequence[str] = ()) -> Narrowed:
        order = list(dict.fromkeys([*likeliest, *self._candidates.tracked, *self._after.changes]))
        suspects = [name for name in self._before.differences(self._after) if name in self._after.pins]
        suspects.sort(key=lambda name: order.index(name) if name in order else len(order))
        try:
            needed, prerequisites = self._find_packages(suspects)
            return self._bisect(needed, prerequisites)
        except UNUSABLE as error:
            raise UnresolvedError(str(error)) from None

    def is_enough(self, names: Sequence[str]) -> bool:
        """Whether upgrading these packages, and only what has to move with them, brings the step."""
        try:
            return self.has_step(self._upgraded(names))
        except UNUSABLE as error:
            raise UnresolvedError(str(error)) from None

    def _find_packages(self, suspects: Sequence[str]) -> tuple[list[str], list[str]]:
        """The packages that bring the step, and the prerequisites without which those do not
        install or run.
        """
        needed = search.needed(suspects, lambda names: bool(self._brings_step(names)))
        if not needed:
            self.has_step(self._upgraded(suspects))  # if this stack is broken, that is the better reason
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
            return bool(names) and self.has_step(self._upgraded(self._with_coupled(names)))
        except UNUSABLE:
            return None

    def _with_coupled(self, names: Sequence[str]) -> list[str]:
        """These packages, and those that the resolver has to move when they are upgraded.

        The dependencies of an added package, such as google-auth for gcsfs, are left out. They are resolved
        afresh for each stack, so they move with any upgrade.
        """
        try:
            lock = self._upgraded(names)
        except InputError:
            leader = self._candidates.tracked[0]
            if leader in names or leader not in self._after.pins:
                raise
            return self._with_coupled([*names, leader])
        held = {*(self._before.base or self._before).pins, *self._before.changes} & self._before.pins.keys()
        moved = (name for name in self._before.differences(lock) if name in held)
        dragged = [name for name in moved if name in self._after.pins and name not in names]
        return self._with_coupled([*names, *dragged]) if dragged else list(names)

    def _later_pins(self, names: Sequence[str]) -> dict[str, str]:
        return {name: pin for name in sorted(names) if (pin := self._after.pin(name))}

    def _upgraded(self, names: Sequence[str]) -> Lock:
        """The earlier stack, with these packages as the later stack has them."""
        return self._candidates.changed(self._before, self._later_pins(names))

    def has_step(self, lock: Lock, title: str = "", steps_left: str = "") -> bool:
        if lock.contents not in self._answers:
            try:
                judgement = self._judge.judge(lock)
                self._answers[lock.contents] = judgement.has_step
                self._say(f"  {title or lock.name}: {judgement}{steps_left}")
            except BrokenError as error:
                self._answers[lock.contents] = error
        if isinstance(answer := self._answers[lock.contents], BrokenError):
            raise answer
        return answer

    def _bisect(self, needed: Sequence[str], prerequisites: Sequence[str]) -> Narrowed:
        with_step = self._later_pins([*needed, *prerequisites])
        without_step = self._later_pins(prerequisites)
        for name in needed:
            if first := self._before.pin(name):
                pins = [first, *self._candidates.between(name, self._before, self._after), with_step[name]]
                stack = partial(self._stack_with, with_step, name)
                without_step[name], with_step[name] = self.bisect_pins(pins, stack)
        before, after = (self._candidates.changed(self._before, pins) for pins in (without_step, with_step))
        self.range_left = f"{before.name} to {after.name}"
        moved = [
            n for n in before.differences(after) if n in needed or (n in before.pins and n in after.pins)
        ]
        names = self._separate(before, after, sorted(moved, key=lambda name: name not in needed))
        return Narrowed(before, after, [self._culprit(name, before, after) for name in names], moved)

    def _stack_with(self, others: Mapping[str, str], name: str, pin: str) -> Lock:
        return self._candidates.changed(self._before, {**others, name: pin})

    def bisect_pins(
        self, pins: Sequence[str], stack: Callable[[str], Lock], to: bool = True
    ) -> tuple[str, str]:
        """The two neighbouring pins between which the step appears or, if `to` is False, disappears."""
        reasons: dict[int, str] = {}

        def has_switched(position: int, low: int, high: int) -> bool | None:
            self.range_left = f"{pins[low]} to {pins[high]}"
            title, left = self._candidates.subject(pins[position]), math.ceil(math.log2(high - low)) - 1
            try:
                steps_left = (
                    f"; at most {left} step{'' if left == 1 else 's'} left" if left else "; no step left"
                )
                return self.has_step(stack(pins[position]), title, steps_left) == to
            except UNUSABLE as error:
                reasons[position] = str(error)
                self._say(f"  {title}: stepped over, since {error}")
                return None

        low, high = search.bisect(len(pins), has_switched)
        if high - low > 1:
            raise UnresolvedError(
                f"it came after {pins[low]} and no later than {pins[high]}, but none of the "
                f"{high - low - 1} between could be judged: {reasons[low + 1]}"
            )
        return pins[low], pins[high]

    def _separate(self, before: Lock, after: Lock, moved: Sequence[str]) -> list[str]:
        """Of packages that the resolver only moves together, those that the step really needs.

        Each is forced back to its earlier release, against the others' requirements. If the step stays, that
        package is no culprit. If the stack then breaks, nothing is learnt, and the package stays named.
        """
        culprits, reverted = list(moved), dict[str, str]()
        for name in reversed(moved):
            if len(culprits) > 1 and _is_release_in_both(name, before, after):
                attempt = reverted | {name: before.pins[name]}
                with suppress(*UNUSABLE):
                    if self.has_step(
                        self._candidates.forced(after, attempt), f"with {name} kept at {before.pins[name]}"
                    ):
                        culprits.remove(name)
                        reverted = attempt
        return culprits

    def _culprit(self, name: str, before: Lock, after: Lock) -> PackageChange:
        """A package that was only dragged along may have skipped releases, which are bisected now."""
        versions = before.version(name), after.version(name)
        if _is_release_in_both(name, before, after) and (
            between := self._candidates.between(name, before, after)
        ):
            pins = [f"{name}=={before.pins[name]}", *between, f"{name}=={after.pins[name]}"]
            with suppress(UnresolvedError):
                low, high = self.bisect_pins(
                    pins, lambda pin: self._candidates.forced(after, {name: version_of(pin)})
                )
                versions = version_of(low), version_of(high)
        return PackageChange(package=name, before=versions[0], after=versions[1])


def version_of(pin: str) -> str:
    return pin.partition("==")[2]


def _is_release_in_both(name: str, before: Lock, after: Lock) -> bool:
    return all(name in lock.pins and lock.version(name) == lock.pins[name] for lock in (before, after))
