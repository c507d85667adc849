"""Telling asv's result files from the copies and other files that turn up among them.

File managers and sync clients leave `X copy 2.json`, `X (conflicted copy).json` and whole copied folders.
A result file records its own machine, stack and environment, so it counts only at the path that asv would
give it. Hidden files, such as macOS's `._X.json`, are passed over in silence.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from asv import util
from asv.results import Results, get_filename

from chunkmark.results import counts, findings, jsonl

_RESULT_NAME = re.compile(r"[0-9a-f]{8}-.+\.json")


def _visible(folder: Path, pattern: str) -> list[Path]:
    paths = folder.glob(pattern)
    return sorted(
        path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def result_files(
    folder: Path, machine: str | None, warn: Callable[[str], None]
) -> Iterator[tuple[Path, Any]]:
    """Each result file of one machine, or of all, with its contents. `warn` is told what is left out."""
    copied_folders = set()
    for path in _visible(folder, "*/*.json"):
        if (
            path.name == "machine.json"
            or path.parent in copied_folders
            or machine not in (None, path.parent.name)
        ):
            continue
        if not _RESULT_NAME.fullmatch(path.name):
            warn(f"{path} is left out, since it is not named like a result file.")
            continue
        with jsonl.reading(path, util.UserError):
            stored = Results.load(str(path))
            proper = folder / get_filename(stored.params["machine"], stored.commit_hash, stored.env_name)
        if proper == path:
            yield path, stored
        elif proper.parent != path.parent and _describes(path.parent) == proper.parent.name:
            copied_folders.add(path.parent)
            warn(f"{path.parent} is left out, since it holds results that belong in {proper.parent}.")
        else:
            warn(f"{path} is left out, since it holds results that belong in {proper}.")


def _describes(machine_folder: Path) -> str | None:
    """The machine that a folder's `machine.json` names."""
    path = machine_folder / "machine.json"
    with jsonl.reading(path, util.UserError):
        return str(util.load_json(str(path))["machine"]) if path.exists() else None


def unread_files(folder: Path) -> Iterator[str]:
    """A warning for each sidecar without a result file, and for each copy of the findings."""
    for path in _visible(folder, "*/????????-*.jsonl"):
        is_sidecar = _RESULT_NAME.fullmatch(path.name[:-1]) and path.parent.name != counts.FOLDER
        if is_sidecar and not path.with_suffix(".json").exists():
            yield f"{path} is left out, since its result file, {path.stem}.json, is missing."
    for path in _visible(folder, "findings*.jsonl"):
        if path.name != findings.FILE_NAME:
            yield f"{path} is left out, since findings are read only from {findings.FILE_NAME}."
