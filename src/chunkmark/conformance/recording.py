"""The three records: today's matrix, each release of zarr as a writer, and each month against each month."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from packaging.version import Version

from chunkmark.conformance import cases, implementations, stores
from chunkmark.conformance.implementations import Implementation, Implementations
from chunkmark.conformance.matrix import Matrix, WriterReader
from chunkmark.errors import ChunkmarkError
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import PairRun
from chunkmark.results import records
from chunkmark.results.records import PARTS, RecordPart
from chunkmark.stacks import dates, index
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

FIRST_RELEASE = Version("2.16.1")
RELEASE_READERS = ("tensorstore", "zarr")  # one that shares no code with the writers, and one that reads all

# These releases do not import with the packages of their day, so each is run with another pin.
_REPAIRED = {"zarr==2.18.6": "zarr==2.18.6+numcodecs==0.15.1"}
_RELEASES_A_BATCH = 8  # written together, and saved before the next batch begins


class Recorded(NamedTuple):
    runs: dict[RecordPart, list[PairRun]]
    problems: list[str]  # the implementations that did not install or start, and so are not recorded


def record(
    workspace: Workspace,
    say: Callable[[str], None],
    parts: Iterable[RecordPart] = PARTS,
    *,
    new: bool = False,
) -> Recorded:
    """Run these parts, or with `new` only what their records lack, and save the runs as they end."""
    snapshots, folder = Snapshots(workspace), records.folder(workspace)
    plan = MissingPairs(Implementations(Stacks(snapshots, say)))
    kept = {part: records.read(folder, part) for part in parts}  # a damaged file fails before any work
    done = Recorded({part: [] for part in kept}, plan.problems)
    for part, runs in kept.items():
        chosen = cases.select(priorities=["P0"] if part == "months" else [])
        had = covering(runs, chosen) if new else []
        batches = {"matrix": plan.matrix, "releases": plan.releases, "months": plan.months}[part](had)
        if not (batches := list(filter(None, batches))):
            continue
        with stores.opened(snapshots, chosen) as places:
            matrix = Matrix(places, say)
            for batch in batches:
                for ended in matrix.run(batch, chosen):
                    records.add(folder, part, ended)
                    done.runs[part] += ended
            done.problems.extend(map(str, matrix.broken.values()))
    return done


def covering(runs: Iterable[PairRun], chosen: Sequence[Case]) -> list[PairRun]:
    """The newest run of each pair, if it has an outcome for all the chosen cases."""
    return [run for run in records.newest(runs) if run.outcomes.keys() >= set(chosen)]


class MissingPairs:
    """For each part of the records, finds the pairs that the recorded runs (`had`) lack, in batches."""

    def __init__(self, named: Implementations) -> None:
        self._named = named
        self.problems: list[str] = []

    def _get(self, names: Iterable[str]) -> list[Implementation]:
        found = []
        for name in names:
            try:
                found.append(replace(self._named.get(_REPAIRED.get(name, name)), name=name))
            except ChunkmarkError as error:
                self.problems.append(f"{name}: {error}")
        return found

    def matrix(self, had: Sequence[PairRun]) -> list[list[WriterReader]]:
        """The whole matrix if any implementation has a new release, and otherwise nothing."""
        writers = self._get(implementations.WRITERS)
        pairs = list(product(writers, [one for one in writers if one.name in implementations.READERS]))
        known = {(run.writer.name, run.writer.release, run.reader.name, run.reader.release) for run in had}
        return [] if known >= {(w.name, w.release, r.name, r.release) for w, r in pairs} else [pairs]

    def releases(self, had: Sequence[PairRun]) -> list[list[WriterReader]]:
        stable = index.stable_before(index.releases("zarr"), dates.midnight(dates.today()))
        names = [f"zarr=={version}" for version in reversed(stable) if version >= FIRST_RELEASE]
        lacking = _lacking(had, names, RELEASE_READERS)
        writers = self._get(dict.fromkeys(writer for writer, _ in lacking))
        readers = self._get(RELEASE_READERS) if writers else []
        batches = (
            writers[start : start + _RELEASES_A_BATCH] for start in range(0, len(writers), _RELEASES_A_BATCH)
        )
        return [
            [(w, r) for w, r in product(some, readers) if (w.name, r.name) in lacking] for some in batches
        ]

    def months(self, had: Sequence[PairRun]) -> list[list[WriterReader]]:
        names = list(map(str, dates.months(dates.FIRST, dates.today())))
        lacking = _lacking(had, names, names)
        months = {one.name: one for one in self._get(sorted({name for pair in lacking for name in pair}))}
        return [[(months[w], months[r]) for w, r in lacking if w in months and r in months]]


def _lacking(had: Iterable[PairRun], writers: Iterable[str], readers: Iterable[str]) -> list[tuple[str, str]]:
    known = {(run.writer.name, run.reader.name) for run in had}
    return [pair for pair in product(writers, readers) if pair not in known]
