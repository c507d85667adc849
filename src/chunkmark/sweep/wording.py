"""A recommendation in words. The terminal and the page say the same things."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chunkmark.render.columns import columns
from chunkmark.render.units import human
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.rankings import Ranking, times_as_long
from chunkmark.sweep.recommendation import Choice, Recommendation

RULE = (
    "A slowdown is a layout's time over that of the fastest for the pattern. Its score is the geometric mean "
    "of its slowdowns, weighted by the shares, and the lowest wins."
)

_MOST_PRINTED = 3


class Cost(NamedTuple):
    """What the recommended layout gives up on one pattern."""

    name: str
    title: str
    share: str
    time: str
    given_up: str
    fastest: str  # the candidate that it gives this up to, if any
    is_slower: bool


def costs(found: Recommendation) -> Iterator[Cost]:
    for ranking in found.rankings:
        result, fastest = found.chosen.results[ranking.name], ranking.candidates[0]
        ratio = times_as_long(ranking.slowdown(result))
        if result is fastest:
            given_up = "nothing"
        else:
            given_up = f"{ratio}, a tie" if result.is_tied and ranking.is_repeated else ratio
        yield Cost(
            ranking.name,
            ranking.title,
            share(found.shares[ranking.name]),
            human(result.mean, "seconds"),
            given_up,
            "" if result is fastest else str(fastest),
            not result.is_tied,
        )


def share(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.01 else f"{fraction:.0%}"


def named(choice: Choice) -> str:
    return f"{choice.layout}, {choice.dask.short_label}"


def reasons(found: Recommendation, present: ChunkLayout | None) -> Iterator[str]:
    """The sentences that say how sure the recommendation is, and what it was compared with."""
    chosen, others = found.chosen, [one for one in found.choices if one is not found.chosen]
    if not others:
        yield "There is no other layout to compare it with."
    elif not found.is_repeated:
        yield f"Its score of {chosen.score:.2f} is the lowest, but with one repetition that may be noise."
    elif tied := found.tied[1:]:
        listed = [f"{named(one)} ({one.score:.2f})" for one in tied]
        yield f"It scores {chosen.score:.2f}. These runs cannot tell it from {_some(listed)}."
    else:
        yield f"It scores {chosen.score:.2f}, and the next layout {others[0].score:.2f}."
    if chosen.tied_dask and found.is_repeated:
        labels = [dask.short_label for dask in chosen.tied_dask]
        yield f"For this layout, {chosen.dask.short_label} ties with {_some(labels)}."
    if chosen.layout == present:
        yield "It is your present layout."
    for one in others:
        if one.layout == present and found.is_repeated:
            ending = "ties with it, so these runs give no reason to change" if one.is_tied else "is slower"
            yield f"Your present layout scores {one.score:.2f} and {ending}."
    if chosen.failures:
        yield f"Every configuration had a failed run, and this one had {chosen.failures}."
    if found.left_out:
        yield f"Left out for failed or missing runs: {_some(list(map(str, found.left_out)))}."


def lines(found: Recommendation, present: ChunkLayout | None, *, is_even: bool) -> Iterator[str]:
    yield f"Recommended: {named(found.chosen)} ({found.verdict})"
    yield from (f"  {sentence}" for sentence in reasons(found, present))
    table = [("pattern", "share", "time", "gives up", "to")]
    table += [(one.title, one.share, one.time, one.given_up, one.fastest) for one in costs(found)]
    yield ""
    yield from (f"  {line}" for line in columns(table, to_the_right={1, 2}).splitlines())
    yield ""
    yield f"  {RULE}"
    if is_even:
        yield "  The shares are even. Give your own mix with --weights, as in --weights write=1 read=5."


def trade_off(ranking: Ranking, rankings: Sequence[Ranking]) -> str:
    """A sentence on the other patterns for which this pattern's winner is slower, the worst first."""
    winner, losses = ranking.chosen, []
    for other in rankings:
        result = other.result(winner.layout, winner.dask)
        if other is not ranking and result and not result.is_tied:
            losses.append((other.slowdown(result), other.title[0].lower() + other.title[1:]))
    parts = [f"{times_as_long(ratio)} for {title}" for ratio, title in sorted(losses, reverse=True)]
    return f"It is slower elsewhere: {'; '.join(parts)}." if parts else ""


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_PRINTED
    return "; ".join(items[:_MOST_PRINTED]) + (f"; and {more} more" if more > 0 else "")
