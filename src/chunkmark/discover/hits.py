"""Hits: probes whose two readings differ by enough to look into, and which of them share a cause."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from chunkmark.discover.probe import Probe
from chunkmark.discover.sampler import Reading

# A metric has moved if it changed by both this factor and this amount.
LIMITS = {
    "requests": (1.2, 1),
    "traffic": (1.3, 16_000),
    "calls": (1.25, 150),
    "memory": (1.4, 64_000),
    "cpu-time": (1.6, 0.001),
}
FAILURES = ("values", "error")

_FEWEST_TO_EXCLUDE = 4  # probes

Conditions = Mapping[str, Any]  # a value for some of the axes


@dataclass(frozen=True)
class Hit:
    probe: Probe
    metric: str  # one of LIMITS or FAILURES
    before: float = 0
    after: float = 0
    message: str = ""  # of a failure
    moved: Collection[
        str
    ] = ()  # every metric that moved in the same direction; one fault often fails both ways

    @property
    def verdict(self) -> Literal["better", "worse"]:
        return "worse" if self.metric in FAILURES or self.after > self.before else "better"

    @property
    def size(self) -> float:
        """The logarithm of the factor, whichever its direction."""
        return math.inf if self.metric in FAILURES else _size(self.metric, self.before, self.after)


def _size(metric: str, before: float, after: float) -> float:
    floor = LIMITS[metric][1] / 2  # keeps a change from zero finite
    return abs(math.log(max(after, floor) / max(before, floor)))


def has_moved(metric: str, before: float, after: float) -> bool:
    factor, amount = LIMITS[metric]
    return abs(after - before) >= amount and max(before, after) >= factor * min(before, after)


def failure(probe: Probe, before: Reading, after: Reading) -> Hit | None:
    """A probe that used to work and now raises, or that now gives wrong values."""
    if after.status == "error" and before.status == "ok":
        return Hit(probe, "error", message=after.message, moved=FAILURES)
    if after.status == "wrong" and before.status in ("ok", "error"):
        return Hit(probe, "values", message=after.message, moved=FAILURES)
    return None


def hits_of(probe: Probe, before: Reading, after: Reading) -> list[Hit]:
    """At most one hit in each direction, named after the steadiest metric among those that moved most."""
    if failed := failure(probe, before, after):
        return [failed]
    pairs = {
        m: (before.values[m], after.values[m]) for m in LIMITS if m in before.values and m in after.values
    }
    hits = []
    for is_worse in (True, False):
        moved = [m for m, (old, new) in pairs.items() if has_moved(m, old, new) and (new > old) == is_worse]
        if counts := [metric for metric in moved if metric != "cpu-time"] or moved:
            largest = max(_size(metric, *pairs[metric]) for metric in counts)
            metric = next(metric for metric in counts if _size(metric, *pairs[metric]) >= largest / 2)
            hits.append(Hit(probe, metric, *pairs[metric], moved=moved))
    return hits


def meets(probe: Probe, conditions: Conditions) -> bool:
    """A change that shows in small shards is taken to need shards of any size."""
    return all(
        getattr(probe, axis) == value or (axis, value, probe.shards) == ("shards", "small", "whole")
        for axis, value in conditions.items()
    )


def conditions_of(shrunk: Probe, screened: Sequence[Probe], shown: Collection[Probe]) -> dict[str, Any]:
    """The values that a probe must share with a shrunk one to be taken for the same change.

    They start as those that shrinking could not simplify. Shrinking cannot tell whether a simplest value is
    needed too, such as a store in memory, so the screening decides: the value is added if probes with it
    show the change at least three times as often as those without.
    """
    conditions = dict(shrunk.choices)

    def matters(axis: str) -> bool | None:
        others = {name: value for name, value in conditions.items() if name != axis}
        alike = [probe for probe in screened if meets(probe, others)]
        same = [probe in shown for probe in alike if getattr(probe, axis) == getattr(shrunk, axis)]
        different = [probe in shown for probe in alike if getattr(probe, axis) != getattr(shrunk, axis)]
        if len(different) < _FEWEST_TO_EXCLUDE or not any(same):
            return None
        return sum(same) / len(same) >= 3 * (sum(different) + 0.5) / len(different)

    for axis in ("operation", "store", "shards", "codec", "format", "selection", "dtype", "filter"):
        if axis not in conditions and matters(axis):
            conditions[axis] = getattr(shrunk, axis)
    return conditions


def is_explained(hit: Hit, change: Hit, conditions: Conditions) -> bool:
    """Whether a hit is taken for another case of a change. One that is far larger has a cause of its own."""
    if hit.verdict != change.verdict or not set(hit.moved) & {change.metric, *change.moved}:
        return False
    if hit.metric == "error" and place(hit) == place(change):
        return True
    # Sizes only decide how clearly a cause shows, so they need not match.
    apart_from_size = {axis: one for axis, one in conditions.items() if axis not in ("scale", "dimensions")}
    return meets(hit.probe, apart_from_size or conditions) and hit.size <= 2 * change.size


def place(hit: Hit) -> tuple[str, str]:
    """The type of an error, and the line that raised it."""
    return hit.message.partition(":")[0], hit.message.rpartition(" (in ")[2]
