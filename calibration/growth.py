"""How much a year of nights adds to the repository, once git has packed it.

It follows the nightly's own rule for whose turn it is, and writes its files into a scratch
repository. Nothing is measured: the samples are the recorded history's values with seeded noise, and a new
month repeats the newest. Run it from the checkout: `python calibration/growth.py [NIGHTS]`.
"""

import math
import random
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload
from chunkmark.nightly import groups, plan
from chunkmark.nightly.jobs import point_of
from chunkmark.results import nightly_curves
from chunkmark.results.nightly_curves import NightlyCurves
from chunkmark.results.timings import ResultsFolder, StoredResult
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.git import git
from chunkmark.workspace import Workspace

SAMPLES = 15  # of a timing, in all its rounds: somewhat more than is usual in the recorded history
noise = random.Random(0)


def outcome(workload: Workload, recorded: StoredResult | None) -> Outcome:
    if recorded and recorded.value is None:
        return Outcome("skipped")
    value = recorded.value if recorded and recorded.value else 1.0
    if not workload.is_timed:
        return Outcome.of([value])
    return Outcome.of([value * noise.lognormvariate(0, 0.1) for _ in range(SAMPLES)], 1)


def curves(
    group: Sequence[Workload],
    locks: Sequence[Lock],
    recorded: dict[tuple[str, str], StoredResult],
    number: int,
) -> NightlyCurves:
    points = [
        point_of(lock, workload, outcome(workload, recorded.get((lock.identity, workload.label))), 3)
        for lock in locks
        for workload in group
    ]
    return NightlyCurves(
        sitting=f"20240101T000000Z-{number:04x}", cpu="any", cores=4, last=locks[-1].date, points=points
    )


def packed_bytes(repository: str) -> int:
    git("-C", repository, "gc", "--quiet")
    return sum(path.stat().st_size for path in Path(repository).glob(".git/objects/pack/*.pack"))


def main(nights: str = "365") -> None:
    checkout = Workspace.at()
    recorded = {(c.identity, c.workload.label): c for c in ResultsFolder(checkout.results).read("reference")}
    locks, known = Snapshots(checkout).all(), groups.split(plan.workloads(checkout))
    ages, start, renewed = dict.fromkeys(known, math.inf), locks[-1].date, 0
    with tempfile.TemporaryDirectory() as repository:
        git("init", "--quiet", repository)
        scratch = Workspace(Path(repository))
        for day in (start + timedelta(night + 1) for night in range(int(nights))):
            if day.day == 1:
                locks.append(replace(locks[-1], date=day))
            ages = {name: math.inf if day.day == 1 else age + 1 for name, age in ages.items()}
            for name in groups.due(ages, day):
                nightly_curves.write(scratch, name, curves(known[name], locks, recorded, renewed))
                ages[name], renewed = 0, renewed + 1
            git("-C", repository, "add", nightly_curves.FOLDER)
            git(
                "-C",
                repository,
                "-c",
                "user.name=growth",
                "-c",
                "user.email=growth",
                "commit",
                "-m",
                str(day),
            )
        files = sum(path.stat().st_size for path in scratch.root.glob(f"{nightly_curves.FOLDER}/*"))
        print(f"{nights} nights renewed {renewed} shares")
        print(f"history {packed_bytes(repository) / 1e6:.1f} MB packed, files {files / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
