"""What asv's result files cannot hold. Each has a sidecar of the same name, in JSON Lines."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.conditions import Conditions
from chunkmark.model.outcome import Status

FORMAT = 1


@dataclass(frozen=True)
class Note:
    workload: str  # the workload's label
    version: str
    status: Status
    message: str
    sitting: str
    rounds: int
    rounds_planned: int
    cpu: str
    cores: int
    latency_ms: float
    bandwidth_mbps: float | None
    # The value in asv's file when this was written. If they differ, plain asv has measured it anew.
    value: float | None

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.cpu, self.cores, self.latency_ms, self.bandwidth_mbps)


def read(path: Path) -> dict[str, Note]:
    """Notes by workload. Raises ValueError, KeyError or TypeError if the file is damaged."""
    if not path.exists():
        return {}
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    header, *rows = (json.loads(line) for line in lines if line.strip())
    if header["format"] > FORMAT:
        raise ChunkmarkError(
            f"{path} has format {header['format']}, from a later release: upgrade Chunkmark."
        )
    return {row["workload"]: Note(**{field.name: row[field.name] for field in fields(Note)}) for row in rows}


def text(notes: Iterable[Note]) -> str:
    rows = [{"format": FORMAT}, *(asdict(note) for note in sorted(notes, key=lambda note: note.workload))]
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
