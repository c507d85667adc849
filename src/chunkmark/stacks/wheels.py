"""Building a wheel from a folder of source, and keeping it in the cache."""

import base64
import hashlib
import re
import shutil
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.stacks import uv
from chunkmark.stacks.environment import BuildError
from chunkmark.system import cache, programs
from chunkmark.system.files import locked
from chunkmark.system.git import GitError

_REASON_LENGTH = 300  # the characters kept from the end of a failed build's output
# Marks a wheel that was built without other packages' tags. One without it may have a wrong version.
_VERSION_CHECKED = ".own-tags"


def cached(key: str, python: str, title: str, make: Callable[[Path], None]) -> Path:
    """The wheel of the source that `key` identifies.

    If the cache lacks it, `make` writes it into a folder.
    """
    folder = cache.folder("commits") / (key if python == DEFAULT_PYTHON else f"{key}-{python}")
    with locked(folder):
        if not (folder / "built" / _VERSION_CHECKED).exists():
            cache.empty(folder)
            try:
                make(folder / "staged")
            except (uv.UvError, GitError) as error:
                shutil.rmtree(folder / "staged", ignore_errors=True)
                reason = re.sub(r"(?<![\w/:])/\S+/", "", str(error).partition(" hint:")[0])
                raise BuildError(f"{title} does not build: {reason[-_REASON_LENGTH:]}") from error
            (folder / "staged" / _VERSION_CHECKED).touch()
            (folder / "staged").rename(folder / "built")
    return next((folder / "built").glob("*.whl"))


def build(source: Path, target: Path, python: str, day: date, version: str | None) -> None:
    """Build with the tools of that day. `version` stands in for the one that git's tags would give."""
    uv.call(
        *("build", "--wheel", "--python", programs.python(python), "--out-dir", target, source),
        f"--exclude-newer={day}T23:59:59Z",
        **({"SETUPTOOLS_SCM_PRETEND_VERSION": version} if version else {}),
    )


def stated_version(source: Path) -> str | None:
    """The version in an unpacked sdist's PKG-INFO.

    Without tags, as in a shallow clone, a build would call itself 0.1, and packages that check its version
    would take it for ancient. It is given this version instead, or else the one in the snapshot.
    """
    with suppress(OSError):
        if stated := re.search(r"(?m)^Version: (\S+)", (source / "PKG-INFO").read_text(errors="replace")):
            return stated[1]
    return None


def metadata(wheel: Path) -> bytes:
    """The file in which a wheel states its version and its dependencies."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return archive.read(name)


def digest(content: bytes) -> str:
    """A file's hash, as a wheel's RECORD writes it."""
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def digests(wheel: Path) -> dict[str, str]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: digest(archive.read(name)) for name in archive.namelist()}


def copy_with(wheel: Path, replaced: Mapping[str, bytes], target: Path) -> None:
    """Copy a wheel into the folder `target`, with other contents for some of its files."""
    target.mkdir()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(target / wheel.name, "w") as new:
        for member in old.infolist():
            content = replaced.get(member.filename, old.read(member))
            if member.filename.endswith(".dist-info/RECORD"):
                kept = [line for line in content.decode().splitlines() if line.split(",")[0] not in replaced]
                added = [f"{name},sha256={digest(data)},{len(data)}" for name, data in replaced.items()]
                content = "\n".join([*kept, *added, ""]).encode()
            new.writestr(member, content, zipfile.ZIP_STORED)
