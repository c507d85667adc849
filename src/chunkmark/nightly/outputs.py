"""What the stages hand to each other, as JSON files in the night's folder.

A job that ran a new release may have written anything, so each output has a strict form and a size limit. The
module `checks` then decides whether it fits the repository.
"""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from chunkmark.errors import InputError
from chunkmark.model.finding import Finding, PackageChange, Remedy
from chunkmark.model.metrics import Metric
from chunkmark.results.strict import Amount, Line, Model, Package, StrictModel, VersionText, read
from chunkmark.system.files import write_whole

JobName = Annotated[str, StringConstraints(pattern=r"^[a-z][\w-]{0,99}$")]


class NewSnapshot(StrictModel):
    day: date
    pins: dict[Package, VersionText] = Field(max_length=500)
    held_back: dict[Package, Line]


class NightlyPlan(StrictModel):
    day: date
    baseline: date  # the snapshot that new releases are compared with
    months: list[NewSnapshot]  # the locks to add
    jobs: list[JobName] = Field(max_length=256)  # GitHub's limit on the jobs of a matrix


class CheckedCulprit(StrictModel, PackageChange):
    package: Package
    before: VersionText | None = Field(validation_alias="from", serialization_alias="from")
    after: VersionText | None = Field(validation_alias="to", serialization_alias="to")


class CheckedRemedy(StrictModel, Remedy):
    undone_in: VersionText | None
    newest_tried: VersionText | None
    pin: Line | None
    text: Line


class CheckedFinding(Finding):
    """A finding with limits on the fields that `checks` cannot compare with the repository."""

    model_config = StrictModel.model_config

    culprits: list[CheckedCulprit] = Field(min_length=1, max_length=50)
    ratio: Amount | None
    values: tuple[Amount, Amount]
    pairs: int = Field(gt=0)
    after: Line
    check: Line
    cpu: Line
    cores: int = Field(gt=0, le=4096)
    follows: VersionText | None = None
    metric: Literal["time"] = "time"  # the nightly's issues and curves are about time
    counts: dict[Metric, tuple[Amount, Amount]] = Field(default={})
    remedy: CheckedRemedy | None = None

    @model_validator(mode="after")
    def _has_its_ratio_within_bounds(self) -> Self:
        if self.ratio and not (self.low or 0) <= self.ratio <= (self.high or 0):
            raise ValueError("the ratio lies outside its bounds")
        return self


class UnblamedRegression(StrictModel):
    """A regression that two comparisons confirmed, and whose culprit the search did not find."""

    workload: Line
    after: Line
    values: tuple[Amount, Amount]
    reason: Line


class ComparisonOutput(StrictModel):
    findings: list[CheckedFinding] = Field(max_length=500)
    unblamed: list[UnblamedRegression] = Field(max_length=500)


class NightFolder:
    """The folder of one night. Each job's output has the job's name, so the jobs' folders can be merged."""

    def __init__(self, path: Path) -> None:
        self.plan_file = path / "plan.json"
        self.outputs = path / "parcels"

    def plan(self) -> NightlyPlan:
        if not self.plan_file.exists():
            raise InputError(f"{self.plan_file} does not exist: run `chunkmark nightly plan` first.")
        return read(self.plan_file, NightlyPlan)

    def take(self, job: str, model: type[Model]) -> Model:
        if not self._file(job).exists():
            raise InputError("it left no output.")
        return read(self._file(job), model)

    def put(self, job: str, output: StrictModel) -> None:
        write_whole(self._file(job), output.model_dump_json(by_alias=True))

    def _file(self, job: str) -> Path:
        return self.outputs / f"{job}.json"
