"""The jobs that run `discover`, and the pairs of stacks that the record of discoveries is due to get."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from packaging.version import Version

from chunkmark.compare.candidates import IndexCandidates
from chunkmark.discover.discovery import Settings, discover
from chunkmark.discover.probe import LAYERS
from chunkmark.discover.report import Report
from chunkmark.discover.sampler import LiveSampler
from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.nightly.outputs import CheckedDiscovery, DiscoveryOutput, Follows, one_line
from chunkmark.results.discoveries import Discovery
from chunkmark.runner.context import RunContext
from chunkmark.stacks import dates, index


class StackPair(NamedTuple):
    before: str
    after: str
    layers: tuple[str, ...] = LAYERS


def for_the_record(baseline: Lock, locks: Sequence[Lock], day: date) -> list[StackPair]:
    """Each zarr release since the baseline against the one before it, and the newest month likewise."""
    stable = index.stable_before(index.releases("zarr"), dates.midnight(day))
    first = Version(baseline.pins["zarr"])
    releases = [f"{baseline.date:%Y-%m}+zarr=={version}" for version in sorted(stable) if version >= first]
    months = [f"{lock.date:%Y-%m}" for lock in locks[-2:]]
    return [
        *(StackPair(*names, ("zarr",)) for names in pairwise(releases)),
        *(StackPair(*names, ("xarray", "dask")) for names in pairwise(months)),
    ]


def is_recorded(after: str, recorded: Iterable[Discovery]) -> bool:
    """Whether the record has this month, or this release in any month's snapshot."""
    return after.rpartition("+")[2] in {one.after.rpartition("+")[2] for one in recorded}


def run(
    context: RunContext,
    pairs: Sequence[StackPair],
    probes: int,
    follows: Follows,
    put: Callable[[DiscoveryOutput], None],
) -> str:
    """Returns a summary in Markdown. A pair that does not install stops no other."""
    output, summaries, problems = DiscoveryOutput(), [], []
    put(output)
    with closing(LiveSampler(context)) as sampler:
        for pair in pairs:
            try:
                before, after = context.stacks.get(pair.before), context.stacks.get(pair.after)
                settings = Settings(probes, layers=pair.layers, most_growth=0)
                found = discover(sampler, IndexCandidates(context.stacks), before, after, settings)
            except ChunkmarkError as error:
                problems.append(f"{pair.after}: {error}")
                continue
            commits = {
                culprit.after: release
                for change in found.changes
                for culprit in change.culprits
                if culprit.after and (release := follows([culprit]))
            }
            output = DiscoveryOutput(
                discoveries=[*output.discoveries, _checked(found, pair)],
                pins=output.pins | {pair.before: dict(before.pins), pair.after: dict(after.pins)},
                follows=output.follows | commits,
            )
            put(output)
            summaries.append(Report(found, [before, after]).markdown())
    if problems:
        raise ChunkmarkError(f"everything is discovered except {' '.join(problems)}")
    return "\n\n".join(summaries)


def _checked(found: Discovery, pair: StackPair) -> CheckedDiscovery:
    fields = found.model_dump(mode="json", by_alias=True)
    fields.update(before=pair.before, after=pair.after)
    for change in fields["changes"]:
        change.update({name: one_line(change[name]) for name in ("message", "unresolved")})
    return CheckedDiscovery.model_validate_json(json.dumps(fields))
