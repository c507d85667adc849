"""Resolving the reading of a file against the package index."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

from packaging.requirements import Requirement

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks import dates, index, resolve, swap, uv
from chunkmark.stacks.files import conda
from chunkmark.stacks.files.declared import Declared
from chunkmark.stacks.files.reading import Reading
from chunkmark.stacks.requirements import Requirements
from chunkmark.stacks.swap import exact, name_of
from chunkmark.system import programs


def resolved(
    reading: Reading, snapshot: Callable[[date], Lock], requirements: Requirements, day: date
) -> Lock:
    """The file's packages and their dependencies. What is left out is added to the reading's notes.

    Dependencies that the file leaves open come, where they fit, from the first monthly snapshot after the
    release of its zarr, since an old zarr does not import with today's numcodecs. Without a zarr, they
    come from the first after `day`.
    """
    found, main = reading.declared, requirements.main_package
    wanted = _available(found, requirements)
    months = dates.months(dates.FIRST, dates.today())

    def month_after(zarr: str | None) -> date:
        released = index.uploaded(main, zarr).date() if zarr else day
        return next((month for month in months if month > released), months[-1])

    def solve(month: date, *more: Requirement) -> Lock:
        base = replace(snapshot(month), python=reading.python)
        try:
            pins = swap.only(base, [*wanted, *more], requirements, found.constraints)
        except uv.ConflictError as conflict:
            if not found.is_listing:
                raise
            pins = swap.only(base, [*wanted, *more], requirements, found.constraints, force=True)
            found.notes.append(f"its versions are kept, although {resolve.short_reason(str(conflict))}.")
        return Lock(month, pins, python=reading.python)

    pinned = next((exact(one) for one in wanted if name_of(one) == main), None)
    lock = solve(month_after(pinned))
    if not pinned and (zarr := lock.pins.get(main)) and month_after(zarr) != lock.date:
        return solve(month_after(zarr), Requirement(f"{main}=={zarr}"))
    return lock


def _available(found: Declared, requirements: Requirements) -> list[Requirement]:
    """The requirements that the index can serve on this system."""
    doubtful = [conda_name for name, conda_name in found.doubtful.items() if name not in requirements.since]
    native = programs.without_python(doubtful) if doubtful else set()
    found.leave_out(sorted(native), conda.NOT_PYTHON)
    wanted = [one for one in found.wanted if found.doubtful.get(name_of(one)) not in native]

    def fault(one: Requirement) -> str | None:
        is_spare = name_of(one) not in requirements.since
        may_be_absent = is_spare and (found.is_listing or name_of(one) in found.doubtful)
        try:
            releases = index.releases(name_of(one))
        except InputError:
            if not may_be_absent:
                raise
            releases = ()
        if not (allowed := [r for r in releases if one.specifier.contains(r.version, prereleases=True)]):
            return "as the index has no such release" if may_be_absent else None
        if is_spare and not any(release.runs_on(sys.platform) for release in allowed):
            return "as they are built only for other systems"
        return None

    with ThreadPoolExecutor(8) as pool:
        faults = dict(zip(wanted, pool.map(fault, wanted), strict=True))
    for reason in dict.fromkeys(filter(None, faults.values())):
        found.leave_out((str(one) for one in wanted if faults[one] == reason), reason)
    return [one for one in wanted if not faults[one]]
