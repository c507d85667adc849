"""Finding a short list of cases in which every valid pair of choices occurs.

After a change of the axes, run this module to extend the list. The pairs within P0 are covered first, by
cases of P0 alone, then those up to P1, and so on. So a feature that an implementation lacks at one priority
hides no fault at a more urgent one. The two formats share little code in any implementation, so each format
gets all its pairs.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

from chunkmark.conformance import cases
from chunkmark.model.conformance import axes
from chunkmark.model.conformance.axes import AXES, PRIORITIES, Value
from chunkmark.model.conformance.case import Case
from chunkmark.system.files import write_whole

ChoicePair = tuple[tuple[str, Value], tuple[str, Value]]
Options = Mapping[str, Sequence[Value]]

_STARTS = 3


def up_to(rank: int, zarr_format: Value) -> Options:
    every = {
        axis: [v for v, choice in values.items() if choice.rank <= rank] for axis, values in AXES.items()
    }
    return every | {"format": [zarr_format]}


def uncovered(found: Iterable[Case], options: Options) -> list[ChoicePair]:
    """The pairs that a valid case could hold, and that none of these exercises."""
    covered = {pair for case in found for pair in exercised(case.choices)}
    choices = [(axis, value) for axis, values in options.items() for value in values]
    pairs = (pair for pair in combinations(choices, 2) if pair[0][0] != pair[1][0] and pair not in covered)
    return [pair for pair in pairs if not axes.conflict(dict(pair)) and _completed(dict(pair), options)]


def exercised(chosen: Mapping[str, Value]) -> set[ChoicePair]:
    """The pairs of choices that a case really tests.

    A case without chunks tests no codec, and a case without missing chunks tests no fill value.
    """
    pairs = set(combinations(((axis, chosen[axis]) for axis in AXES), 2))
    for idle in (("write", "none"), ("shape", "empty")):
        if idle in chosen.items():
            return {pair for pair in pairs if idle in pair}
    if chosen["write"] == "whole" and chosen["dims"] and chosen["fill"] not in ("zero", "null"):
        return {pair for pair in pairs if "fill" not in dict(pair) or "write" in dict(pair)}
    return pairs


def additions(existing: Iterable[Case]) -> list[Case]:
    found, rng = list(existing), random.Random(0)
    count = len(found)
    for (rank, priority), zarr_format in product(enumerate(PRIORITIES), AXES["format"]):
        options = up_to(rank, zarr_format)
        earlier = (case for case in found if case.priority <= priority and case.format == zarr_format)
        lacking = uncovered(earlier, options)
        while lacking:
            climbs = [_climb(lacking[0], set(lacking), options, rng) for _ in range(_STARTS)]
            _, best = max(climbs, key=lambda climb: climb[0])
            found.append(Case.of(best))
            covered = exercised(best)
            lacking = [pair for pair in lacking if pair not in covered]
    return found[count:]


def _completed(chosen: dict[str, Value], options: Options) -> dict[str, Value] | None:
    left = {
        axis: [value for value in values if not axes.conflict(chosen | {axis: value})]
        for axis, values in options.items()
        if axis not in chosen
    }
    if not left:
        return chosen
    axis = min(left, key=lambda axis: len(left[axis]))
    return next(filter(None, (_completed(chosen | {axis: value}, left) for value in left[axis])), None)


def _climb(
    pair: ChoicePair, lacking: set[ChoicePair], options: Options, rng: random.Random
) -> tuple[tuple[int, ...], dict[str, Value]]:
    """Find a case that has this pair and covers many of the lacking ones.

    It starts from a random case, and changes one axis at a time while that covers more pairs or uses more
    defaults.
    """

    def score(chosen: Mapping[str, Value]) -> tuple[int, ...]:
        pairs = exercised(chosen)
        plain = sum(value == axes.default(axis) for axis, value in chosen.items())
        return pair in pairs, len(pairs & lacking), plain

    best = _completed(dict(pair), {axis: rng.sample(values, len(values)) for axis, values in options.items()})
    assert best
    while True:
        near = (best | {axis: value} for axis in options if axis not in dict(pair) for value in options[axis])
        step = max((chosen for chosen in near if not axes.conflict(chosen)), key=score)
        if score(step) <= score(best):
            return score(best), best
        best = step


if __name__ == "__main__":
    everything = cases.ordered([*cases.listed(), *additions(cases.listed())])
    write_whole(cases.LIST, "".join(f"{case.id}\n" for case in everything))
