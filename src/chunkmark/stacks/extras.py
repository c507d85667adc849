"""Extra packages on top of a stack: those of `--with`, and a script's own dependencies.

An extra gets its newest release of the stack's date. The stack's own packages give way to it, as they would
have for a user who installed it then. For example, if it needs `zarr<3`, then in 2025-06 zarr is held
back from 3.0.8 to 2.18.7.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks import dates, index, resolve, swap, uv
from chunkmark.stacks.requirements import Requirements
from chunkmark.stacks.resolve import Pins
from chunkmark.stacks.swap import name_of


class NotReleasedError(InputError):
    """An extra package had no release yet on a stack's date."""

    def __init__(self, extra: Requirement, lock: Lock, first: date) -> None:
        super().__init__(f"{extra} had no release before {lock.date}: the first came on {first}.")
        self.lock = lock


def parse(texts: Iterable[str]) -> list[Requirement]:
    return list(dict.fromkeys(map(_requirement, texts)))


def _requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        if not (wanted := Requirement(text)).url:
            return wanted
    raise InputError(
        f"{text!r} is no package of the index: write one name, such as anndata or 'pandas>=2'. "
        "A commit or a working tree goes after a stack's +, as in latest+dir:PATH."
    )


def is_met(extra: Requirement, lock: Lock) -> bool:
    """Whether a stack already has a release that the requirement allows."""
    version = lock.pins.get(name_of(extra))
    return version is not None and extra.specifier.contains(version, prereleases=True)


def is_released(extra: Requirement, lock: Lock) -> bool:
    """Whether any release met the requirement on a stack's date."""
    versions = index.stable_before(index.releases(name_of(extra)), dates.midnight(lock.date))
    return any(version in extra.specifier for version in versions)


def add(
    lock: Lock, extras: Sequence[Requirement], fixed: Collection[str], requirements: Requirements
) -> Lock:
    """A stack with these extras. The packages in `fixed` keep their versions, since the user named those."""
    # An extra that the stack already has stays as it is, or gives way to the others within its own range.
    ranges = [extra for extra in extras if is_met(extra, lock)]
    candidates = {name_of(extra): _candidates(extra, extras, lock) for extra in extras if extra not in ranges}
    moment = dates.midnight(lock.date) if lock.is_snapshot else None
    main = requirements.main_package
    reasons: dict[str, str] = {}

    def solve(chosen: Pins) -> Pins:
        wanted = [Requirement(f"{name}=={lock.pins[name]}") for name in fixed]
        for extra in extras:
            if (name := name_of(extra)) in chosen:
                wanted.append(Requirement(f"{name}[{','.join(extra.extras)}]=={chosen[name]}"))
        try:
            return swap.change(lock, wanted, requirements, moment, ranges)
        except uv.ConflictError as conflict:
            if main not in lock.pins or main in map(name_of, wanted):
                raise
            reasons[main] = resolve.short_reason(str(conflict))
            return swap.change(
                lock, [*wanted, Requirement(f"{main}<{lock.pins[main]}")], requirements, moment, ranges
            )

    try:
        pins, held_back = resolve.choose(candidates, {}, solve)
    except uv.ConflictError as conflict:
        raise InputError(f"{lock.name} has no room for {_listed(extras)}: {conflict}") from conflict
    for name, version in lock.pins.items():
        if pins.get(name) != version:
            reason = reasons.get(name, f"it does not fit with {_listed(extras)}")
            held_back.setdefault(name, f"{version}: {reason}")
    return replace(lock, pins=pins, held_back=held_back)


def _candidates(extra: Requirement, extras: Sequence[Requirement], lock: Lock) -> list[str]:
    """The releases to try for an extra, newest first."""
    name = name_of(extra)
    ranges = [other.specifier for other in extras if name_of(other) == name]
    allowed = [
        one
        for one in index.releases(name)
        if all(each.contains(one.version, prereleases=True) for each in ranges)
    ]
    moment = dates.midnight(lock.date)
    # A pre-release counts only if nothing else ever met the requirement, as with `anndata==0.12.0rc1`.
    allowed = [one for one in allowed if not one.version.is_prerelease] or allowed
    if not allowed:
        raise InputError(
            f"no release of {name} meets {_listed(one for one in extras if name_of(one) == name)}."
        )
    if not (versions := sorted((one.version for one in allowed if one.uploaded < moment), reverse=True)):
        first = min(one.uploaded for one in allowed).date()
        raise NotReleasedError(extra, lock, first)
    return list(map(str, versions))


def _listed(extras: Iterable[Requirement]) -> str:
    return " and ".join(map(str, extras))


def notes(lock: Lock, before: Lock) -> list[str]:
    """A sentence for each package that is not in the version that the stack's name promises."""
    return [
        f"in {lock.name}, {name} is held back to {lock.pins[name]} from {reason}."
        if name in lock.pins
        else f"{lock.name} goes without {name} {reason}."
        for name, reason in lock.held_back.items()
        if name not in before.held_back
    ]
