"""What the stages hand to each other, as JSON files in the night's folder.

A job that ran a new release may have written anything, so each output has a strict form and a size limit. The
module `checks` then decides whether it fits the repository.
"""

import re
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from chunkmark.errors import InputError
from chunkmark.model.finding import Finding, PackageChange, Remedy
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import Metric
from chunkmark.results.discoveries import Change, Discovery
from chunkmark.results.strict import Amount, Line, Model, Package, StrictModel, VersionText, read
from chunkmark.system import cache
from chunkmark.system.files import write_whole

JobName = Annotated[str, StringConstraints(pattern=r"^[a-z][\w-]{0,99}$")]
Pins = Annotated[dict[Package, VersionText], Field(max_length=500)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Declaration = dict[Line, Line | bool | Count | list[Count]]  # a probe's choices and sizes

Follows = Callable[[Sequence[PackageChange]], str | None]  # gives the last release before a blamed commit


def one_line(reason: object) -> str:
    """A reason as one short line. It will be published, so the cache's path is removed."""
    text = re.sub(r"[\x00-\x1f\x7f]", " ", str(reason)).replace(str(cache.root()), "<cache>")
    return " ".join(text.split())[:600]


class NewSnapshot(StrictModel):
    day: date
    pins: Pins
    held_back: dict[Package, Line]

    @classmethod
    def of(cls, lock: Lock) -> Self:
        return cls(day=lock.date, pins=dict(lock.pins), held_back=dict(lock.held_back))

    @property
    def lock(self) -> Lock:
        return Lock(self.day, self.pins, self.held_back)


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


class Failure(StrictModel):
    """A workload that runs in one stack and fails in another. If it has culprits, only those differ."""

    workload: Line
    message: Line
    before: Line
    after: Line
    culprits: list[CheckedCulprit] = Field(max_length=50)
    unresolved: Line = ""  # why the search named no culprit
    follows: VersionText | None = None

    @property
    def stacks(self) -> list[str]:
        return [self.before, self.after]


class ComparisonOutput(StrictModel):
    findings: list[CheckedFinding] = Field(max_length=500)
    unblamed: list[UnblamedRegression] = Field(max_length=500)
    failures: list[Failure] = Field(default=[], max_length=500)
    pins: dict[Line, Pins] = Field(default={})  # by a stack's name, for the reproducers


class CheckedChange(StrictModel, Change):
    title: Line
    before: Amount | None = None
    after: Amount | None = None
    ratio: Amount | None = None
    message: Line = ""
    probes: Count
    probe: Declaration
    needs: Declaration
    realistic: Declaration | None = None
    cost: dict[Line, tuple[Amount, Amount]] = Field(default={})
    culprits: list[CheckedCulprit] = Field(default=[], max_length=50)  # type: ignore[assignment]
    unresolved: Line = ""
    latest: None = None
    also: list[Line] = Field(default=[], max_length=100)


class CheckedDiscovery(StrictModel, Discovery):
    before: Line
    after: Line
    probes: Count
    seed: Literal[0]
    compared: Count
    unexamined: Count
    changes: list[CheckedChange] = Field(max_length=100)  # type: ignore[assignment]
    growth: list[Change] = Field(default=[], max_length=0)


class DiscoveryOutput(StrictModel):
    discoveries: list[CheckedDiscovery] = Field(default=[], max_length=50)
    pins: dict[Line, Pins] = Field(default={})  # by a stack's name, for the reproducers
    follows: dict[VersionText, VersionText] = Field(default={})  # the last release before each blamed commit


class CheckedCounts(StrictModel):
    workload: Line
    version: Line
    values: dict[Metric, Count | Amount]
    missing: dict[Metric, Line]
    failed: dict[Metric, Line]


class CountsOutput(StrictModel):
    release: NewSnapshot | None  # today's snapshot, if it has a release that has not been counted
    counts: dict[VersionText, list[CheckedCounts]]  # by a lock's identity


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
