"""Whose turn it is. The rule needs no memory but the results, so a missed night leaves nothing to mend."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import product

from chunkmark.model.workload import Workload
from chunkmark.results.nightly_curves import Curves

Shares = Mapping[str, list[Workload]]

MOST_OVERDUE = 2  # shares that a night takes on beside the one whose turn it is


def split(workloads: Iterable[Workload]) -> Shares:
    """One module at one size: what the front page sets side by side must come from one runner."""
    shares = defaultdict(list)
    for workload in workloads:
        shares[f"curves-{workload.module.lower()}-{workload.size}"].append(workload)
    return dict(sorted(shares.items()))


def age(share: Iterable[Workload], stored: Curves | None, stacks: Iterable[str], day: date) -> float:
    """The days since a share was measured; infinite if it lacks a workload or one of these stacks."""
    return (
        (day - stored.day).days if stored and set(places(share, stacks)) <= set(stored.places) else math.inf
    )


def places(share: Iterable[Workload], stacks: Iterable[str]) -> list[tuple[str, str, str]]:
    """Those of whole curves, as in `Curves.places`."""
    return sorted((stack, w.label, w.benchmark["version"]) for stack, w in product(stacks, share))


def due(ages: Mapping[str, float], day: date) -> list[str]:
    """The share whose turn it is, and then those that lack a month or missed their turn, oldest first.

    Turns go by the calendar, so a share that fails every night cannot keep the others waiting.
    """
    names = sorted(ages)
    turn = day.toordinal() % len(names)
    # Among equals the most recent turn goes first, since the others' next turn comes sooner.
    others = [names[turn - back] for back in range(1, len(names))]
    overdue = sorted((name for name in others if ages[name] > len(names)), key=lambda name: -ages[name])
    return [names[turn], *overdue[:MOST_OVERDUE]]
