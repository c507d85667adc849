"""Calling uv, and reading why it failed."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path

from uv import find_uv_bin

from chunkmark.errors import ChunkmarkError
from chunkmark.stacks import index, user_settings
from chunkmark.system import cache, processes

# multidict 6.0.4, which has no wheel for Python 3.12, has warnings that newer compilers treat as errors.
_LENIENT_C = "-Wno-error=int-conversion -Wno-error=incompatible-pointer-types"


class UvError(ChunkmarkError):
    """uv failed. The message is its error output, on one line."""


class ConflictError(UvError):
    """No set of releases meets the requirements."""


def wheels_only(but: Iterable[str]) -> list[str]:
    """The options that require wheels of all packages but these, which are built from source."""
    return ["--only-binary=:all:", *(f"--no-binary={name}" for name in but)]


def require_wheels(packages: Iterable[str]) -> list[str]:
    """The options that require wheels of these packages on this machine.

    On Arm Linux numcodecs is exempt. It has no wheel there before 0.16, and a C compiler can build it.
    """
    is_arm_linux = (platform.system(), platform.machine()) == ("Linux", "aarch64")
    return [f"--only-binary={name}" for name in packages if not (is_arm_linux and name == "numcodecs")]


def call(*arguments: str | Path, feed: Iterable[str] = (), **variables: str) -> str:
    """Run uv with the lines of `feed` as its input and these extra variables. Returns what it printed."""
    env = user_settings.variables() | variables
    env["CFLAGS"] = f"{env.get('CFLAGS', '')} {_LENIENT_C}"
    options = ("--quiet", "--color=never", "--no-config", f"--cache-dir={cache.folder('uv-packages')}")
    done = processes.run([find_uv_bin(), *options, *arguments], "\n".join(feed), env=env, cwd=cache.root())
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
