"""From probes to changes: screen them all, then confirm and shrink one hit of each cause."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from chunkmark.discover import hits
from chunkmark.discover.hits import FAILURES, Conditions, Hit
from chunkmark.discover.probe import AXES, SIMPLEST, SPARSE, Probe
from chunkmark.discover.sampler import Reading, Request, Sampler
from chunkmark.model.lock import Lock

Contrast = Callable[[Probe], tuple[Request, Request]]  # the two runs of a probe that are compared

# How many runs of each side confirm a hit, and how many judge a step of shrinking. Memory varies with the
# way in which threads overlap.
_RUNS = {"memory": (5, 2), "cpu-time": (7, 3)}
_USUAL_RUNS = (2, 1)
_KEPT_SHARE = 0.5  # of a hit's logarithm, so that shrinking does not slide to another, smaller change
_ATTEMPTS_PER_CHANGE = 3  # shrinking a hit often ends at a change that is already known
_LEAST_GROWTH = math.log(4)
_MAJOR_AXES = ("operation", "store", "scale", "shards", "selection", "format")
# Where the simplest value loses a change, a value on the way there may keep it.
_HALFWAY = (
    ("store", ("zip", "s3fs", "obstore"), "disk"),
    ("shards", ("whole",), "small"),
    ("scale", ("vast",), "sparse"),
    ("scale", ("medium",), "many"),
    ("scale", ("medium",), "large"),
    ("dimensions", (3, 4, 5), 2),
    ("dimensions", (4, 5), 3),
    ("codec", ("blosc", "gzip", "crc32c"), "zstd"),
    ("selection", [one for one in AXES["selection"] if one not in ("whole", "scalar")], "scalar"),
)


@dataclass(frozen=True)
class Cluster:
    hit: Hit  # of the simplest probe
    conditions: Conditions
    probes: int  # how many of the screened probes it explains


@dataclass(frozen=True)
class Clusters:
    found: Sequence[Cluster]
    unexamined: Sequence[Hit]  # those that were left when the limit was reached
    compared: int  # how many probes could be compared


def between(before: Lock, after: Lock) -> Contrast:
    return lambda probe: (Request(before, probe), Request(after, probe))


def changes(sampler: Sampler, before: Lock, after: Lock, probes: Sequence[Probe], most: int) -> Clusters:
    """Up to `most` changes in each direction."""
    investigation = Investigation(sampler, between(before, after))
    return investigation.cluster(*investigation.screen(probes), most)


def growth(sampler: Sampler, lock: Lock, probes: Sequence[Probe], most: int) -> Clusters:
    """Operations that cost more in a large array or group, though they touch the same chunks or members."""
    large = [
        probe
        for probe in probes
        if probe.does.is_local and probe.scale in (("many",) if probe.does.subject == "group" else SPARSE)
    ]
    investigation = Investigation(
        sampler, lambda probe: (Request(lock, probe.but(scale="few")), Request(lock, probe))
    )
    compared, found = investigation.screen(large)
    grown = [hit for hit in found if hit.verdict == "worse" and _LEAST_GROWTH <= hit.size < math.inf]
    return investigation.cluster(compared, grown, most)


class Investigation:
    def __init__(self, sampler: Sampler, contrast: Contrast) -> None:
        self._sampler = sampler
        self._contrast = contrast

    def screen(self, probes: Sequence[Probe]) -> tuple[list[Probe], list[Hit]]:
        """The probes that could be compared, and their hits."""
        pairs = [self._contrast(probe) for probe in probes]
        readings = self._sampler.read([pair[side] for side in (0, 1) for pair in pairs])
        compared, found = [], []
        for probe, before, after in zip(probes, readings, readings[len(probes) :], strict=False):
            if before.status == after.status == "ok" or hits.failure(probe, before, after):
                compared.append(probe)
                found += hits.hits_of(probe, before, after)
        return compared, found

    def cluster(self, compared: Sequence[Probe], found: Sequence[Hit], most: int) -> Clusters:
        """The largest hits come first, except that counts come before CPU times, which are often noise."""
        pending = sorted(found, key=lambda hit: (hit.metric == "cpu-time", hit.metric != "values", -hit.size))
        clusters: list[Cluster] = []
        unexamined = []
        attempts: Counter[str] = Counter()
        while pending:
            suspect = pending.pop(0)
            distinct = sum(one.hit.verdict == suspect.verdict for one in clusters)
            if distinct >= most or attempts[suspect.verdict] >= _ATTEMPTS_PER_CHANGE * most:
                unexamined += [] if suspect.metric == "cpu-time" else [suspect]
                continue
            if not (hit := self.measure(suspect, suspect.probe)):
                continue
            attempts[hit.verdict] += 1
            self._sampler.progress(f"shrinking a hit in {hit.metric}; {len(pending)} more to look at")
            shrunk = self._shrink(hit, [one.conditions for one in clusters if _is_another_cause(one, hit)])
            shown = {one.probe for one in found if one.verdict == hit.verdict and hit.metric in one.moved}
            conditions = hits.conditions_of(shrunk.probe, compared, shown)
            rest = [one for one in pending if not hits.is_explained(one, hit, conditions)]
            _add(clusters, Cluster(shrunk, conditions, 1 + len(pending) - len(rest)))
            pending = rest
        return Clusters(clusters, unexamined, len(compared))

    def _shrink(self, hit: Hit, others: Sequence[Conditions]) -> Hit:
        """Simplify one axis after another, for as long as most of the change stays.

        It keeps out of the probes in which other changes show, since one of those would stand in for this
        one.
        """
        best = hit
        tried: list[Conditions] = []
        while step := next((one for one in _simplifications(best.probe) if one not in tried), None):
            tried.append(step)
            probe = best.probe.but(**step)
            if probe == best.probe or any(hits.meets(probe, other) for other in others):
                continue
            found = self.measure(hit, probe, is_quick=True)
            if found and found.size >= _KEPT_SHARE * hit.size:
                best = found
        return best if best is hit else self.measure(hit, best.probe) or hit

    def measure(self, like: Hit, probe: Probe, is_quick: bool = False) -> Hit | None:
        """The same kind of hit in this probe, if every run shows it."""
        metric, runs = like.metric, _RUNS.get(like.metric, _USUAL_RUNS)[is_quick]
        befores: list[float] = []
        afters: list[float] = []
        found = None
        for repeat in range(runs):
            before, after = self.pair(probe, repeat, "cpu-time" if metric == "cpu-time" else None)
            if metric in FAILURES:
                if not (found := hits.failure(probe, before, after)) or found.metric != metric:
                    return None
                continue
            if metric not in before.values or metric not in after.values:
                return None
            befores.append(before.values[metric])
            afters.append(after.values[metric])
            found = replace(like, probe=probe, before=min(befores), after=min(afters))
            if found.verdict != like.verdict or not hits.has_moved(metric, found.before, found.after):
                return None
        return found if metric in FAILURES or _are_apart(metric, befores, afters) else None

    def pair(
        self, probe: Probe, repeat: int = 0, only: str | None = None, realistic: bool = False
    ) -> list[Reading]:
        """The readings before and after. The two take turns to go first."""
        order = -1 if repeat % 2 else 1
        requests = [
            replace(one, repeat=repeat, only=only, realistic=realistic) for one in self._contrast(probe)
        ]
        return self._sampler.read(requests[::order])[::order]


def _is_another_cause(cluster: Cluster, hit: Hit) -> bool:
    """Whether a like change needs a simplest value, such as a store in memory, that this hit lacks."""
    simplest = {axis: value for axis, value in cluster.conditions.items() if value == SIMPLEST[axis]}
    is_alike = cluster.hit.verdict == hit.verdict and hit.metric in cluster.hit.moved
    return is_alike and not hits.meets(hit.probe, simplest)


def _are_apart(metric: str, befores: Sequence[float], afters: Sequence[float]) -> bool:
    """Whether no value of one side reaches the other's. One slow CPU time is put down to the machine."""
    lower, higher = sorted([sorted(befores), sorted(afters)])
    return lower[-2 if metric == "cpu-time" else -1] < higher[0]


def _simplifications(probe: Probe) -> Iterator[Conditions]:
    """The steps towards a simpler probe.

    The minor axes seldom matter, so they are first tried all at once.
    """
    yield {axis: value for axis, value in SIMPLEST.items() if axis not in _MAJOR_AXES}
    yield from ({axis: SIMPLEST[axis]} for axis in probe.choices if axis != "operation")
    yield from ({"operation": name} for name in probe.does.simpler)
    yield from ({axis: value} for axis, values, value in _HALFWAY if getattr(probe, axis) in values)


def _add(clusters: list[Cluster], new: Cluster) -> None:
    """Two hits are one change if they shrink to the same probe, or to two variants of one."""
    for at, old in enumerate(clusters):
        if old.hit.verdict == new.hit.verdict and (old.hit.probe == new.hit.probe or _are_variants(old, new)):
            clusters[at] = replace(old, probes=old.probes + new.probes)
            return
    clusters.append(new)


def _are_variants(one: Cluster, other: Cluster) -> bool:
    """Whether the same metric moved alike in two probes that differ in one axis, other than operation and
    store.

    For example, a fault of the delta filter shrinks to int16 from one hit and to uint8 from another.
    """
    first, second = one.hit, other.hit
    differing = [axis for axis, value in vars(first.probe).items() if getattr(second.probe, axis) != value]
    if first.metric != second.metric or len(differing) != 1 or differing[0] in ("operation", "store"):
        return False
    if first.metric in FAILURES:
        return first.metric == "values" or hits.place(first) == hits.place(second)
    return max(first.size, second.size) <= 2 * min(first.size, second.size)
