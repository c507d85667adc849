"""The files of findings: `results/findings.jsonl`, and `results-own/findings.jsonl` for the user's own."""

import json
from collections.abc import Sequence
from pathlib import Path

from chunkmark.model.finding import Finding
from chunkmark.results import jsonl
from chunkmark.system.files import write_whole
from chunkmark.workspace import OWN_FOLDER

FILE_NAME = "findings.jsonl"


def _file(results: Path, *, own: bool) -> Path:
    return (results.with_name(OWN_FOLDER) if own else results) / FILE_NAME


def read(results: Path) -> list[Finding]:
    """Every finding of the workspace that holds this results folder, including the user's own."""
    return [finding for own in (False, True) for finding in jsonl.read(_file(results, own=own), Finding)]


def read_shared(results: Path) -> list[Finding]:
    """The findings that may be published. Chunkmark 0.1.0 put the user's own in the same file."""
    return [finding for finding in jsonl.read(_file(results, own=False), Finding) if not finding.is_own]


def hide_from_git(folder: Path) -> None:
    """Keep a folder out of whichever git repository it lies in."""
    write_whole(folder / ".gitignore", "*\n")


def add(results: Path, found: Sequence[Finding]) -> None:
    """Store findings. Each replaces those in its file that have its identity, and no other line changes."""
    for own in (False, True):
        path = _file(results, own=own)
        stored = jsonl.read(path, Finding)
        if new := {finding.identity: finding for finding in found if finding.is_own == own}:
            if own:
                hide_from_git(path.parent)
            kept = [finding for finding in stored if finding.identity not in new]
            records = [finding.as_dict() for finding in (*kept, *new.values())]
            order = ("workload", "before", "after", "culprits")
            jsonl.write(path, sorted(records, key=lambda record: json.dumps([record[key] for key in order])))
