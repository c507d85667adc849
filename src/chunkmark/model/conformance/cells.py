"""The outcomes of conformance testing. A cell of the matrix is one case, with one writer and one reader."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple, get_args

from chunkmark.model.conformance.case import Case

CaseStatus = Literal["pass", "wrong", "error", "unsupported"]
Stage = Literal["write", "read"]
Side = Literal["writer", "reader", "undecided"]
STATUSES: tuple[CaseStatus, ...] = get_args(CaseStatus)

LONGEST_DETAIL = 240


class CaseOutcome(NamedTuple):
    status: CaseStatus
    stage: Stage
    detail: str = ""
    side: Side = "undecided"  # whose fault a failed read is, going by the stored bytes
    smallest: str = ""  # the id of the simplest case that fails in the same way, if the case was shrunk

    @property
    def failed(self) -> bool:
        return self.status in ("wrong", "error")

    @property
    def symptom(self) -> tuple[str, str, str]:
        """What two failures must share to count as the same. Positions, sizes and values may differ."""
        message = "" if self.status == "wrong" else re.sub(r"\d+", "0", self.detail)[:100]
        return self.status, self.stage, message


@dataclass(frozen=True)
class Participant:
    """An implementation, as it was when it ran."""

    name: str
    pinned: str  # a name that will mean the same releases on a later day
    versions: Mapping[str, str]  # as its adapter declared them, its own first
    command: str = ""  # only for an adapter of the user's

    @property
    def release(self) -> str:
        return " ".join(next(iter(self.versions.items()), ()))

    @property
    def releases(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    @property
    def title(self) -> str:
        """The release, such as "zarr 3.0.3". A snapshot's title starts with its date."""
        return f"{self.name} ({self.release})" if self.name[0].isdigit() else self.release


@dataclass(frozen=True)
class PairRun:
    """The outcomes of many cases for one writer and one reader, on one day."""

    day: date
    writer: Participant
    reader: Participant
    outcomes: Mapping[Case, CaseOutcome]

    def count(self, status: CaseStatus, stage: Stage | None = None) -> int:
        return sum(one.status == status and stage in (None, one.stage) for one in self.outcomes.values())


class MatrixCell(NamedTuple):
    case: Case
    writer: Participant
    reader: Participant
    outcome: CaseOutcome

    @property
    def side(self) -> Side:
        """Whose fault it is, going by the stage and the stored bytes."""
        return "writer" if self.outcome.stage == "write" else self.outcome.side

    @property
    def suspects(self) -> list[Participant]:
        return {"writer": [self.writer], "reader": [self.reader]}.get(self.side, [self.writer, self.reader])

    @property
    def command(self) -> str:
        """The command that repeats it."""
        own = {party.name: party.command for party in (self.writer, self.reader) if party.command}
        adapters = [word for name, command in own.items() for word in ("--adapter", f"{name}={command}")]
        names = ["--writers", self.writer.pinned, "--readers", self.reader.pinned]
        return shlex.join(["chunkmark", "conform", *adapters, *names, "--case", self.case.id])

    def described(self) -> dict[str, Any]:
        return {
            "case": self.case.described(),
            "writer": self.writer.name,
            "reader": self.reader.name,
            "store": self.case.store,
            "status": self.outcome.status,
            "stage": self.outcome.stage,
            "detail": self.outcome.detail,
            **({"command": self.command} if self.outcome.failed else {}),
        }


def cells(runs: Iterable[PairRun]) -> Iterator[MatrixCell]:
    return (
        MatrixCell(case, run.writer, run.reader, one) for run in runs for case, one in run.outcomes.items()
    )


def parties(runs: Iterable[PairRun], side: Literal["writer", "reader"]) -> list[Participant]:
    """The distinct writers or readers of these runs, in order of appearance."""
    return list({party.name: party for party in (getattr(run, side) for run in runs)}.values())
