"""The journal of an unfinished run.

Each round is appended as it ends, so that the same command can resume.
"""

import hashlib
import json
import secrets
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from chunkmark.errors import ChunkmarkError
from chunkmark.model.outcome import Outcome, Status
from chunkmark.model.sample import Sample
from chunkmark.system.files import naming, write_whole

Key = tuple[str, str]  # a stack's identity and a workload's label


class _Header(BaseModel):
    sitting: str  # the run's name
    due: list[Key]
    replaces: list[str] = []  # for each key that is due, a description of the result that it had then


class _Round(BaseModel):
    status: Status
    samples: list[Sample | float]  # the first release wrote bare values
    number: int | None
    message: str

    def outcome(self) -> Outcome:
        samples = [Sample({"time": one}) if isinstance(one, float) else one for one in self.samples]
        return Outcome(self.status, samples, self.number, self.message)


_READ_LINE = TypeAdapter(tuple[str, str, _Round])
_WRITE_LINE = TypeAdapter(tuple[str, str, Outcome])


class Journal:
    """The first line names the run and what it must measure. Each further line is one round of a workload."""

    def __init__(self, folder: Path, request: object) -> None:
        """`request` holds all that makes two commands the same, including the machine's conditions."""
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        self._path = folder / f"sitting-{digest[:16]}.jsonl"
        self.name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"
        self.due: dict[Key, str] = {}  # with a description of the result that each is to replace
        self.rounds: defaultdict[Key, list[Outcome]] = defaultdict(list)

    def resume(self) -> bool:
        """Read the journal of this request's interrupted run. Returns False if there is none."""
        if not self._path.exists():
            return False
        try:
            first, *lines, _torn = self._path.read_bytes().split(b"\n")
            header = _Header.model_validate_json(first)
            for stack, label, done in map(_READ_LINE.validate_json, lines):
                self.rounds[stack, label].append(done.outcome())
        except ValueError as error:
            raise ChunkmarkError(f"{self._path} is corrupt: remove it to start afresh.") from error
        self.name = header.sitting
        self.due = dict.fromkeys(header.due, "") | dict(zip(header.due, header.replaces, strict=False))
        return True

    def forget(self, key: Key) -> None:
        del self.due[key]
        self.rounds.pop(key, None)

    def begin(self, due: Mapping[Key, str]) -> None:
        """Add to what is due, and write the whole journal."""
        self.due = {**due, **self.due}
        header = _Header(sitting=self.name, due=list(self.due), replaces=list(self.due.values()))
        lines = [_line(key, outcome) for key, rounds in self.rounds.items() for outcome in rounds]
        write_whole(self._path, "".join([header.model_dump_json(), "\n", *lines]))

    def add(self, key: Key, outcome: Outcome) -> None:
        with naming(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(_line(key, outcome))
        self.rounds[key].append(outcome)

    def add_counted(self, key: Key) -> None:
        """Note that this run has counted a workload. The counts themselves go straight into the results."""
        self.add(_counting(key), Outcome("ok"))

    def has_counted(self, key: Key) -> bool:
        return _counting(key) in self.rounds

    def end(self) -> None:
        self._path.unlink(missing_ok=True)


def _counting(key: Key) -> Key:
    return f"counts in {key[0]}", key[1]


def _line(key: Key, outcome: Outcome) -> str:
    return _WRITE_LINE.dump_json((*key, outcome)).decode() + "\n"
