"""What came of a writer, a reader and a case."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple, get_args

from chunkmark.conformance.cases import Case

Status = Literal["pass", "wrong", "error", "unsupported"]
Stage = Literal["write", "read"]
STATUSES: tuple[Status, ...] = get_args(Status)

LONGEST_DETAIL = 240


class Outcome(NamedTuple):
    status: Status
    stage: Stage
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.status in ("wrong", "error")


@dataclass(frozen=True)
class Party:
    """An implementation, as it was when it ran."""

    name: str
    pinned: str  # a name that will mean the same releases on a later day
    versions: Mapping[str, str]  # as its adapter declared them, its own first
    command: str = ""  # only for an adapter of the user's

    @property
    def release(self) -> str:
        return " ".join(next(iter(self.versions.items()), ()))

    @property
    def title(self) -> str:
        """Its release, and for a snapshot its date too."""
        return f"{self.name} ({self.release})" if self.name[0].isdigit() else self.release


@dataclass(frozen=True)
class Run:
    day: date
    writer: Party
    reader: Party
    outcomes: Mapping[Case, Outcome]

    def count(self, status: Status, stage: Stage | None = None) -> int:
        return sum(one.status == status and stage in (None, one.stage) for one in self.outcomes.values())


class Cell(NamedTuple):
    case: Case
    writer: Party
    reader: Party
    outcome: Outcome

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
            **self.outcome._asdict(),
            **({"command": self.command} if self.outcome.failed else {}),
        }


def cells(runs: Iterable[Run]) -> Iterator[Cell]:
    return (Cell(case, run.writer, run.reader, one) for run in runs for case, one in run.outcomes.items())


def parties(runs: Iterable[Run], side: Literal["writer", "reader"]) -> list[Party]:
    """Each once, in the order of the runs."""
    return list({party.name: party for party in (getattr(run, side) for run in runs)}.values())
