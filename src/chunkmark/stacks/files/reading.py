"""From what a file declares to what a stack of this machine needs: one Python, and the lines that apply to
it.
"""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.stacks import pythons, trees
from chunkmark.stacks.files import forms
from chunkmark.stacks.files.declared import Declared, Source
from chunkmark.stacks.swap import name_of


@dataclass(frozen=True)
class Reading:
    python: str
    declared: Declared  # without markers
    source: str | None  # a commit or a working tree, as it is written after a stack's `+`
    source_package: str  # "" if it has no source, or if only a build would tell


def read(path: Path, tracked: Sequence[str], python: str | None = None) -> Reading:
    """Read a file without asking any index. `python` overrides the file's own."""
    found = forms.read(path, python)
    python = python or _python(found, tracked)
    if not pythons.allows(found.python, python):
        found.notes.append(
            f"it is for Python {found.python.removeprefix('==')}, but Python {python} is used."
        )
    applying = _applying(found.wanted, python)
    left = (str(one) for one in found.wanted if name_of(one) not in map(name_of, applying))
    found.leave_out(left, f"as their markers exclude Python {python} on this machine")
    found.wanted, found.constraints = applying, _applying(found.constraints, python)
    for one in found.wanted:  # so that `zarr` under the constraint `zarr==3.0.2` counts as a pin
        for constraint in found.constraints:
            if name_of(constraint) == name_of(one):
                one.specifier &= constraint.specifier
    package, source = _source(found, path.parent, tracked)
    if not (found.wanted or source):
        reasons = " ".join(note[0].upper() + note[1:] for note in found.notes)
        raise InputError(
            f"{path} names no package: write a line such as zarr==3.0.8 for each. {reasons}".strip()
        )
    return Reading(python, found, source, package)


def _python(found: Declared, tracked: Sequence[str]) -> str:
    """The preferred Python among those that the file allows, and under which its markers leave it a zarr.

    Poetry exports every line with a marker such as `python_version == "3.11"`, and says so nowhere else.
    """

    def coverage(python: str) -> tuple[bool, bool, bool]:
        names = set(map(name_of, _applying(found.wanted, python)))
        return tracked[0] in names, not names.isdisjoint(tracked), bool(names)

    if not found.pythons:
        if exact := re.fullmatch(r"[=~^>]*\s*(\d+\.\d+)[.*\d]*", found.python):
            return pythons.OLDEST if pythons.is_too_old(exact[1]) else exact[1]
        return pythons.OLDEST if "<" in found.python else DEFAULT_PYTHON
    return max(found.pythons, key=coverage)


def _applying(wanted: Sequence[Requirement], python: str) -> list[Requirement]:
    """The requirements whose markers hold, each once and without its marker."""
    kept = (one for one in wanted if not one.marker or one.marker.evaluate(pythons.markers(python)))
    return list(dict.fromkeys(Requirement(str(one).partition(";")[0]) for one in kept))


def _source(found: Declared, folder: Path, tracked: Collection[str]) -> tuple[str, str | None]:
    """The package and text of the one commit or tree that a stack can hold.

    That is a tracked package's, or else the file's only working tree.
    """
    located = [(source, *_locate(source, folder, tracked)) for source in found.sources]
    needed = [(source, name, text) for source, name, text in located if name in tracked]
    for source, name, text in needed:
        if not text:
            is_path = source.location and "://" not in source.location.removeprefix("file://")
            cause = f"there is no working tree at {source.location}" if is_path else "it names no commit"
            raise InputError(
                f"{source.place}: {name} is not pinned to a release, and {cause}: pin it as {name}==VERSION."
            )
    if len(texts := {text for _, _, text in needed}) > 1:
        names = " and ".join(name for _, name, _ in needed)
        raise InputError(
            f"{names} come from commits or trees, but a stack can hold only one: pin the others."
        )
    texts = texts or {
        text for source, _, text in located if text and text.startswith("dir:") and not source.is_root
    }
    chosen = texts.pop() if len(texts) == 1 else None
    for source, name, text in located:
        if not text or text != chosen:
            hint = f" To measure it too, add +{text} to the stack." if text and not chosen else ""
            label = source.place if name in source.place.lower() else f"{source.place} ({name})"
            found.notes.append(f"{label} is left out, as it names no release.{hint}")
    return next((name for _, name, text in located if chosen and text == chosen), ""), chosen


def _locate(source: Source, folder: Path, tracked: Collection[str]) -> tuple[str, str | None]:
    """A source's package if that is known, and the text that names it in a stack if it can be built."""
    name, location = str(canonicalize_name(source.name)), source.location
    if location and "://" not in (
        local := unquote(location[7:]) if location.startswith("file://") else location
    ):
        # conda and the lock files count from the file's folder, and pip from the current one.
        for path in (folder / os.path.expanduser(local), Path(local)):  # noqa: PTH111  (this takes any text)
            if trees.is_project(path):
                return trees.project_name(path) or name, f"dir:{os.path.normpath(path)}"
    commit = re.fullmatch(r"git\+((?:https?|file|ssh)://(?:git@)?[^@]+)@([^@#]+)(#egg=[\w.-]+)?", location)
    stem = re.split(r"[-.@]", re.sub(r"(\.git)?@[^/]*$|/+$", "", location).rpartition("/")[2].lower())
    if not name and stem[0] in tracked and (len(stem) == 1 or stem[1] == "python" or stem[1][:1].isdigit()):
        name = stem[0]  # as in zarr-python and zarr-3.0.2.tar.gz
    return name, f"git:{commit[1]}@{commit[2]}" if commit else None
