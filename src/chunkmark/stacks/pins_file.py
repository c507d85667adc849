"""Reading a requirements file, whether `pip freeze` or a person wrote it."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import charset_normalizer
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON

_MOST_BYTES = 2_000_000
_MOST_DEPTH = 10


def read(
    path: Path, tracked: Collection[str], say: Callable[[str], None], python: str = DEFAULT_PYTHON
) -> list[Requirement]:
    """The file's requirements that a package index can serve. `say` gets a note for each other line."""
    markers = {"python_version": python, "python_full_version": f"{python}.0"}
    wanted = []
    for place, line in _lines(path, 0):
        requirement = None if line.startswith("-") else _parse(line, place)
        if requirement is None or requirement.url:
            egg = re.search(r"#egg=([\w.-]+)", line)
            name = canonicalize_name(requirement.name if requirement else egg[1] if egg else "")
            if name in tracked:
                raise InputError(
                    f"{place}: {name} is not pinned to a release: pin it as {name}==VERSION, "
                    "or name the stack as `current` or git:PATH_OR_URL@REV."
                )
            say(f"note: {place} is left out, as it names no release.")
        elif not requirement.marker or requirement.marker.evaluate(markers):
            requirement.marker = None
            wanted.append(requirement)
    if not wanted:
        raise InputError(f"{path} names no package: write a line such as zarr==3.0.8 for each.")
    return wanted


def _parse(line: str, place: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement:
        raise InputError(f"{place}: {line[:80]!r} is not a requirement: write it as name==version.") from None


def _lines(path: Path, depth: int) -> Iterator[tuple[str, str]]:
    """Each line that is not blank or a comment, after its file name and line number. Follows `-r`."""
    if depth > _MOST_DEPTH:
        raise InputError(f"{path} includes itself through -r.")
    if not path.is_file():
        raise InputError(f"the requirements file {path} does not exist.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES // 10**6} MB, too large for a requirements file.")
    if (text := charset_normalizer.from_path(path).best()) is None:
        raise InputError(f"{path} is not text, so it cannot be a requirements file.")
    for number, whole in enumerate(str(text).splitlines(), 1):
        # pip freeze names a local editable install only in the comment above it.
        whole = re.sub(r"^# Editable .*\(([\w.-]+)==.*\)$", r"-e .#egg=\1", whole)
        line = re.sub(r"(^|\s)#.*|--hash[= ]\S+|\\\s*$", "", whole).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[= ]*(.+)", line):
            yield from _lines(path.parent / included[1], depth + 1)
        elif line:
            yield f"{path}, line {number}", line
