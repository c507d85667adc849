"""The cells of the conformance matrix that a new release has made go wrong."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from chunkmark.model.conformance.cells import CaseOutcome, MatrixCell, PairRun, Participant, cells
from chunkmark.model.finding import PackageChange
from chunkmark.results import records


class BrokenCell(NamedTuple):
    cell: MatrixCell
    culprits: tuple[PackageChange, ...]


def newly_broken(runs: Sequence[PairRun], since: date) -> Iterator[BrokenCell]:
    """The cells of the runs from that day on that are worse than in the same pair's run before.

    A cell is left out if neither side has a new release, since the machine is then the likelier cause.
    """
    for day in sorted({run.day for run in runs if run.day >= since}):
        earlier = records.newest(run for run in runs if run.day < day)
        by_names = {(run.writer.name, run.reader.name): run for run in earlier}
        for cell in cells(run for run in runs if run.day == day):
            old = by_names.get((cell.writer.name, cell.reader.name))
            if old and _is_worse(old.outcomes.get(cell.case), cell.outcome):
                sides = [(old.writer, cell.writer), (old.reader, cell.reader)]
                suspects = [side for side in sides if side[1] in cell.suspects]
                if culprits := _changes(suspects) or _changes(sides):
                    yield BrokenCell(cell, culprits)


def _is_worse(old: CaseOutcome | None, new: CaseOutcome) -> bool:
    """A cell is run only once, so a timeout does not count."""
    if not old or new.detail.startswith("timed out"):
        return False
    return (old.status, new.status) in {("pass", "error"), ("pass", "wrong"), ("error", "wrong")}


def _changes(sides: Sequence[tuple[Participant, Participant]]) -> tuple[PackageChange, ...]:
    changes = (
        PackageChange(package=package, before=old.versions[package], after=version)
        for old, new in sides
        for package, version in new.versions.items()
        if old.versions.get(package, version) != version
    )
    return tuple(dict.fromkeys(changes))
