"""Building a virtual environment for each lock, in the cache."""

import os
import platform
import re
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Commit, Lock
from chunkmark.stacks import pythons, uv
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
            if lock.commit:
                _install_commit(lock, lock.commit, path, requirements)
            else:
                _install_pins(lock, path, requirements)
        except uv.UvError as error:
            raise BuildError(f"{lock.name} does not install: {_cause(error)}") from error
        write_whole(path / ".complete", tools)
    return python


def _install_pins(lock: Lock, path: Path, requirements: Requirements) -> None:
    base = lock.base or lock.without_extras
    if (
        base
        and not base.commit
        and base.python == lock.python
        and _is_complete(_folder(base), "\n".join(requirements.tools))
    ):
        # With hard links to the base's files, uv has to install and compile only what differs.
        shutil.rmtree(_packages(path, lock))
        _link_files(_packages(_folder(base), lock), _packages(path, lock))
    # Compile now, or under PYTHONDONTWRITEBYTECODE every process would compile what it imports.
    options = (
        "--python",
        str(path / "bin" / "python"),
        "--compile-bytecode",
        *_wheel_options(lock, requirements),
    )
    uv.call("pip", "sync", *options, "-", feed=[*lock.requirements, *requirements.tools])


def _install_commit(lock: Lock, commit: Commit, path: Path, requirements: Requirements) -> None:
    """Install only the commit's wheel, and link to an environment that holds all the other packages.

    Every commit and every edit of a package shares that environment, so each takes little time and disk.
    """
    pins = {name: version for name, version in lock.pins.items() if name != commit.package}
    others = build(replace(lock, pins=pins, commit=None), requirements).parents[1]
    with zipfile.ZipFile(commit.wheel) as wheel:
        written = {"__pycache__", *(part for name in wheel.namelist() for part in name.split("/")[:3])}
    for entry in _packages(others, lock).iterdir():
        if (target := _packages(path, lock) / entry.name).exists():
            continue
        if entry.name not in written:
            target.symlink_to(os.path.relpath(entry, target.parent))
        elif entry.is_dir():  # uv must not write through a link into the shared environment
            _link_files(entry, target)
    options = ("--python", str(path / "bin" / "python"), "--compile-bytecode", "--no-deps")
    uv.call("pip", "install", *options, commit.wheel)


def _packages(path: Path, lock: Lock) -> Path:
    return path / "lib" / f"python{pythons.minor(lock.python)}" / "site-packages"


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


def _link_files(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
