"""Each implementation's to-do list.

A failed read may be the fault of the writer or of the reader, so two shares are compared: that of the other
readers which fail on this store, and that of the other writers' stores of this case on which this reader
fails. The writer is blamed if the first share is larger, the reader if the second is, and both if they are
equal. `chaos` follows the specifications, so a failure to read it is always the reader's. The rule has a
limit: an implementation that is right where all the others are wrong gets the blame.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import STATUSES, CaseStatus, MatrixCell, PairRun, Stage, cells


@dataclass(frozen=True)
class TodoItem:
    """Cells that seem to have one cause."""

    role: Stage
    status: CaseStatus
    cells: Sequence[MatrixCell]  # one for each case, the most urgent first

    @property
    def first(self) -> MatrixCell:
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


def lists(runs: Iterable[PairRun]) -> dict[str, list[TodoItem]]:
    """The to-do list of each implementation, by its name. Each list is in order of priority."""
    by_case: dict[Case, list[MatrixCell]] = defaultdict(list)
    for cell in cells(runs):
        by_case[cell.case].append(cell)
    groups: dict[tuple[str, Stage, CaseStatus, str], dict[Case, MatrixCell]] = defaultdict(dict)
    for case in sorted(by_case, key=lambda case: case.urgency):
        for cell, role in _blamed(by_case[case]):
            name, (status, _, detail) = (cell.writer if role == "write" else cell.reader).name, cell.outcome
            kind = str(case.format) if status == "wrong" else re.sub(r"\d+", "0", detail)[:100]
            groups[name, role, status, detail if status == "unsupported" else kind].setdefault(case, cell)
    found: dict[str, list[TodoItem]] = defaultdict(list)
    for (name, role, status, _), members in groups.items():
        found[name].append(TodoItem(role, status, list(members.values())))
    for items in found.values():
        items.sort(key=lambda item: (item.first.case.priority, STATUSES.index(item.status)))
    return dict(found)


def _blamed(of_case: Sequence[MatrixCell]) -> Iterator[tuple[MatrixCell, Stage]]:
    """Each failed or unsupported cell of one case, with the side that is blamed for it."""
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
            is_chaos = "chaos" in cell.writer.versions
            if of_store >= of_reader and not is_chaos:
                yield cell, "write"
            if of_reader >= of_store or is_chaos:
                yield cell, "read"


def _failing(some: Sequence[MatrixCell]) -> float:
    """The share of these cells that failed, or one half if there are none."""
    return sum(cell.outcome.failed for cell in some) / len(some) if some else 0.5
