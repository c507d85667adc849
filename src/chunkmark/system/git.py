"""Calling git."""

import os
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.system import processes


class GitError(InputError):
    """git failed. The message is its error output, on one line."""


def git(*arguments: str | Path) -> str:
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    done = processes.run(["git", *arguments], env=env | {"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        raise GitError(" ".join(done.stderr.split()))
    return done.stdout.strip()
