"""Each implementation's to-do list.

A failed read has two suspects. It is put down to the writer if a larger share of the other readers fails on
that store than this reader fails on other writers' stores of the case; to the reader if a smaller; else to
both. So an implementation that is right where all the others are wrong gets the blame.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from chunkmark.conformance.cases import Case
from chunkmark.conformance.cells import STATUSES, Cell, Run, Stage, Status, cells


@dataclass(frozen=True)
class Item:
    """Cells that seem to have one cause."""

    role: Stage
    status: Status
    cells: Sequence[Cell]  # one for each case, the most urgent first

    @property
    def first(self) -> Cell:
        return self.cells[0]

    @property
    def summary(self) -> str:
        count, doing = len(self.cells), "writing" if self.role == "write" else "reading"
        words = [cell.case.id.split("-") for cell in self.cells]
        shared = [word for word in words[0] if all(word in others for others in words)]
        alike = (
            f", all {' and '.join(shared)}" if shared and count > 1 and self.status != "unsupported" else ""
        )
        return f"{doing} {count} case{'s' * (count > 1)}{alike}"


def lists(runs: Iterable[Run]) -> dict[str, list[Item]]:
    """By implementation's name, each list in order of priority."""
    by_case: dict[Case, list[Cell]] = defaultdict(list)
    for cell in cells(runs):
        by_case[cell.case].append(cell)
    groups: dict[tuple[str, Stage, Status, str], dict[Case, Cell]] = defaultdict(dict)
    for case in sorted(by_case, key=lambda case: case.urgency):
        for cell, role in _charged(by_case[case]):
            name, (status, _, detail) = (cell.writer if role == "write" else cell.reader).name, cell.outcome
            kind = str(case.format) if status == "wrong" else re.sub(r"\d+", "0", detail)[:100]
            groups[name, role, status, detail if status == "unsupported" else kind].setdefault(case, cell)
    found: dict[str, list[Item]] = defaultdict(list)
    for (name, role, status, _), members in groups.items():
        found[name].append(Item(role, status, list(members.values())))
    for items in found.values():
        items.sort(key=lambda item: (item.first.case.priority, STATUSES.index(item.status)))
    return dict(found)


def _charged(of_case: Sequence[Cell]) -> Iterator[tuple[Cell, Stage]]:
    tried = [
        cell for cell in of_case if cell.outcome.stage == "read" and cell.outcome.status != "unsupported"
    ]
    for cell in of_case:
        if cell.outcome.stage == "write" or cell.outcome.status == "unsupported":
            yield cell, cell.outcome.stage
        elif cell.outcome.failed:
            others = [one for one in tried if one is not cell]
            of_store = _failing([one for one in others if one.writer.name == cell.writer.name])
            of_reader = _failing([one for one in others if one.reader.name == cell.reader.name])
            by_the_book = "chaos" in cell.writer.versions
            if of_store >= of_reader and not by_the_book:
                yield cell, "write"
            if of_reader >= of_store or by_the_book:
                yield cell, "read"


def _failing(some: Sequence[Cell]) -> float:
    """With nothing to go by, it is even odds."""
    return sum(cell.outcome.failed for cell in some) / len(some) if some else 0.5
