"""Grouping the cells that did not pass by their cause, and each implementation's to-do list.

Cells with a known cause are grouped by it. The others are grouped by the case that they shrank to, and by
their message.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chunkmark.conformance import causes
from chunkmark.conformance.causes import Cause
from chunkmark.model.conformance.cells import STATUSES, CaseStatus, MatrixCell, PairRun, Side, cells

UNDECIDED = ""  # the name of the list of failures that are not known to be one side's


@dataclass(frozen=True)
class TodoItem:
    """Cells that have one cause."""

    side: Side
    cause: Cause | None
    cells: Sequence[MatrixCell]  # one for each case; wrong values first, and then the most urgent

    @property
    def first(self) -> MatrixCell:
        return self.cells[0]

    @property
    def status(self) -> CaseStatus:
        return self.first.outcome.status

    @property
    def priority(self) -> str:
        return min(cell.case.priority for cell in self.cells)

    @property
    def count(self) -> str:
        return f"{len(self.cells)} case{'s' * (len(self.cells) > 1)}"

    @property
    def text(self) -> str:
        """What goes wrong, in a sentence."""
        if self.cause:
            return f"{self.cause.where}: {self.cause.text}"
        doing = {"writer": "in writing", "reader": "in reading", "undecided": "on an undecided side"}[
            self.side
        ]
        if self.status == "unsupported":
            return f"{self.first.outcome.detail}, {doing}"
        smallest = self.first.outcome.smallest
        return f"An unknown cause, {doing}." + (
            f" The simplest case that fails is {smallest}." if smallest else ""
        )

    @property
    def command(self) -> str:
        """The command that repeats the first cell, with its shrunk case if it has one."""
        first = self.first
        return first.command.removesuffix(first.case.id) + (first.outcome.smallest or first.case.id)


def side_of(cell: MatrixCell, cause: Cause | None) -> Side:
    """Where the stored bytes decide nothing, a failure to read `chaos` is the reader's: it keeps
    the rules.
    """
    if cause:
        return cause.side
    is_readers = cell.outcome.status == "unsupported" or "chaos" in cell.writer.versions
    return "reader" if cell.side == "undecided" and is_readers else cell.side


def grouped(some: Iterable[MatrixCell]) -> list[TodoItem]:
    """The items for these cells: wrong values, errors and what is unsupported, each in order of priority."""
    groups: dict[tuple[Side, object], list[MatrixCell]] = defaultdict(list)
    found: dict[tuple[Side, object], Cause | None] = {}
    for cell in some:
        if cell.outcome.status != "pass":
            cause, outcome = causes.of(cell), cell.outcome
            unknown = (outcome.symptom, outcome.smallest) if outcome.failed else outcome
            key = (side_of(cell, cause), cause.id if cause else unknown)
            found[key] = cause
            groups[key].append(cell)
    items = [TodoItem(key[0], found[key], _one_for_each_case(members)) for key, members in groups.items()]
    return sorted(items, key=lambda item: (STATUSES.index(item.status), item.priority))


def _one_for_each_case(some: Iterable[MatrixCell]) -> list[MatrixCell]:
    first = {}
    for cell in sorted(some, key=lambda cell: (cell.outcome.status != "wrong", cell.case.urgency)):
        if cell.case not in first:
            first[cell.case] = cell
    return list(first.values())


def lists(runs: Iterable[PairRun]) -> dict[str, list[TodoItem]]:
    """The to-do list of each implementation, by its name, and that of the `UNDECIDED` failures."""
    owned: dict[str, list[MatrixCell]] = defaultdict(list)
    for cell in cells(runs):
        if cell.outcome.status != "pass":
            either = cell.writer.name if cell.writer.name == cell.reader.name else UNDECIDED
            owners = {"writer": cell.writer.name, "reader": cell.reader.name, "undecided": either}
            owned[owners[side_of(cell, causes.of(cell))]].append(cell)
    return {name: grouped(some) for name, some in owned.items()}
