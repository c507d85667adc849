"""What the stages hand to each other, as JSON files in the night's folder.

A job that ran a new release may have written anything, so each parcel has a strict form and a size limit.
Whether it fits the repository is for `checks` to say.
"""

from datetime import date
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from chunkmark.errors import InputError
from chunkmark.model.finding import Finding, PackageChange
from chunkmark.results.strict import Amount, Form, Line, Package, Parcel, Version, read
from chunkmark.system.files import write_whole

Job = Annotated[str, StringConstraints(pattern=r"^[a-z][\w-]{0,99}$")]


class Month(Form):
    day: date
    pins: dict[Package, Version] = Field(max_length=500)
    held_back: dict[Package, Line]


class Plan(Form):
    day: date
    baseline: date  # the snapshot that new releases are compared with
    months: list[Month]  # the locks to add
    jobs: list[Job] = Field(max_length=256)  # the most that a matrix of GitHub's takes


class CheckedCulprit(Form, PackageChange):
    package: Package
    before: Version | None = Field(validation_alias="from", serialization_alias="from")
    after: Version | None = Field(validation_alias="to", serialization_alias="to")


class CheckedFinding(Finding):
    """A finding with limits on the fields that `checks` cannot compare with the repository."""

    model_config = Form.model_config

    culprits: list[CheckedCulprit] = Field(min_length=1, max_length=50)
    ratio: Amount | None
    values: tuple[Amount, Amount]
    pairs: int = Field(gt=0)
    after: Line
    check: Line
    cpu: Line
    cores: int = Field(gt=0, le=4096)
    follows: Version | None = None

    @model_validator(mode="after")
    def _has_its_ratio_within_bounds(self) -> Self:
        if self.ratio and not (self.low or 0) <= self.ratio <= (self.high or 0):
            raise ValueError("the ratio lies outside its bounds")
        return self


class Unblamed(Form):
    """A regression that two comparisons confirmed, and whose culprit the search did not find."""

    workload: Line
    after: Line
    values: tuple[Amount, Amount]
    reason: Line


class Changes(Form):
    findings: list[CheckedFinding] = Field(max_length=500)
    unblamed: list[Unblamed] = Field(max_length=500)


class Night:
    """A night's folder. Each job writes a file or folder of its own name, so that copies can be merged."""

    def __init__(self, path: Path) -> None:
        self.plan_file = path / "plan.json"
        self.parcels = path / "parcels"

    def plan(self) -> Plan:
        if not self.plan_file.exists():
            raise InputError(f"{self.plan_file} does not exist: run `chunkmark nightly plan` first.")
        return read(self.plan_file, Plan)

    def take(self, job: str, form: type[Parcel]) -> Parcel:
        if not self._file(job).exists():
            raise InputError("it left no parcel.")
        return read(self._file(job), form)

    def put(self, job: str, parcel: Form) -> None:
        write_whole(self._file(job), parcel.model_dump_json(by_alias=True))

    def _file(self, job: str) -> Path:
        return self.parcels / f"{job}.json"
