"""Calling uv, and reading why it failed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from uv import find_uv_bin

from chunkmark.errors import ChunkmarkError
from chunkmark.stacks import index
from chunkmark.system import cache, processes

# These would change what a date resolves to, or where it is installed.
_IGNORED_SETTINGS = re.compile(
    r"UV_(CONSTRAINT|OVERRIDE|EXCLUDE.*|RESOLUTION|PRERELEASE|PYTHON|SYSTEM_PYTHON)"
)
# multidict 6.0.4, which has no wheel for Python 3.12, trips checks that newer compilers make fatal.
_LENIENT_C = "-Wno-error=int-conversion -Wno-error=incompatible-pointer-types"


class UvError(ChunkmarkError):
    """uv refused; the text is its reason, on one line."""


class ConflictError(UvError):
    """No set of releases meets the requirements."""


def wheels_only(but: Iterable[str]) -> list[str]:
    return ["--only-binary=:all:", *(f"--no-binary={name}" for name in but)]


def wheels_for(packages: Iterable[str]) -> list[str]:
    return [f"--only-binary={name}" for name in packages]


def call(*arguments: str | Path, feed: Iterable[str] = (), **variables: str) -> str:
    downloads = cache.folder("uv-packages")
    env = {name: value for name, value in os.environ.items() if not _IGNORED_SETTINGS.fullmatch(name)}
    env |= {"UV_CACHE_DIR": str(downloads), "CFLAGS": f"{env.get('CFLAGS', '')} {_LENIENT_C}", **variables}
    if url := index.chosen_url():
        env["UV_DEFAULT_INDEX"] = url
    command = [find_uv_bin(), "--quiet", "--color=never", *arguments]
    done = processes.run(
        command, "\n".join(feed), env=env, cwd=cache.root()
    )  # away from any project's settings
    if done.returncode == 0:
        return done.stdout
    reason = " ".join(re.sub(r"[×╰─▶├│]|^error:", " ", done.stderr).split())  # noqa: RUF001
    if "No space left on device" in reason:
        raise ChunkmarkError(f"the disk that holds {cache.root()} is full: free some space.")
    if re.search(r"Failed to fetch|error sending request|Request failed after", reason):
        raise index.UnreachableIndexError(re.split(r"(?i)caused by:|cause:", reason)[-1].strip())
    if "No solution found" in reason:
        raise ConflictError(reason[max(reason.find("Because"), 0) :].partition(" hint:")[0])
    raise UvError(reason)
