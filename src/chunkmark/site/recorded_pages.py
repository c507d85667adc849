"""html/recorded/, the pages of the history that a wheel carries.

They take longer to build than most users' own pages, and change only with the installation, so they are kept.
"""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from chunkmark.system.files import write_whole
from chunkmark.workspace import PACKAGE

_STAMP = ".installation"  # marks the folder as ours, and is empty until its pages are complete


def keep_current(
    folder: Path, build: Callable[[Callable[[str], None]], object], warn: Callable[[str], None]
) -> None:
    """Call `build`, unless this installation has already built the folder without a warning."""
    stamp, installation = folder / _STAMP, _installation()
    if stamp.is_file() and stamp.read_text() == installation and (folder / "index.html").exists():
        return
    write_whole(stamp, "")
    warnings: list[str] = []
    build(warnings.append)
    for warning in warnings:
        warn(warning)
    if not warnings:
        write_whole(stamp, installation)


def remove(folder: Path) -> None:
    if (folder / _STAMP).exists():
        shutil.rmtree(folder, ignore_errors=True)


def _installation() -> str:
    """A hash of the installed code and history."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()
