"""Findings, and their file: JSON Lines, since asv takes any `.json` in `results/` for its own."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from chunkmark.analysis.compare import Result, Rules
from chunkmark.analysis.culprits import Narrowed
from chunkmark.errors import ChunkmarkError
from chunkmark.files import write_whole
from chunkmark.measure.machine import Conditions
from chunkmark.s3.link import LinkSettings
from chunkmark.stacks import dates
from chunkmark.stacks.lock import Lock

FORMAT = 1
FILE_NAME = "findings.jsonl"

Finding = dict[str, Any]  # as in the file, and in the output of `blame --json`


def describe(
    ends: tuple[Lock, Lock], narrowed: Narrowed, result: Result, link: LinkSettings, rules: Rules
) -> Finding:
    """`result` compares the narrowed stacks, which differ in the culprits alone."""
    workload, found = result.task.workload, result.estimate
    assert found
    threshold = [] if rules.threshold == Rules.threshold else ["--threshold", f"{rules.threshold * 100:g}"]
    stacks = (narrowed.before.name, narrowed.after.name)
    return {
        "benchmark": workload.name,
        "params": workload.params,
        "unit": workload.unit,
        "before": ends[0].name,
        "after": ends[1].name,
        "ratio": found.ratio,
        "verdict": result.verdict,
        "culprits": [
            {"package": name, "from": narrowed.before.version(name), "to": narrowed.after.version(name)}
            for name in narrowed.packages
        ],
        "low": found.low,
        "high": found.high,
        "values": [found.before, found.after],
        "exact": found.exact,
        "pairs": found.pairs,
        "workload": workload.label,
        "check": shlex.join(
            ["chunkmark", "compare", *stacks, *result.task.arguments, *link.arguments, *threshold]
        ),
        "found": str(dates.today()),
        **asdict(Conditions.here(link)),
    }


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
