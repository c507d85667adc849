"""One virtual environment a lock, in the cache."""

import os
import shutil
import sys
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.stacks import uv
from chunkmark.stacks.requirements import Requirements
from chunkmark.system import cache, programs
from chunkmark.system.files import locked, write_whole

_PACKAGES = f"lib/python{programs.PYTHON_VERSION}/site-packages"


class BuildError(ChunkmarkError):
    """This stack does not install here, though others may."""


def build(lock: Lock, requirements: Requirements) -> Path:
    """Install exactly the lock's pins and our tools, unless that is done. Returns the interpreter."""
    if lock.is_current:
        return Path(sys.executable)
    path = _folder(lock)
    python = path / "bin" / "python"
    tools = "\n".join(requirements.tools)
    with cache.in_use(), locked(path):
        if _is_complete(path, tools):
            return python
        cache.empty(path)
        # A user's own pins may include packages that have no wheel.
        wheels = uv.wheels_only(but=requirements.sdists) if lock.is_snapshot else []
        try:
            uv.call("venv", "--allow-existing", "--python", programs.python(), path)
            if lock.base and _is_complete(_folder(lock.base), tools):
                _share(_folder(lock.base) / _PACKAGES, path / _PACKAGES)
            # Without bytecode, and with PYTHONDONTWRITEBYTECODE set, each import would compile the stack.
            uv.call(
                *("pip", "sync", "--python", str(python), "--compile-bytecode", *wheels, "-"),
                feed=[*_installs(lock), *requirements.tools],
            )
        except uv.UvError as error:
            raise BuildError(f"{lock.name} does not install: {error}") from error
        write_whole(path / ".complete", tools)
    return python


def _folder(lock: Lock) -> Path:
    return cache.folder("environments") / f"{lock.date}-{lock.contents[:8]}"


def _is_complete(path: Path, tools: str) -> bool:
    done = path / ".complete"
    return (path / "bin" / "python").exists() and done.exists() and done.read_text() == tools


def _installs(lock: Lock) -> list[str]:
    built = (
        {lock.commit.package: f"{lock.commit.package} @ {lock.commit.wheel.as_uri()}"} if lock.commit else {}
    )
    return [built.get(name, f"{name}=={version}") for name, version in lock.pins.items()]


def _share(source: Path, target: Path) -> None:
    """Start from hard links to the base's files, so that only what differs is installed and compiled."""
    shutil.rmtree(target)
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
