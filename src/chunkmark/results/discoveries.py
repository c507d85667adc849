"""What `discover` found, and the file that keeps it: `results/discoveries.jsonl`, a line for each pair."""

import math
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from chunkmark.model.finding import PackageChange
from chunkmark.model.metrics import Metric
from chunkmark.results import jsonl
from chunkmark.system.files import locked

FILE_NAME = "discoveries.jsonl"

# To rank changes of different metrics together: 1 GB of memory, 100 MB of traffic or 100 requests weigh as
# much as a second of CPU time.
_SECONDS_PER_UNIT = {"cpu-time": 1, "memory": 1e-9, "traffic": 1e-8, "requests": 0.01}


class Latest(BaseModel):
    """Whether the newest releases still had a regression, on the day when it was last measured again."""

    zarr: str
    date: date
    stands: bool


class Change(BaseModel):
    title: str
    metric: Metric | Literal["error", "values"]
    before: float | None = None
    after: float | None = None
    ratio: float | None = None
    verdict: Literal["better", "worse"]
    message: str = ""  # what went wrong, for an error or wrong values
    probes: int
    probe: dict[str, Any]
    needs: dict[str, Any]  # the values of axes without which it does not show
    realistic: dict[str, Any] | None = None  # the probe whose `cost` was measured
    cost: dict[str, tuple[float, float]] = {}  # before and after, by metric
    culprits: list[PackageChange] = []
    unresolved: str = ""  # why the search named no culprit
    latest: Latest | None = None
    also: list[str] = []  # the titles of other changes that the same commit caused

    @property
    def weight(self) -> float:
        """What the change adds or, for a better one, saves, in seconds. A failure outweighs any cost."""
        if self.metric in ("error", "values"):
            return math.inf
        added = sum((after - before) * _SECONDS_PER_UNIT[m] for m, (before, after) in self.cost.items())
        return added if self.verdict == "worse" else -added

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Wrong values come first, then errors, then the rest of the worse, and last the better."""
        return self.verdict == "better", self.metric != "values", -self.weight


class Discovery(BaseModel):
    before: str
    after: str
    probes: int
    seed: int
    generator: int = 1  # the version of the rules that turn a seed into probes
    found: date | None = None  # the day of the run; early records have none
    layers: list[str]
    compared: int  # the probes that ran in both stacks, or that failed only in the later one
    unexamined: int  # hits in counts that were left when the limit on changes was reached
    changes: list[Change]
    growth: list[Change] = []  # in the later stack; `before` is the small array or group, `after` the large


def read(results: Path) -> list[Discovery]:
    return jsonl.read(results / FILE_NAME, Discovery)


def add(results: Path, new: Discovery) -> None:
    """Store a discovery, in place of any earlier one between the same two stacks."""
    with locked(results):
        stored = {(one.after, one.before): one for one in (*read(results), new)}
        records = (
            stored[key].model_dump(mode="json", by_alias=True, exclude_defaults=True)
            for key in sorted(stored)
        )
        jsonl.write(results / FILE_NAME, records)
