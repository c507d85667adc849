"""Findings, and their file: JSON Lines, since asv takes any `.json` in `results/` for its own."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chunkmark.errors import ChunkmarkError
from chunkmark.system.files import write_whole

FORMAT = 1
FILE_NAME = "findings.jsonl"

Finding = dict[str, Any]  # as in the file, and in the output of `blame --json`


def read(results: Path) -> list[Finding]:
    path = results / FILE_NAME
    if not path.exists():
        return []
    try:
        header, *rows = (json.loads(line) for line in path.read_text("utf-8-sig").split("\n") if line.strip())
        if header["format"] > FORMAT:
            raise ChunkmarkError(
                f"{path} has format {header['format']}, from a later release: upgrade Chunkmark."
            )
        return sorted(rows, key=_key)
    except (ValueError, LookupError, TypeError) as error:
        raise ChunkmarkError(f"{path} is corrupt ({error!r}): restore it or move it away.") from error


def add(results: Path, found: Sequence[Finding]) -> None:
    """A finding replaces an earlier one of the same workload, stacks, culprits and conditions."""
    kept = {_key(finding): finding for finding in (*read(results), *found)}
    rows = [{"format": FORMAT}, *(kept[key] for key in sorted(kept))]
    write_whole(results / FILE_NAME, "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def _key(finding: Finding) -> str:
    names = ("workload", "before", "after", "culprits", "cpu", "cores", "latency_ms", "bandwidth_mbps")
    return json.dumps([finding[name] for name in names])
