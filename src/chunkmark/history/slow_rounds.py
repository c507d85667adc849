"""Telling the rounds that met a slow machine, by the reference task that was timed before and after each.

The workload's own time plays no part, so leaving a round out cannot favour a value.
"""

import statistics
from collections.abc import Iterable, Sequence

from chunkmark.model.outcome import Outcome, combine

SLOW = 1.1


def usual_reference(rounds: Iterable[Outcome]) -> float | None:
    """The reference task's time on the undisturbed machine: its lower quartile over these rounds."""
    times = sorted(one.reference_seconds for one in rounds if one.reference_seconds)
    return times[len(times) // 4] if times else None


def kept(rounds: Sequence[Outcome], planned: int) -> Sequence[Outcome]:
    """The planned number of rounds, without those that spare rounds have replaced. A failure always stays."""
    if len(rounds) <= planned:
        return rounds
    return sorted(rounds, key=lambda one: one.reference_seconds or 0)[:planned]


def needs_spare_round(rounds: Sequence[Outcome], planned: int, usual: float | None) -> bool:
    """Whether most of the rounds were slow. The median of the samples withstands fewer."""
    if usual is None or combine(rounds).status != "ok":
        return False
    times = [one.reference_seconds or 0 for one in kept(rounds, planned)]
    return statistics.median_high(times) > SLOW * usual
