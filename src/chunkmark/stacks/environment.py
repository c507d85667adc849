"""Building a virtual environment for each lock, in the cache."""

import os
import platform
import re
import shutil
import sys
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.stacks import uv
from chunkmark.stacks.requirements import Requirements
from chunkmark.system import cache, programs
from chunkmark.system.files import locked, write_whole


class BuildError(ChunkmarkError):
    """This stack cannot be installed on this machine. A run can still go on with its other stacks."""


def build(lock: Lock, requirements: Requirements) -> Path:
    """Install the lock's pins and the measuring tools, unless they are cached. Returns the interpreter."""
    if lock.is_current:
        return Path(sys.executable)
    path = _folder(lock)
    python = path / "bin" / "python"
    tools = "\n".join(requirements.tools)
    with cache.in_use(), locked(path):
        if _is_complete(path, tools):
            return python
        cache.empty(path)
        try:
            uv.call("venv", "--allow-existing", "--python", programs.python(lock.python), path)
            base = lock.base or lock.without_extras
            if base and base.python == lock.python and _is_complete(_folder(base), tools):
                packages = f"lib/python{lock.python}/site-packages"
                _link_files(_folder(base) / packages, path / packages)
            # Compile now, or under PYTHONDONTWRITEBYTECODE every process would compile what it imports.
            uv.call(
                *(
                    "pip",
                    "sync",
                    "--python",
                    str(python),
                    "--compile-bytecode",
                    *_wheel_options(lock, requirements),
                    "-",
                ),
                feed=[*_installs(lock), *requirements.tools],
            )
        except uv.UvError as error:
            raise BuildError(f"{lock.name} does not install: {_cause(error)}") from error
        write_whole(path / ".complete", tools)
    return python


def _wheel_options(lock: Lock, requirements: Requirements) -> list[str]:
    """A snapshot is installed from wheels, as its users got it. A user's own pins may have no wheels."""
    if not lock.is_snapshot:
        return []
    own = (lock.without_extras or lock).pins
    wheels = uv.require_wheels(name for name in own if name not in requirements.sdists)
    return [*wheels, *(f"--no-binary={name}" for name in requirements.sdists)]


def _cause(error: uv.UvError) -> str:
    if missing := re.search(r"(\S+==\S+) has no (usable )?wheels", str(error)):
        return (
            f"{missing[1]} has no wheel for this Python on {platform.system()} {platform.machine()}. "
            "Choose another date, or measure on another platform."
        )
    if "Failed to build" in str(error):
        return f"a package without a wheel failed to build, which needs a C compiler. {error}"
    return str(error)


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


def _link_files(source: Path, target: Path) -> None:
    """Hard-link the base stack's files, so that uv has to install and compile only what differs."""
    shutil.rmtree(target)
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
