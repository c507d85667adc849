"""The one layout to use for a mix of patterns, and what it gives up on each of them.

A layout's slowdown on a pattern is its mean time over that of the pattern's fastest layout. Its score is the
geometric mean of its slowdowns, weighted by the patterns' shares, and the lowest score wins. With even
shares, slowdowns of 1 and 9 score 3, and lose to slowdowns of 2 and 2. A sum of seconds would let the write
drown out every small read. An arithmetic mean of slowdowns would let a third layout change the order of two
others.

Each round gives a score of its own, from processes of its own, and those scores decide which layouts tie.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from chunkmark.stats import ties
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.rankings import Candidate, Ranking, verdict


@dataclass(frozen=True)
class Choice:
    """A layout, with the Dask setup that suits it best."""

    layout: ChunkLayout
    dask: DaskConfig
    tied_dask: list[DaskConfig]  # the other setups that the runs cannot tell from it
    results: dict[str, Candidate]  # by pattern
    score: float
    round_scores: list[float]
    failures: int  # under this Dask setup
    is_tied: bool = True  # whether it has the lowest score, or cannot be told from the layout that has


@dataclass(frozen=True)
class Recommendation:
    shares: Mapping[str, float]
    rankings: list[Ranking]  # of the patterns in `shares`
    choices: list[Choice]  # sorted by score
    left_out: list[ChunkLayout]  # since their runs failed, or lack a pattern

    @property
    def chosen(self) -> Choice:
        return self.tied[0]

    @property
    def tied(self) -> list[Choice]:
        return [one for one in self.choices if one.is_tied]

    @property
    def is_repeated(self) -> bool:
        return any(one.round_scores[1:] for one in self.choices)

    @property
    def verdict(self) -> str:
        return verdict(len(self.choices), len(self.tied), is_repeated=self.is_repeated)


def recommend(rankings: Sequence[Ranking], shares: Mapping[str, float]) -> Recommendation | None:
    """Score every layout, or return None if no layout has a time for every pattern.

    A configuration that had a failed run takes part only if all had one. Its other runs would flatter it,
    since it is the slow runs that reach the time limit.
    """
    weighed = [one for one in rankings if one.name in shares]
    layouts = list(dict.fromkeys(one.layout for ranking in weighed for one in ranking.candidates))
    found = [choice for layout in layouts if (choice := _choice(layout, weighed, shares))]
    choices = sorted([one for one in found if not one.failures] or found, key=lambda one: one.score)
    if not choices:
        return None
    tied = ties.tied([one.round_scores for one in choices])
    marked = [replace(one, is_tied=flag) for one, flag in zip(choices, tied, strict=True)]
    scored = {one.layout for one in choices}
    return Recommendation(shares, weighed, marked, [one for one in layouts if one not in scored])


def _choice(layout: ChunkLayout, rankings: Sequence[Ranking], shares: Mapping[str, float]) -> Choice | None:
    """A layout under the Dask setup that gives it the lowest score."""
    setups = []
    for dask in (one.dask for one in rankings[0].results(layout) if one.dask):
        results = {one.name: result for one in rankings if (result := one.result(layout, dask))}
        if results.keys() == shares.keys() and (round_scores := _round_scores(results, shares)):
            score = _weighted({one.name: one.slowdown(results[one.name]) for one in rankings}, shares)
            failures = results[rankings[0].name].failures
            setups.append(Choice(layout, dask, [], results, score, round_scores, failures))
    usable = [one for one in setups if not one.failures] or setups
    if not usable:
        return None
    # Only the write and the whole read use Dask. If neither has a share, the two count evenly for this step.
    with_dask = {name: shares[name] for name, result in usable[0].results.items() if result.dask}
    with_dask = with_dask if any(with_dask.values()) else dict.fromkeys(with_dask, 1.0)
    usable.sort(key=lambda one: _weighted({name: one.results[name].mean for name in with_dask}, with_dask))
    tied = ties.tied([_round_scores(one.results, with_dask) for one in usable])
    best, *others = (one for one, flag in zip(usable, tied, strict=True) if flag)
    return replace(best, tied_dask=[one.dask for one in others])


def _round_scores(results: Mapping[str, Candidate], shares: Mapping[str, float]) -> list[float]:
    """The weighted time of each round that has all the patterns.

    Ties depend only on the ratios of these, so they need not be divided by the fastest times.
    """
    rounds = set.intersection(*(set(results[name].by_round) for name in shares))
    return [
        _weighted({name: results[name].by_round[number] for name in shares}, shares)
        for number in sorted(rounds)
    ]


def _weighted(values: Mapping[str, float], shares: Mapping[str, float]) -> float:
    """The weighted geometric mean."""
    total = sum(shares.values())
    return math.prod(max(values[name], ties.SHORTEST) ** (share / total) for name, share in shares.items())
