"""The nightly's curves as they are committed: one file for each group of workloads.

asv has one file for each snapshot, so renewing one group would change all of them, and git finds poor deltas
among files whose names end alike. asv's files are therefore unpacked from these, and are not committed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from chunkmark.model.conditions import Conditions
from chunkmark.model.lock import Lock
from chunkmark.model.network import DEFAULT_NETWORK, Network
from chunkmark.model.outcome import Outcome, Status
from chunkmark.model.sample import Sample
from chunkmark.model.workload import Workload
from chunkmark.results import strict
from chunkmark.results.counts import CountsFile
from chunkmark.results.strict import Amount, Line, StrictModel, VersionText
from chunkmark.results.timings import ResultsFolder
from chunkmark.stacks import dates, lock_file
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

MACHINE = "github"
FOLDER = "results-nightly"

_DESCRIPTION = {"machine": MACHINE, "cpu": "hosted runners, which vary"}


class CurvePoint(StrictModel):
    stack: VersionText  # a lock's identity
    workload: Line
    version: Line
    status: Status
    samples: list[Amount] = Field(max_length=1000)
    number: Annotated[int, Field(gt=0, lt=2**53)] | None
    message: str = Field(max_length=2000)
    rounds: int = Field(gt=0, le=100)
    cpu_seconds: Amount | None = None
    cpu_missing: Line = ""
    uses_server: bool | None = None
    machine_bound_samples: int = Field(default=0, ge=0, le=1000)

    @model_validator(mode="after")
    def _has_samples_if_ok(self) -> Self:
        if bool(self.samples) != (self.status == "ok"):
            raise ValueError("only a result that is ok has samples, and it must have some")
        return self


class NightlyCurves(StrictModel):
    """One run's curves of one group. A job's output and the stored file both have this form."""

    format: Literal[1] = 1
    sitting: str = Field(pattern=r"^\d{8}T\d{6}Z-[0-9a-f]{4}$")  # the name of the run
    cpu: Line
    cores: int = Field(gt=0, le=4096)
    last: date  # the date of the newest snapshot
    points: list[CurvePoint]
    network: Literal["region", "plain"] = "plain"

    @property
    def day(self) -> date:
        return date.fromisoformat(self.sitting[:8])

    @property
    def keys(self) -> list[tuple[str, str, str]]:
        """The stack, workload and benchmark version of each point."""
        return sorted((point.stack, point.workload, point.version) for point in self.points)

    @model_validator(mode="after")
    def _has_begun(self) -> Self:
        if self.day > dates.today():
            raise ValueError(f"its run cannot have begun on {self.day}")
        return self


def _file(workspace: Workspace, group: str) -> Path:
    return workspace.root / FOLDER / f"{group}.json"


def read(workspace: Workspace, group: str) -> NightlyCurves | None:
    path = _file(workspace, group)
    return strict.read(path, NightlyCurves) if path.exists() else None


def write(workspace: Workspace, group: str, curves: NightlyCurves) -> None:
    write_whole(_file(workspace, group), curves.model_dump_json() + "\n")


def releases(workspace: Workspace) -> list[Lock]:
    """The snapshots of the days between two months on which new releases were counted, oldest first.

    They are kept out of `envs/`, where each would be a month whose timings all curves lack.
    """
    return [lock_file.read(path) for path in sorted((workspace.root / FOLDER / "releases").glob("*.txt"))]


def add_release(workspace: Workspace, lock: Lock) -> None:
    write_whole(workspace.root / FOLDER / "releases" / f"{lock.name}.txt", lock.text())


def counts_files(workspace: Workspace) -> Callable[[Lock], CountsFile]:
    """Gives a stack's counts under the nightly's network, and reads each file only once."""
    files: dict[str, CountsFile] = {}

    def of(lock: Lock) -> CountsFile:
        if lock.identity not in files:
            files[lock.identity] = ResultsFolder(workspace.results).counts(lock, DEFAULT_NETWORK)
        return files[lock.identity]

    return of


def unpack(workspace: Workspace, groups: Iterable[str], catalogued: Iterable[Workload]) -> int:
    """Write the curves into `results/github/`, and return the number of results.

    Results of an older version of a benchmark, or of a lock that has since changed, are left out. A
    workload that has moved to another group is in two files for a while, and the newer run wins.
    """
    workloads = {(w.label, w.benchmark["version"]): w for w in catalogued}
    stored = sorted(filter(None, (read(workspace, group) for group in groups)), key=lambda one: one.sitting)
    newest = {point.workload: curves for curves in stored for point in curves.points}
    by_place = defaultdict(list)
    for curves in stored:
        network = Network.named(curves.network)
        conditions = Conditions(curves.cpu, curves.cores, network.latency_ms, network.bandwidth_mbps)
        facts = asdict(conditions) | {"sitting": curves.sitting}
        for point in curves.points:
            workload = workloads.get((point.workload, point.version))
            if workload and newest[point.workload] is curves:
                samples = [Sample({"time": value}) for value in point.samples]
                outcome = Outcome(point.status, samples, point.number, point.message)
                rounds = {"rounds": point.rounds, "rounds_planned": point.rounds}
                more = point.model_dump(
                    include={"cpu_seconds", "cpu_missing", "uses_server", "machine_bound_samples"}
                )
                by_place[point.stack, network].append((workload, outcome, facts | rounds | more))
    folder = ResultsFolder(workspace.results)
    locks = {lock.identity: lock for lock in Snapshots(workspace).all()}
    places = [place for place in by_place if place[0] in locks]
    for stack, network in places:
        folder.describe(MACHINE, _DESCRIPTION)
        folder.save(locks[stack], MACHINE, network, by_place[stack, network])
    return sum(len(by_place[place]) for place in places)
