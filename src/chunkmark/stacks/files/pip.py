"""pip's forms: a requirements file, and what `pip list` prints."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from chunkmark.errors import InputError
from chunkmark.stacks.files.declared import Declared, Source, requirement

Load = Callable[[Path], str]

TABLE_HEADER = re.compile(r"(?mi)^[ \t]*Package[ \t]+Version\b.*$")
_MOST_FILES = 100


def requirements(text: str, path: Path, load: Load) -> Declared:
    """A requirements file, with those that it includes. `load` gives the text of each of those."""
    found = Declared()
    for place, line, is_constraint in _lines(text, path, load, [], False):
        location = re.sub(r"^(-e|--editable)[= ]*", "", line)
        if location.startswith("-"):
            # An option's value may hold a password.
            found.leave_out(
                [f"{re.split('[= ]', line)[0]} in {place}"], "as Chunkmark takes no options of pip"
            )
        elif location != line or re.match(r"[./~]|[\w+]+://|[^\s@]*(/|\.whl\b|\.tar\.gz\b)", line):
            egg = re.search(r"^([\w.-]+)(?:\[.*\])?\s*@\s+|#egg=([\w.-]+)", location)
            bare = re.sub(r"^\S+\s*@\s+|\[[\w, -]*\]$|#.*", "", location).strip("\"'")
            found.sources.append(Source(place, (egg[1] or egg[2]) if egg else "", bare))
        elif is_constraint:
            found.constraints.append(requirement(line, place))
        else:
            found.require(line, place)
    return found


def _lines(
    text: str, path: Path, load: Load, included: list[Path], is_constraint: bool
) -> Iterator[tuple[str, str, bool]]:
    """Each line that says something: its place, its text, and whether it came through `-c`."""
    pending, editable = "", ""
    for number, whole in enumerate([*text.splitlines(), ""], 1):
        # pip freeze names a local editable install only in the comment above it.
        if comment := re.fullmatch(r"# Editable .*\(([\w.-]+)==.*\)", whole.strip()):
            editable = f"#egg={comment[1]}"
        line = pending + re.sub(r"(^|\s)#.*", "", whole).rstrip()
        if line.endswith("\\"):
            pending = line[:-1]
            continue
        pending, line = "", re.sub(r"--hash[= ]+\S+", "", line).strip()
        if other := re.fullmatch(r"(--requirement|--constraint|-r|-c)[= ]*(.+)", line):
            if "://" in other[2]:
                raise InputError(f"{path}, line {number} includes a URL: save that file, and name the copy.")
            included.append(inner := path.parent / other[2].strip("\"'"))
            if len(included) > _MOST_FILES:
                raise InputError(f"{path} includes itself through -r or -c, or over {_MOST_FILES} files.")
            yield from _lines(load(inner), inner, load, included, other[1].lstrip("-")[0] == "c")
        elif line:
            yield f"{path}, line {number}", line + editable * line.startswith("-e"), is_constraint
            editable = ""


def table(text: str) -> Declared:
    """The table of `pip list` or `uv pip list`."""
    above, rows = TABLE_HEADER.split(text, maxsplit=1)
    header = next(TABLE_HEADER.finditer(text))[0]
    # An editable install's folder starts under its heading, and may hold spaces.
    column = header.lower().find("editable project location")
    entries = []
    for row in rows.splitlines():
        if cells := re.match(r"\s*([A-Za-z0-9][\w.-]*)\s+(\d\S*)", row):
            location = re.split(r"\s{2,}", row[column:])[0].strip() if column >= 0 else ""
            entries.append({"name": cells[1], "version": cells[2], "editable_project_location": location})
        elif not re.fullmatch(r"[-\s]*|\s*(#|\[notice\]|WARNING|Note:|You should|```).*", row):
            raise InputError(f"{row.strip()[:80]!r} is no row of `pip list`: it needs a name and a version.")
    found = listing(entries)
    if python := re.search(r"Using Python (\d+\.\d+)", above):
        found.python = f"{python[1]}.*"
    return found


def listing(entries: Iterable[dict[str, Any]]) -> Declared:
    """The entries of `pip list --format json`."""
    found = Declared(is_listing=True)
    for entry in entries:
        if location := entry.get("editable_project_location"):
            found.sources.append(Source(f"{entry['name']} {entry['version']}", entry["name"], location))
        else:
            found.pin(entry["name"], entry["version"])
    return found
