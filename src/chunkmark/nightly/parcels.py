"""What the stages hand to each other, as JSON files in the night's folder.

A job that ran a new release may have written anything, so each parcel has a strict form and a size limit.
Whether it fits the repository is for `checks` to say.
"""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from chunkmark.errors import InputError
from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.outcome import Status
from chunkmark.results.jsonl import first_problem
from chunkmark.stacks import dates
from chunkmark.system.files import write_whole

MOST_BYTES = 5_000_000

Line = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Job = Annotated[str, StringConstraints(pattern=r"^[a-z][\w-]{0,99}$")]
Package = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,99}$")]
Version = Annotated[str, StringConstraints(pattern=r"^[0-9a-f][0-9A-Za-z.!+]{0,63}$")]  # or a commit's hash
Amount = Annotated[float, Field(ge=0)]


class Form(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Month(Form):
    day: date
    pins: dict[Package, Version] = Field(max_length=500)
    held_back: dict[Package, Line]


class Plan(Form):
    day: date
    baseline: date  # the snapshot that new releases are compared with
    months: list[Month]  # the locks to add
    jobs: list[Job] = Field(max_length=256)  # the most that a matrix of GitHub's takes


class Point(Form):
    stack: Version  # a lock's identity
    workload: Line
    version: Line
    status: Status
    samples: list[Amount] = Field(max_length=1000)
    number: Annotated[int, Field(gt=0, lt=2**53)] | None
    message: str = Field(max_length=2000)
    rounds: int = Field(gt=0, le=100)

    @model_validator(mode="after")
    def _has_samples_if_ok(self) -> Self:
        if bool(self.samples) != (self.status == "ok"):
            raise ValueError("only a result that is ok has samples, and it must have some")
        return self


class Curves(Form):
    """Also the form in which they are stored, hence the format's version."""

    format: Literal[1] = 1
    sitting: str = Field(pattern=r"^\d{8}T\d{6}Z-[0-9a-f]{4}$")
    cpu: Line
    cores: int = Field(gt=0, le=4096)
    last: date  # of the snapshots
    points: list[Point]

    @property
    def day(self) -> date:
        return date.fromisoformat(self.sitting[:8])

    @property
    def places(self) -> list[tuple[str, str, str]]:
        return sorted((point.stack, point.workload, point.version) for point in self.points)

    @model_validator(mode="after")
    def _has_begun(self) -> Self:
        if self.day > dates.today():
            raise ValueError(f"its sitting cannot have begun on {self.day}")
        return self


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


Parcel = TypeVar("Parcel", bound=Form)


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


def read(path: Path, form: type[Parcel]) -> Parcel:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is no plain file of at most {MOST_BYTES // 10**6} MB.")
    try:
        return form.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path.name} is malformed {first_problem(error)}.") from None
