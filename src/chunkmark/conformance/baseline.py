"""A baseline: the failed cells that a check accepts, one a line, as `STATUS WRITER READER CASE`."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from chunkmark.errors import InputError
from chunkmark.model.conformance.case import parse
from chunkmark.model.conformance.cells import MatrixCell, PairRun, cells

_HEADER = "# The failures that `chunkmark conform --baseline` accepts: status, writer, reader and case.\n"


class Entry(NamedTuple):
    status: str
    writer: str
    reader: str
    case: str

    @classmethod
    def of(cls, cell: MatrixCell) -> "Entry":
        return cls(cell.outcome.status, cell.writer.name.lower(), cell.reader.name.lower(), cell.case.id)


def text(runs: Iterable[PairRun]) -> str:
    entries = sorted(Entry.of(cell) for cell in cells(runs) if cell.outcome.failed)
    return _HEADER + "".join(f"{shlex.join(entry)}\n" for entry in entries)


def read(path: Path) -> set[Entry]:
    entries = set()
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            if not (words := shlex.split(line.lower(), comments=True)):
                continue
            if len(words) != len(Entry._fields) or words[0] not in ("wrong", "error"):
                raise ValueError("write `wrong` or `error`, and then the writer, the reader and the case")
            entries.add(Entry(*words)._replace(case=parse(words[-1]).id))
        except (ValueError, InputError) as error:
            raise InputError(f"line {number} of the baseline {path}: {str(error).rstrip('.')}.") from None
    return entries


def new(runs: Iterable[PairRun], accepted: set[Entry]) -> list[MatrixCell]:
    """The failed cells that are not accepted. An error that has turned into wrong values is new."""
    return [cell for cell in cells(runs) if cell.outcome.failed and Entry.of(cell) not in accepted]


def mended(runs: Iterable[PairRun], accepted: set[Entry]) -> list[Entry]:
    """The accepted failures that were run and now pass."""
    passed = {Entry.of(cell)[1:] for cell in cells(runs) if cell.outcome.status == "pass"}
    return sorted(entry for entry in accepted if entry[1:] in passed)
