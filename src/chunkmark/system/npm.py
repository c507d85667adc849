"""Installing npm packages into the cache, from the registry that the user's own npm would use."""

import base64
import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from functools import cache as memoized
from pathlib import Path

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.system import cache, processes, programs
from chunkmark.system.files import locked

_RELEASE = r"\d+\.\d+\.\d+(-[\w.]+)?"


def node() -> Path:
    return programs.prefix("nodejs") / "bin" / "node"


@memoized
def release(package: str, wanted: str) -> str:
    if wanted.lower() == "latest":
        wanted = _npm(f"look up {package}", "view", package, "version").strip()
    elif not (re.fullmatch(_RELEASE, wanted, re.ASCII) and _exists(package, wanted)):
        raise InputError(
            f"{wanted!r} is no release of {package}: name one that `npm view {package} versions` lists."
        )
    return wanted


def _exists(package: str, version: str) -> bool:
    if (_folder(f"{package}@{version}") / ".complete").exists():
        return True
    return version in json.loads(_npm(f"look up {package}", "view", package, "versions", "--json"))


def _folder(pinned: str) -> Path:
    return cache.folder("programs") / f"npm-{pinned}"


def installed(pinned: str) -> Path:
    """A folder whose `node_modules` holds this `name@version`."""
    folder = _folder(pinned)
    with cache.in_use(), locked(folder):
        if not (folder / ".complete").exists():
            cache.empty(folder)
            options = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
            _npm(f"install {pinned}", "install", f"--prefix={folder}", *options, pinned)
            (folder / ".complete").touch()
    return folder


def archives(hashes: Mapping[str, str]) -> dict[str, Path]:
    """The archive of each `name@version`, which must have its hash, in the form that `npm view` shows.

    Nothing in them is run, so any npm will do. One on the PATH saves installing Node.js.
    """
    folder = cache.folder("programs") / "npm-archives"
    paths = {pinned: folder / f"{pinned.replace('@', '-')}.tgz" for pinned in hashes}

    def lacking() -> list[str]:
        return [pinned for pinned, path in paths.items() if _hash(path) != hashes[pinned]]

    with cache.in_use(), locked(folder):
        if wanted := lacking():
            options = (f"--pack-destination={folder}", "--ignore-scripts", "--fetch-timeout=20000")
            own = shutil.which("npm")
            _npm(f"fetch {', '.join(wanted)}", "pack", *options, *wanted, program=own, retries=0)
            if wrong := lacking():
                raise ChunkmarkError(f"what npm fetched as {', '.join(wrong)} does not have the pinned hash.")
    return paths


def _hash(path: Path) -> str | None:
    if not path.exists():
        return None
    return f"sha512-{base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()}"


def _npm(purpose: str, *arguments: str, program: str | None = None, retries: int = 1) -> str:
    programs_folder = Path(program or node()).parent
    env = os.environ | {"PATH": f"{programs_folder}{os.pathsep}{os.environ.get('PATH', '')}"}
    downloads = cache.folder("programs") / "npm-downloads"
    settings = (
        f"--cache={downloads}",
        "--loglevel=error",
        "--no-update-notifier",
        f"--fetch-retries={retries}",
    )
    done = processes.run([programs_folder / "npm", *arguments, *settings], env=env, cwd=cache.root())
    if done.returncode:
        cause = " ".join(line.removeprefix("npm error") for line in done.stderr.splitlines()[:3])
        raise ChunkmarkError(f"npm cannot {purpose}: {re.sub(r'//[^/@ ]+@', '//', cause)}")
    return done.stdout
