"""Whose turn it is. The rule needs no memory but the results, so a missed night leaves nothing to mend."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date

from chunkmark.measure.catalogue import Workload
from chunkmark.measure.results import Cell

Shares = Mapping[str, list[Workload]]

MOST_OVERDUE = 2  # shares that a night takes on beside the one whose turn it is


def split(workloads: Iterable[Workload]) -> Shares:
    """One module at one size: what the front page sets side by side must come from one runner."""
    shares = defaultdict(list)
    for workload in workloads:
        shares[f"curves-{workload.module.lower()}-{workload.size}"].append(workload)
    return dict(sorted(shares.items()))


def ages(shares: Shares, cells: Iterable[Cell], stacks: Collection[str], day: date) -> dict[str, float]:
    """The days since each share was measured; infinite if it lacks a cell in one of these stacks."""
    measured = {(c.identity, c.workload.label): (day - c.note.day).days for c in cells if c.note}
    return {
        name: max(measured.get((stack, w.label), float("inf")) for stack in stacks for w in workloads)
        for name, workloads in shares.items()
    }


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
