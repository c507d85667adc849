"""Record what `discover` finds in each zarr release, and in each month's xarray and Dask probes.

It skips the pairs that `results/discoveries.jsonl` already has from as many of today's probes, so the same
command goes on after an interruption, adds new releases and months, or deepens the record with a larger
--probes. With `latest`, it measures each recorded regression again in today's stack, and notes if it stands.
"""

import argparse
import itertools
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from chunkmark.compare.candidates import IndexCandidates
from chunkmark.discover.culprits import judge_again
from chunkmark.discover.discovery import Settings, discover
from chunkmark.discover.probe import GENERATOR
from chunkmark.discover.sampler import LiveSampler
from chunkmark.model.network import Network
from chunkmark.results import discoveries
from chunkmark.results.discoveries import Latest
from chunkmark.runner.context import run_context
from chunkmark.stacks import dates, index
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

FIRST_RELEASE = Version("2.18.0")


def months() -> list[str]:
    return [f"{day:%Y-%m}" for day in dates.months(dates.FIRST, dates.today())]


def release_pairs(stacks: Stacks) -> list[tuple[str, str]]:
    """Both releases of a pair go into one snapshot, so that other packages move only where zarr needs it.

    That is the first snapshot that has the later release's series, such as 3.1, or else the last one.
    """
    stable = index.stable_before(index.releases("zarr"), datetime.now(UTC))
    series = {month: Version(stacks.get(month).pins["zarr"]).release[:2] for month in months()}
    pairs = []
    for old, new in itertools.pairwise(sorted(one for one in stable if one >= FIRST_RELEASE)):
        base = next((month for month in series if series[month] >= new.release[:2]), months()[-1])
        pairs.append((f"{base}+zarr=={old}", f"{base}+zarr=={new}"))
    return pairs


def check_latest(sampler: LiveSampler, stacks: Stacks, results: Path) -> None:
    latest = stacks.get("latest")
    for found in discoveries.read(results):
        for change in (one for one in found.changes if one.verdict == "worse"):
            if now := judge_again(sampler, change, stacks.get(found.before), latest):
                change.latest = Latest(zarr=latest.pins["zarr"], date=dates.today(), stands=now.has_step)
        discoveries.add(results, found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["releases", "months", "latest"])
    parser.add_argument("only", nargs="*", help="only the pairs that end in these releases or months")
    parser.add_argument("--probes", type=int, default=Settings.probes)
    parser.add_argument("--most-changes", type=int, default=Settings.most_changes)
    parser.add_argument(
        "--no-blame", action="store_true", help="search for no culprits, and so build no stacks"
    )
    parser.add_argument("--jobs", type=int, help="probes to run at once")
    parser.add_argument("--again", action="store_true", help="also the pairs that are already recorded")
    given = parser.parse_args()
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    settings = Settings(given.probes, layers=["zarr"], most_changes=given.most_changes, most_growth=0)
    if given.what == "releases":
        pairs = release_pairs(stacks)
    else:
        pairs, settings = list(itertools.pairwise(months())), replace(settings, layers=["xarray", "dask"])
    done = {
        (one.before, one.after)
        for one in discoveries.read(workspace.results)
        if one.probes >= given.probes and one.generator == GENERATOR
    }
    # Counts do not mind other runs, so a workspace of its own keeps this from waiting for the checkout's.
    with (
        TemporaryDirectory() as folder,
        run_context(Workspace(Path(folder)), stacks, Network(latency_ms=0), lambda text: None) as context,
        closing(LiveSampler(context, given.jobs)) as sampler,
    ):
        if given.what == "latest":
            check_latest(sampler, stacks, workspace.results)
            return
        for pair in reversed(pairs):
            if (given.only and pair[1].rpartition("=")[2] not in given.only) or (
                pair in done and not given.again
            ):
                continue
            before, after = map(stacks.get, pair)
            candidates = None if given.no_blame else IndexCandidates(stacks)
            found = discover(sampler, candidates, before, after, settings)
            discoveries.add(workspace.results, found.model_copy(update={"before": pair[0], "after": pair[1]}))
            print(f"{pair[0]} -> {pair[1]}: {len(found.changes)} changes", flush=True)


if __name__ == "__main__":
    main()
