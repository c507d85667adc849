"""Running writers against readers.

A writer writes each case once, and a reader reads identical bytes once. A parallel write is repeated,
since a race need not show at once, and its case passes only if every one of the stores is read correctly.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from chunkmark.conformance import judge, requests, stores
from chunkmark.conformance.adapter import Adapter, Declaration
from chunkmark.conformance.implementations import Implementation
from chunkmark.conformance.stores import CaseStores
from chunkmark.errors import ChunkmarkError
from chunkmark.model.conformance.axes import PARALLEL_WRITES
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant, Stage
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots

WriterReader = tuple[Implementation, Implementation]

TIMEOUT = 30.0
PARALLEL_REPEATS = 3
_MOST_AT_ONCE = 8


class StartError(ChunkmarkError):
    """This implementation does not install or start here, though others may."""


class _Written(NamedTuple):
    address: Mapping[str, str]  # for readers
    digest: str
    origin: str  # the `store` that the writer was given


class Running(NamedTuple):
    adapter: Adapter
    declared: Declaration
    party: Participant


class _WriterOutput(NamedTuple):
    writer: Participant
    stores: dict[Case, list[_Written] | CaseOutcome]


@dataclass
class Matrix:
    stores: CaseStores
    step: Callable[[str], None]
    timeout: float = TIMEOUT
    keep: Path | None = None
    broken: dict[str, StartError] = field(default_factory=dict)  # what did not start, by name; it is skipped
    # The store on which a read failed, by the names of the writer and the reader.
    failed_on: dict[tuple[str, str, Case], _Written] = field(default_factory=dict)
    _read: dict[tuple[str, Case, str], CaseOutcome] = field(default_factory=dict)
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def all(self, pairs: Sequence[WriterReader], cases: Sequence[Case]) -> list[PairRun]:
        """Run all pairs, and return their results in the order of the pairs."""
        ran = {(run.writer.name, run.reader.name): run for runs in self.run(pairs, cases) for run in runs}
        return [
            ran[writer.name, reader.name] for writer, reader in pairs if (writer.name, reader.name) in ran
        ]

    def one(self, writer: Running, reader: Running, case: Case) -> CaseOutcome:
        """Run one more case with adapters that are started already."""
        return self._outcome(writer.party, reader, case, self._write_one(writer, case))

    def run(self, pairs: Sequence[WriterReader], cases: Sequence[Case]) -> Iterator[list[PairRun]]:
        """Write with every writer, and then yield the results of one reader after another."""
        writers, readers = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        self._cancelled.clear()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
            try:
                written = dict(
                    zip(writers, pool.map(lambda one: self._write(one, cases), writers), strict=True)
                )

                def outputs(reader: Implementation) -> list[_WriterOutput]:
                    return [output for writer, one in pairs if one == reader and (output := written[writer])]

                yield from pool.map(lambda reader: self._read_all(reader, outputs(reader)), readers)
            finally:
                self._cancelled.set()
                pool.shutdown(cancel_futures=True)
                self._cancelled.clear()

    @contextmanager
    def started(self, one: Implementation) -> Iterator[Running]:
        try:
            command, variables = one.prepare(self.stores.packages)
        except ChunkmarkError as error:
            raise StartError(str(error)) from error
        variables = self.stores.variables(own=bool(one.command)) | dict(variables)
        # Our own adapters run in the scratch folder, since a crash may leave a core file.
        scratch = None if one.command else self.stores.worker_env.scratch
        with closing(Adapter(Worker(command, variables, scratch, self._cancelled), self.timeout)) as adapter:
            try:
                declared = adapter.start()
            except GuestError as error:
                cause = self.stores.portable(str(error), {})
                raise StartError(f"the adapter of {one.name} does not start: {cause}") from error
            versions = {stores.printable(name): stores.printable(v) for name, v in declared.versions.items()}
            yield Running(adapter, declared, Participant(one.name, one.pinned, versions, one.command))

    def _write(self, writer: Implementation, cases: Sequence[Case]) -> _WriterOutput | None:
        self.step(f"writing with {writer.name}")
        try:
            with self.started(writer) as running:
                output = _WriterOutput(
                    running.party, {case: self._write_one(running, case) for case in cases}
                )
        except StartError as error:
            self.broken[writer.name] = error
            return None
        for case, written in output.stores.items():
            if self.keep and isinstance(written, list):
                _copy(Path(written[0].origin), self.keep / quote(writer.name, "=@+") / case.id)
        return output

    def _write_one(self, writer: Running, case: Case) -> list[_Written] | CaseOutcome:
        if lack := writer.declared.unknown(case) or writer.declared.lack("write", case):
            return CaseOutcome("unsupported", "write", stores.printable(lack))
        if not self.stores.has(case):
            return CaseOutcome("unsupported", "write", "no reader's adapter knows its store")
        written = []
        for _ in range(PARALLEL_REPEATS if case.write_api in PARALLEL_WRITES else 1):
            address = self.stores.new(case)
            try:
                writer.adapter.ask(requests.write(case) | address)
            except GuestError as error:
                return self._error("write", error, address)
            written.append(
                _Written(self.stores.for_readers(case, address), stores.digest(address), address["store"])
            )
        return written

    def _read_all(self, reader: Implementation, outputs: Sequence[_WriterOutput]) -> list[PairRun]:
        if not outputs or reader.name in self.broken:
            return []
        self.step(f"reading with {reader.name}")
        try:
            with self.started(reader) as running:
                return [
                    PairRun(
                        dates.today(),
                        writer,
                        running.party,
                        {case: self._outcome(writer, running, case, held[case]) for case in held},
                    )
                    for writer, held in outputs
                ]
        except StartError as error:
            self.broken[reader.name] = error
            return []

    def _outcome(
        self, writer: Participant, reader: Running, case: Case, written: list[_Written] | CaseOutcome
    ) -> CaseOutcome:
        # This comes before the writer's errors, so that an added case cannot fail an older adapter's CI.
        if unknown := reader.declared.unknown(case):
            return CaseOutcome("unsupported", "read", unknown)
        if isinstance(written, CaseOutcome):
            return written
        for store in written:
            if (key := (reader.party.pinned, case, store.digest)) not in self._read:
                self._read[key] = self._read_one(reader, case, store.address)
            if self._read[key].failed:
                self.failed_on[writer.name, reader.party.name, case] = store
                break
        return self._read[key]

    def _read_one(self, reader: Running, case: Case, address: Mapping[str, str]) -> CaseOutcome:
        if lack := reader.declared.lack("read", case):
            return CaseOutcome("unsupported", "read", stores.printable(lack))
        try:
            found = judge.of_case(case, reader.adapter.ask({**requests.read(case), **address}))
        except (GuestError, judge.MalformedError) as error:
            return self._error("read", error, address)
        return CaseOutcome("wrong", "read", stores.printable(found)) if found else CaseOutcome("pass", "read")

    def _error(self, stage: Stage, error: Exception, address: Mapping[str, str]) -> CaseOutcome:
        self.stores.worker_env.check(str(error))
        return CaseOutcome("error", stage, self.stores.portable(str(error), address))


def attempted(
    snapshots: Snapshots, pairs: Sequence[WriterReader], cases: Sequence[Case], timeout: float
) -> list[Case]:
    """The cases to provide stores for. No emulator is installed for cases that no pair of adapters knows.

    Our own adapters know them all, so only the user's are asked.
    """
    own = {one for pair in pairs for one in pair if one.command}
    if not own or all(case.store not in stores.ON_DEMAND for case in cases):
        return list(cases)
    declared = {}
    with stores.opened(snapshots, ()) as places:
        for one in own:
            # An adapter that does not start is reported when the cases are run.
            with suppress(StartError), Matrix(places, lambda _: None, timeout).started(one) as running:
                declared[one] = running.declared

    def is_known(case: Case, pair: WriterReader) -> bool:
        return not any(one in declared and declared[one].unknown(case) for one in pair)

    return [case for case in cases if any(is_known(case, pair) for pair in pairs)]


def _copy(store: Path, target: Path) -> None:
    """Copy a folder or a zip file. A store on a server is neither."""
    if store.is_dir():
        shutil.copytree(store, target)
    elif store.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(store, f"{target}.zip")
