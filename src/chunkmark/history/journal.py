"""An unfinished sitting's measurements, appended as they are made, so that its command can go on."""

import hashlib
import json
import secrets
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.outcome import Outcome
from chunkmark.system.files import naming, write_whole

Key = tuple[str, str]  # a stack's identity and a workload's label


class Journal:
    """The first line names the sitting and what it is to measure; each further line is one round of one."""

    def __init__(self, folder: Path, request: object) -> None:
        """`request` holds all that makes two commands the same, the machine's conditions included."""
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        self._path = folder / f"sitting-{digest[:16]}.jsonl"
        self.sitting = ""
        self.due: list[Key] = []
        self.rounds: defaultdict[Key, list[Outcome]] = defaultdict(list)

    def begin(self, due: list[Key]) -> None:
        self.sitting = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"
        self.due = due
        write_whole(self._path, json.dumps({"sitting": self.sitting, "due": due}) + "\n")

    def resume(self) -> bool:
        """Take up this request's interrupted sitting, if there is one."""
        if not self._path.exists():
            return False
        *lines, _torn = self._path.read_text(errors="replace").split("\n")
        try:
            header, *rows = map(json.loads, lines)
            self.sitting, self.due = header["sitting"], [(stack, label) for stack, label in header["due"]]
            for stack, label, outcome in rows:
                self.rounds[stack, label].append(Outcome(**outcome))
        except (ValueError, LookupError, TypeError) as error:
            raise ChunkmarkError(f"{self._path} is corrupt ({error}): remove it to start afresh.") from error
        write_whole(self._path, "".join(f"{line}\n" for line in lines))
        return True

    def add(self, key: Key, outcome: Outcome) -> None:
        with naming(self._path), self._path.open("a") as file:
            file.write(json.dumps([*key, asdict(outcome)]) + "\n")
        self.rounds[key].append(outcome)

    def end(self) -> None:
        self._path.unlink(missing_ok=True)
