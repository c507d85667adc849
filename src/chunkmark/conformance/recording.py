"""The three records: today's matrix, each release of zarr as a writer, and each month against each month."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from packaging.version import Version

from chunkmark.conformance import cases, covering, diagnosis, implementations, stores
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
_READERS_A_SAVE = 12  # each save starts the referee and rewrites the record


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
    named = Implementations(Stacks(snapshots, say))
    plan = MissingPairs(named)
    kept = {part: records.read(folder, part) for part in parts}  # a damaged file fails before any work
    done = Recorded({part: [] for part in kept}, plan.problems)
    for part, runs in kept.items():
        chosen, had = cases_of(part), runs if new else []
        lacking = {"matrix": plan.matrix, "releases": plan.releases, "months": plan.months}[part]
        batches = list(filter(None, lacking(complete(had, chosen))))
        if part == "matrix" and plan.matrix(records.newest(had)):  # a new release renews every pair
            had = []
        for pairs, some in _until_complete(batches, had, chosen, partial(records.read, folder, part)):
            with stores.opened(snapshots, some) as places:
                matrix = Matrix(places, say)
                for ended in _diagnosed(matrix, pairs, some, named.referee(), shrinking=part == "matrix"):
                    records.add(folder, part, ended)
                    done.runs[part] += ended
                done.problems.extend(
                    str(one) for one in matrix.broken.values() if str(one) not in done.problems
                )
    return done


def cases_of(part: RecordPart) -> list[Case]:
    """The months meet each other in over a thousand pairs, so they get P0 and each added choice alone."""
    if part != "months":
        return cases.select()
    return cases.ordered([*cases.select(priorities=["P0"]), *covering.alone()])


def complete(runs: Iterable[PairRun], chosen: Sequence[Case]) -> list[PairRun]:
    """The newest run of each pair, if it has an outcome for all the chosen cases."""
    wanted = set(chosen)
    return [run for run in records.newest(runs) if run.outcomes.keys() >= wanted]


def _until_complete(
    batches: Sequence[Sequence[WriterReader]],
    had: Sequence[PairRun],
    chosen: Sequence[Case],
    recorded: Callable[[], Sequence[PairRun]],
) -> Iterator[tuple[list[WriterReader], Sequence[Case]]]:
    """The cases that each pair lacks, and once those are recorded, the ones that have turned out stale.

    An adapter reports its package versions only once it runs. If one differs from the earlier run's, as after
    a release of numpy, `records.newest` drops the earlier outcomes, so their cases must be run again.
    """
    yield from _jobs(batches, had, chosen)
    now = recorded()
    earlier, later = (
        {(r.writer.name, r.reader.name): r for r in records.newest(runs)} for runs in (had, now)
    )
    ran = {names for names in earlier if later[names] != earlier[names]}
    yield from _jobs(
        [[(w, r) for w, r in batch if (w.name, r.name) in ran] for batch in batches], now, chosen
    )


def _jobs(
    batches: Iterable[Sequence[WriterReader]], had: Iterable[PairRun], chosen: Sequence[Case]
) -> Iterator[tuple[list[WriterReader], Sequence[Case]]]:
    """Split each batch by the cases that its pairs lack. A pair with a new release in it lacks them all."""
    known = {
        (run.writer.name, run.writer.release, run.reader.name, run.reader.release): run
        for run in records.newest(had)
    }
    for batch in batches:
        by_cases: dict[tuple[Case, ...], list[WriterReader]] = defaultdict(list)
        for writer, reader in batch:
            run = known.get((writer.name, writer.release, reader.name, reader.release))
            by_cases[tuple(case for case in chosen if not (run and case in run.outcomes))].append(
                (writer, reader)
            )
        yield from ((pairs, some) for some, pairs in by_cases.items() if some)


def _diagnosed(
    matrix: Matrix,
    pairs: Sequence[WriterReader],
    chosen: Sequence[Case],
    referee: Implementation,
    *,
    shrinking: bool,
) -> Iterator[list[PairRun]]:
    """The runs, in portions to be saved.

    Only the matrix is shrunk, since that keeps the adapters of all failing pairs running at once.
    """
    if shrinking:
        yield diagnosis.with_smallest(
            diagnosis.with_sides(matrix.all(pairs, chosen), matrix, referee), matrix, pairs
        )
        return
    for portion in _portions(matrix.run(pairs, chosen)):
        yield diagnosis.with_sides(portion, matrix, referee)


def _portions(by_reader: Iterator[list[PairRun]]) -> Iterator[list[PairRun]]:
    while some := list(islice(by_reader, _READERS_A_SAVE)):
        yield [run for runs in some for run in runs]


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
