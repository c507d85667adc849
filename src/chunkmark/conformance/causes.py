"""The known causes of failures, which causes.toml lists, and the rule that finds a cell's cause."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from chunkmark.model.conformance.axes import AXES, Value
from chunkmark.model.conformance.case import Case, parse
from chunkmark.model.conformance.cells import MatrixCell, Participant

FILE = Path(__file__).with_name("causes.toml")

Condition = Mapping[str, tuple[Value, ...]]  # a case meets it if it has one of the values on each axis
_Releases = Annotated[str, AfterValidator(lambda text: str(SpecifierSet(text)))]


def meets(case: Case, condition: Condition) -> bool:
    return all(case.choices[axis] in allowed for axis, allowed in condition.items())


class Cause(BaseModel):
    """causes.toml explains the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    where: str
    text: str
    side: Literal["writer", "reader"]
    statuses: tuple[Literal["wrong", "error"], ...]
    releases: dict[str, _Releases]
    when: dict[str, tuple[Value, ...]]
    detail: re.Pattern[str] = re.compile("")
    written_by: str = ""
    example: str
    reproducer: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for axis, values in self.when.items():
            if not values or not set(values) <= AXES.get(axis, {}).keys():
                raise ValueError(f"{self.id} names values that the axis {axis} does not have")
        if not meets(parse(self.example), self.when):
            raise ValueError(f"the example of {self.id} does not meet its own condition")
        if "wrong" in self.statuses and not self.reproducer:
            raise ValueError(f"{self.id} gives wrong values, so it needs a reproducer")
        if "error" in self.statuses and not self.detail.pattern:
            raise ValueError(f"{self.id} is an error, so it needs a pattern for the message")
        return self

    def explains(self, cell: MatrixCell) -> bool:
        """A cause never overrules the stored bytes: a reader's fault does not explain a bad store."""
        return (
            cell.outcome.status in self.statuses
            and cell.side in (self.side, "undecided")
            and self.written_by in ("", *cell.writer.versions)
            and meets(cell.case, self.when)
            and bool(self.detail.search(cell.outcome.detail))
            and self._is_in(cell.writer if self.side == "writer" else cell.reader)
        )

    def _is_in(self, party: Participant) -> bool:
        return all(_allows(wanted, party.versions.get(name, "")) for name, wanted in self.releases.items())


@cache
def _allows(releases: str, version: str) -> bool:
    try:
        return SpecifierSet(releases).contains(Version(version), prereleases=True)
    except InvalidVersion:  # also where the package is absent
        return False


@cache
def known() -> tuple[Cause, ...]:
    return tuple(map(Cause.model_validate, tomllib.loads(FILE.read_text(encoding="utf-8"))["cause"]))


def of(cell: MatrixCell) -> Cause | None:
    """The first known cause that explains this cell."""
    return next((cause for cause in known() if cause.explains(cell)), None) if cell.outcome.failed else None
