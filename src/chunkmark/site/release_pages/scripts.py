"""Reproducers for stored changes, which name their stacks but do not hold their locks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock
from chunkmark.site.releases import Releases

_STACK = re.compile(r"(\d{4}-\d\d)(-\d\d)?((?:\+[\w.-]+==[\w.!]+)*)")


def script(
    write: Callable[[Lock, Lock], str | None],
    stacks: Sequence[str],
    culprits: Sequence[PackageChange],
    releases: Releases,
) -> str | None:
    """What `write` makes of the two stacks. None unless each is a snapshot, perhaps with releases on top."""
    before = _lock(stacks[0], {one.package: one.before for one in culprits if one.before}, releases)
    after = _lock(stacks[1], {one.package: one.after for one in culprits if one.after}, releases)
    if not (before and after and (text := write(before, after))):
        return None
    return text if after.is_snapshot else _loosened(text, after)


def _lock(stack: str, culprits: dict[str, str], releases: Releases) -> Lock | None:
    """The snapshot with the named releases in place of its own. Nothing is resolved."""
    if not (match := _STACK.fullmatch(stack)):
        return None
    day = f"{match[1]}{match[2] or '-01'}"
    named = culprits | dict(pin.split("==") for pin in match[3].split("+")[1:])
    base = releases.locks.get(max((one for one in releases.locks if str(one) <= day), default=date.min))
    if base and stack in (base.name, base.name.removesuffix("-01")):
        return base
    return replace(base, pins={**base.pins, **named}, changes=named, label=stack) if base and named else None


def _loosened(text: str, lock: Lock) -> str:
    """Let uv raise the snapshot's packages as far as the named releases need, and no further.

    For example, zarr 3.5.0 does not install beside the numcodecs of 2026-12.
    """

    def bound(pin: re.Match[str]) -> str:
        return pin[0] if pin[1] in lock.changes else f'"{pin[1]}>='

    def header(line: re.Match[str]) -> str:
        return re.sub(r'"([\w.-]+)==', bound, line[0]) + '\n# [tool.uv]\n# resolution = "lowest-direct"'

    return re.sub(r"(?m)^# dependencies = .*$", header, text, count=1)
