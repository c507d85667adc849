"""Running writers against readers.

A writer writes each case once, and a reader reads identical bytes once.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from chunkmark.conformance import judge, requests, stores
from chunkmark.conformance.adapter import Adapter, Declaration
from chunkmark.conformance.implementations import Implementation
from chunkmark.conformance.stores import CaseStores
from chunkmark.errors import ChunkmarkError
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant, Stage
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.stacks import dates

WriterReader = tuple[Implementation, Implementation]

TIMEOUT = 30.0
_MOST_AT_ONCE = 8


class StartError(ChunkmarkError):
    """This implementation does not install or start here, though others may."""


class _Written(NamedTuple):
    address: Mapping[str, str]
    digest: str


class _WriterOutput(NamedTuple):
    writer: Participant
    stores: dict[Case, _Written | CaseOutcome]


@dataclass
class Matrix:
    stores: CaseStores
    step: Callable[[str], None]
    timeout: float = TIMEOUT
    keep: Path | None = None
    broken: dict[str, StartError] = field(default_factory=dict)  # what did not start, by name; it is skipped
    _read: dict[tuple[str, Case, str], CaseOutcome] = field(default_factory=dict)
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def all(self, pairs: Sequence[WriterReader], cases: Sequence[Case]) -> list[PairRun]:
        """Run all pairs, and return their results in the order of the pairs."""
        ran = {(run.writer.name, run.reader.name): run for runs in self.run(pairs, cases) for run in runs}
        return [
            ran[writer.name, reader.name] for writer, reader in pairs if (writer.name, reader.name) in ran
        ]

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

    @contextmanager
    def started(self, one: Implementation) -> Iterator[tuple[Adapter, Declaration, Participant]]:
        try:
            command, variables = one.prepare()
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
            yield adapter, declared, Participant(one.name, one.pinned, versions, one.command)

    def _write(self, writer: Implementation, cases: Sequence[Case]) -> _WriterOutput | None:
        self.step(f"writing with {writer.name}")
        try:
            with self.started(writer) as (adapter, declared, party):
                output = _WriterOutput(
                    party, {case: self._write_one(adapter, declared, case) for case in cases}
                )
        except StartError as error:
            self.broken[writer.name] = error
            return None
        for case, one in output.stores.items():
            if self.keep and isinstance(one, _Written) and Path(one.address["store"]).is_dir():
                shutil.copytree(one.address["store"], self.keep / quote(writer.name, "=@+") / case.id)
        return output

    def _write_one(self, adapter: Adapter, declared: Declaration, case: Case) -> _Written | CaseOutcome:
        if lack := declared.lack("write", case):
            return CaseOutcome("unsupported", "write", stores.printable(lack))
        address = self.stores.new(case)
        try:
            adapter.ask(requests.write(case) | address)
        except GuestError as error:
            return self._error("write", error, address)
        return _Written(address, stores.digest(address))

    def _read_all(self, reader: Implementation, outputs: Sequence[_WriterOutput]) -> list[PairRun]:
        if not outputs or reader.name in self.broken:
            return []
        self.step(f"reading with {reader.name}")
        try:
            with self.started(reader) as (adapter, declared, party):

                def outcome(case: Case, written: _Written | CaseOutcome) -> CaseOutcome:
                    if isinstance(written, CaseOutcome):
                        return written
                    if (key := (reader.pinned, case, written.digest)) not in self._read:
                        self._read[key] = self._read_one(adapter, declared, case, written.address)
                    return self._read[key]

                return [
                    PairRun(dates.today(), writer, party, {case: outcome(case, held[case]) for case in held})
                    for writer, held in outputs
                ]
        except StartError as error:
            self.broken[reader.name] = error
            return []

    def _read_one(
        self, adapter: Adapter, declared: Declaration, case: Case, address: Mapping[str, str]
    ) -> CaseOutcome:
        if lack := declared.lack("read", case):
            return CaseOutcome("unsupported", "read", stores.printable(lack))
        try:
            answer = adapter.ask({**requests.read(case), **address})
            found = judge.difference(requests.expected(case), answer, requests.selections(case))
        except (GuestError, judge.MalformedError) as error:
            return self._error("read", error, address)
        return CaseOutcome("wrong", "read", stores.printable(found)) if found else CaseOutcome("pass", "read")

    def _error(self, stage: Stage, error: Exception, address: Mapping[str, str]) -> CaseOutcome:
        self.stores.worker_env.check(str(error))
        return CaseOutcome("error", stage, self.stores.portable(str(error), address))
