"""The nightly's curves as git keeps them: a file for each share.

asv has a file for each snapshot, so one renewed share changes all of them, and git finds poor deltas among
files whose names end alike. asv's files are therefore unpacked from these, and are not committed.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from chunkmark.model.conditions import Conditions
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.sample import Sample
from chunkmark.model.workload import Workload
from chunkmark.nightly import parcels
from chunkmark.nightly.parcels import Curves
from chunkmark.results.timings import ResultsFolder
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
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
    workloads, network = {(w.label, w.benchmark["version"]): w for w in offered}, Network()
    by_stack = defaultdict(list)
    for curves in filter(None, (read(workspace, share) for share in shares)):
        conditions = Conditions(curves.cpu, curves.cores, network.latency_ms, network.bandwidth_mbps)
        facts = asdict(conditions) | {"sitting": curves.sitting}
        for point in curves.points:
            if workload := workloads.get((point.workload, point.version)):
                samples = [Sample({"time": value}) for value in point.samples]
                outcome = Outcome(point.status, samples, point.number, point.message)
                rounds = {"rounds": point.rounds, "rounds_planned": point.rounds}
                by_stack[point.stack].append((workload, outcome, facts | rounds))
    folder = ResultsFolder(workspace.results)
    locks = [lock for lock in Snapshots(workspace).all() if lock.identity in by_stack]
    for lock in locks:
        folder.describe(MACHINE, _DESCRIPTION)
        folder.save(lock, MACHINE, network, by_stack[lock.identity])
    return sum(len(by_stack[lock.identity]) for lock in locks)
