"""The nightly's curves as git keeps them: a file for each share.

asv has a file for each snapshot, so one renewed share changes all of them, and git finds poor deltas among
files whose names end alike. asv's files are therefore unpacked from these, and are not committed.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from chunkmark.files import write_whole
from chunkmark.measure.catalogue import Workload
from chunkmark.measure.machine import Conditions
from chunkmark.measure.outcome import Outcome
from chunkmark.measure.results import ResultsFolder
from chunkmark.nightly import parcels
from chunkmark.nightly.parcels import Curves
from chunkmark.s3.link import LinkSettings
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

MACHINE = "github"
FOLDER = "results-nightly"

_DESCRIPTION = {"machine": MACHINE, "cpu": "hosted runners, which vary"}


def _file(workspace: Workspace, share: str) -> Path:
    return workspace.root / FOLDER / f"{share}.json"


def read(workspace: Workspace, share: str) -> Curves | None:
    path = _file(workspace, share)
    return parcels.read(path, Curves) if path.exists() else None


def write(workspace: Workspace, share: str, curves: Curves) -> None:
    write_whole(_file(workspace, share), curves.model_dump_json() + "\n")


def unpack(workspace: Workspace, shares: Iterable[str], offered: Iterable[Workload]) -> int:
    """Into `results/github/`, but for results of an older benchmark or lock. Returns how many."""
    workloads, link = {(w.label, w.benchmark["version"]): w for w in offered}, LinkSettings()
    by_stack = defaultdict(list)
    for curves in filter(None, (read(workspace, share) for share in shares)):
        conditions = Conditions(curves.cpu, curves.cores, link.latency_ms, link.bandwidth_mbps)
        facts = asdict(conditions) | {"sitting": curves.sitting}
        for point in curves.points:
            if workload := workloads.get((point.workload, point.version)):
                outcome = Outcome(point.status, point.samples, point.number, point.message)
                rounds = {"rounds": point.rounds, "rounds_planned": point.rounds}
                by_stack[point.stack].append((workload, outcome, facts | rounds))
    folder = ResultsFolder(workspace.results)
    locks = [lock for lock in Snapshots(workspace).all() if lock.identity in by_stack]
    for lock in locks:
        folder.describe(MACHINE, _DESCRIPTION)
        folder.save(lock, MACHINE, link, by_stack[lock.identity])
    return sum(len(by_stack[lock.identity]) for lock in locks)
