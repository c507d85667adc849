"""Writers by readers. Each writer writes a case once, and each reader reads the same bytes once."""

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
from chunkmark.conformance.cases import Case
from chunkmark.conformance.cells import Outcome, Party, Run, Stage
from chunkmark.conformance.implementations import Implementation
from chunkmark.conformance.stores import Stores
from chunkmark.errors import ChunkmarkError
from chunkmark.runner.worker import GuestError
from chunkmark.stacks import dates

Pair = tuple[Implementation, Implementation]

TIMEOUT = 30.0
_MOST_AT_ONCE = 8


class StartError(ChunkmarkError):
    """This implementation does not install or start here, though others may."""


class _Written(NamedTuple):
    place: Mapping[str, str]
    digest: str


class _Shelf(NamedTuple):
    writer: Party
    stores: dict[Case, _Written | Outcome]


@dataclass
class Matrix:
    stores: Stores
    step: Callable[[str], None]
    timeout: float = TIMEOUT
    keep: Path | None = None
    broken: dict[str, StartError] = field(default_factory=dict)  # by name; their pairs are passed over
    _read: dict[tuple[str, Case, str], Outcome] = field(default_factory=dict)
    _ending: threading.Event = field(default_factory=threading.Event)

    def all(self, pairs: Sequence[Pair], cases: Sequence[Case]) -> list[Run]:
        """In the order of the pairs."""
        ran = {(run.writer.name, run.reader.name): run for runs in self.run(pairs, cases) for run in runs}
        return [
            ran[writer.name, reader.name] for writer, reader in pairs if (writer.name, reader.name) in ran
        ]

    def run(self, pairs: Sequence[Pair], cases: Sequence[Case]) -> Iterator[list[Run]]:
        """The runs of one reader after another."""
        writers, readers = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        self._ending.clear()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
            try:
                written = dict(
                    zip(writers, pool.map(lambda one: self._write(one, cases), writers), strict=True)
                )

                def shelves(reader: Implementation) -> list[_Shelf]:
                    return [shelf for writer, one in pairs if one == reader and (shelf := written[writer])]

                yield from pool.map(lambda reader: self._read_all(reader, shelves(reader)), readers)
            finally:
                self._ending.set()
                pool.shutdown(cancel_futures=True)

    @contextmanager
    def started(self, one: Implementation) -> Iterator[tuple[Adapter, Declaration, Party]]:
        try:
            command, variables = one.prepare()
        except ChunkmarkError as error:
            raise StartError(str(error)) from error
        variables = self.stores.variables(own=bool(one.command)) | dict(variables)
        folder = (
            None if one.command else self.stores.worker_env.scratch
        )  # where a crash may leave a core file
        with closing(Adapter(command, variables, folder, self.timeout, self._ending)) as adapter:
            try:
                declared = adapter.start()
            except GuestError as error:
                cause = self.stores.portable(str(error), {})
                raise StartError(f"the adapter of {one.name} does not start: {cause}") from error
            versions = {stores.printable(name): stores.printable(v) for name, v in declared.versions.items()}
            yield adapter, declared, Party(one.name, one.pinned, versions, one.command)

    def _write(self, writer: Implementation, cases: Sequence[Case]) -> _Shelf | None:
        self.step(f"writing with {writer.name}")
        try:
            with self.started(writer) as (adapter, declared, party):
                shelf = _Shelf(party, {case: self._write_one(adapter, declared, case) for case in cases})
        except StartError as error:
            self.broken[writer.name] = error
            return None
        for case, one in shelf.stores.items():
            if self.keep and isinstance(one, _Written) and Path(one.place["store"]).is_dir():
                shutil.copytree(one.place["store"], self.keep / quote(writer.name, "=@+") / case.id)
        return shelf

    def _write_one(self, adapter: Adapter, declared: Declaration, case: Case) -> _Written | Outcome:
        if lack := declared.lack("write", case):
            return Outcome("unsupported", "write", stores.printable(lack))
        place = self.stores.new(case)
        try:
            adapter.ask(requests.write(case) | place)
        except GuestError as error:
            return self._error("write", error, place)
        return _Written(place, stores.digest(place))

    def _read_all(self, reader: Implementation, shelves: Sequence[_Shelf]) -> list[Run]:
        if not shelves or reader.name in self.broken:
            return []
        self.step(f"reading with {reader.name}")
        try:
            with self.started(reader) as (adapter, declared, party):

                def outcome(case: Case, written: _Written | Outcome) -> Outcome:
                    if isinstance(written, Outcome):
                        return written
                    if (key := (reader.pinned, case, written.digest)) not in self._read:
                        self._read[key] = self._read_one(adapter, declared, case, written.place)
                    return self._read[key]

                return [
                    Run(dates.today(), writer, party, {case: outcome(case, held[case]) for case in held})
                    for writer, held in shelves
                ]
        except StartError as error:
            self.broken[reader.name] = error
            return []

    def _read_one(
        self, adapter: Adapter, declared: Declaration, case: Case, place: Mapping[str, str]
    ) -> Outcome:
        if lack := declared.lack("read", case):
            return Outcome("unsupported", "read", stores.printable(lack))
        try:
            answer = adapter.ask({**requests.read(case), **place})
            found = judge.difference(requests.expected(case), answer, requests.selections(case))
        except (GuestError, judge.MalformedError) as error:
            return self._error("read", error, place)
        return Outcome("wrong", "read", stores.printable(found)) if found else Outcome("pass", "read")

    def _error(self, stage: Stage, error: Exception, place: Mapping[str, str]) -> Outcome:
        self.stores.worker_env.check(str(error))
        return Outcome("error", stage, self.stores.portable(str(error), place))
