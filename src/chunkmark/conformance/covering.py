"""Finding a short list of cases in which every valid pair of choices occurs.

After a change of the axes, run this module to extend the list. The pairs within P0 are covered first, by
cases of P0 alone, then those up to P1, and so on. So a feature that an implementation lacks at one priority
hides no fault at a more urgent one. The two formats share little code in any implementation, so each format
gets all its pairs.

The added choices, such as filters and xarray, would triple the list if they met every other choice. Each is
listed alone, and in the company of a few choices under which faults tend to show.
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
# A company's choices are tried in order, and those that do not go with the added choice are left out.
_SHARDED: dict[str, Value] = {"sharding": "end", "shape": "ragged", "codec": "zstd", "read": "partial"}
_COMPANIES: list[dict[str, Value]] = [
    {"dims": 1, "shape": "ragged", "values": "extreme", "fill": "value", "codec": "gzip", "write": "partial"},
    {"dims": 3, "endian": "big", "order": "F"},
]
_LIBRARY_AXES = ("write_api", "blocks", "cf", "read_api")
# Every valid pair of the added choices on these axes is listed too.
_CROSSED = (("write_api", "blocks"), ("write_api", "cf"), ("resize", "node"))


def up_to(rank: int, zarr_format: Value) -> Options:
    every = {
        axis: [v for v, choice in values.items() if choice.rank <= rank and not choice.added]
        for axis, values in AXES.items()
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
        earlier = (
            case
            for case in found
            if case.priority <= priority and case.format == zarr_format and not case.added
        )
        lacking = uncovered(earlier, options)
        while lacking:
            climbs = [_climb(lacking[0], set(lacking), options, rng) for _ in range(_STARTS)]
            _, best = max(climbs, key=lambda climb: climb[0])
            found.append(Case.of(best))
            covered = exercised(best)
            lacking = [pair for pair in lacking if pair not in covered]
    return found[count:]


def _added(axis: str) -> list[Value]:
    return [value for value, choice in AXES[axis].items() if choice.added]


def _simplest(chosen: Mapping[str, Value], company: Mapping[str, Value]) -> list[Case]:
    """The case with these choices and as much of the company as fits, in each format that allows them."""
    options = {axis: [company.get(axis, axes.default(axis)), *AXES[axis]] for axis in AXES}
    starts = ({**chosen, "format": zarr_format} for zarr_format in AXES["format"])
    found = (_completed(start, options) for start in starts if not axes.conflict(start))
    return [Case.of(one) for one in found if one]


def alone() -> list[Case]:
    """The simplest case of each added choice, in each format."""
    return cases.ordered(case for axis in AXES for v in _added(axis) for case in _simplest({axis: v}, {}))


def of_added_choices() -> list[Case]:
    found = alone()
    for axis in AXES:
        for value in _added(axis):
            found += [case for case in _simplest({axis: value}, _SHARDED) if case.format == 3]
            for company in [] if axis in _LIBRARY_AXES else _COMPANIES:
                found += _simplest({axis: value}, company)
    for first, second in _CROSSED:
        for one, other in product(_added(first), _added(second)):
            found += _simplest({first: one, second: other}, {})
    for store in ("http", "gcs", "azure"):  # xarray lists a group's arrays, to consolidate their metadata
        found += _simplest({"write_api": "xarray", "read_api": "xarray", "store": store}, {})
    return cases.ordered([*found, *_simplest({"write_api": "xarray", "store": "icechunk"}, {})])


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
    everything = cases.ordered([*cases.listed(), *additions(cases.listed()), *of_added_choices()])
    write_whole(cases.LIST, "".join(f"{case.id}\n" for case in everything))
