"""The catalogue's groups of workloads, and which of them a night measures.

The rule needs only the date and the stored curves, so a missed night leaves no state to repair.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import product

from chunkmark.model.workload import Workload
from chunkmark.results.nightly_curves import NightlyCurves

WorkloadGroups = Mapping[str, list[Workload]]

MOST_OVERDUE = 2  # the most groups that a night measures besides the scheduled one
_MEASURED_WITH = {"tuned": "xarray_workflow"}  # the dashboard sets tuned settings against the defaults


def split(workloads: Iterable[Workload]) -> WorkloadGroups:
    """Group by module and size, since the curves that the front page compares must come from one runner.

    The large writes of xarray, which are one chart, have a group of their own so that it fits into a job.
    """
    groups = defaultdict(list)
    for workload in workloads:
        module = _MEASURED_WITH.get(workload.module, workload.module)
        is_apart = (module, workload.size) == ("xarray_workflow", "full") and "Write" in workload.name
        groups[f"curves-{module.lower()}-{workload.size}{'-write' if is_apart else ''}"].append(workload)
    return dict(sorted(groups.items()))


def age(group: Iterable[Workload], stored: NightlyCurves | None, stacks: Iterable[str], day: date) -> float:
    """The days since a group was measured, or infinity if its curves lack a workload or a stack."""
    return (day - stored.day).days if stored and set(keys(group, stacks)) <= set(stored.keys) else math.inf


def keys(group: Iterable[Workload], stacks: Iterable[str]) -> list[tuple[str, str, str]]:
    """The keys that complete curves would have, as in `NightlyCurves.keys`."""
    return sorted((stack, w.label, w.benchmark["version"]) for stack, w in product(stacks, group))


def due(ages: Mapping[str, float], day: date) -> list[str]:
    """The scheduled group, and then those that lack a month or missed their night, oldest first.

    The schedule follows the calendar, so a group that fails every night cannot keep the others waiting.
    """
    names = sorted(ages)
    turn = day.toordinal() % len(names)
    # Of equally old groups, the one scheduled most recently goes first, since its next turn is furthest off.
    others = [names[turn - back] for back in range(1, len(names))]
    overdue = sorted((name for name in others if ages[name] > len(names)), key=lambda name: -ages[name])
    return [names[turn], *overdue[:MOST_OVERDUE]]
