"""Naming the culprits of a change, with the search that `blame` uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chunkmark.compare.candidates import Candidates
from chunkmark.compare.culprits import CulpritSearch
from chunkmark.compare.judges import BrokenError, Judgement
from chunkmark.discover.hits import FAILURES, Hit
from chunkmark.discover.investigation import Investigation, between
from chunkmark.discover.probe import probe_of
from chunkmark.discover.sampler import Request, Sampler
from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock
from chunkmark.results.discoveries import Change

_RUNS = {"memory": 3, "cpu-time": 5}


@dataclass(frozen=True)
class ProbeJudge:
    """A stack has the change if it fails in the same way, or is at least halfway there as a factor."""

    sampler: Sampler
    baseline: Lock
    hit: Hit

    def judge(self, lock: Lock) -> Judgement:
        hit, metric = self.hit, self.hit.metric
        if metric in FAILURES:
            (reading,) = self.sampler.read([Request(lock, hit.probe)])
            has_failed = reading.status == {"values": "wrong", "error": "error"}[metric]
            if not has_failed and reading.status == "absent":
                raise BrokenError("the stack lacks a feature that the probe uses")
            return Judgement(has_failed, 0, has_failed, "failures")
        investigation = Investigation(self.sampler, between(self.baseline, lock))
        only = metric if metric == "cpu-time" else None
        pairs = [investigation.pair(hit.probe, repeat, only) for repeat in range(_RUNS.get(metric, 1))]
        for reading in (reading for pair in pairs for reading in pair if metric not in reading.values):
            raise BrokenError(f"the probe has no {metric} there: {reading.message or reading.status}")
        before, value = (min(pair[side].values[metric] for pair in pairs) for side in (0, 1))
        found = Hit(hit.probe, metric, before, value)
        has_step = found.verdict == hit.verdict and found.size >= min(hit.size / 2, math.log(3))
        return Judgement(has_step, before, value, metric)


def judge_again(sampler: Sampler, change: Change, before: Lock, latest: Lock) -> Judgement | None:
    """Whether a later stack still has a recorded change. None means that its probe cannot be run there."""
    hit = Hit(probe_of(change.probe), change.metric, change.before or 0, change.after or 0)
    try:
        return ProbeJudge(sampler, before, hit).judge(latest)
    except BrokenError:
        return None


def find(
    sampler: Sampler, candidates: Candidates, ends: tuple[Lock, Lock], hit: Hit
) -> Sequence[PackageChange]:
    """Raises UnresolvedError if no culprit can be named."""
    search = CulpritSearch(candidates, ends, ProbeJudge(sampler, ends[0], hit), sampler.progress)
    return search.narrow(likeliest=["zarr", hit.probe.does.layer, hit.probe.store]).culprits
