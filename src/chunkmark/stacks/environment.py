"""One virtual environment a lock, in the cache."""

from pathlib import Path

from chunkmark import cache, programs
from chunkmark.errors import ChunkmarkError
from chunkmark.files import locked, write_whole
from chunkmark.stacks import uv
from chunkmark.stacks.lock import Lock
from chunkmark.stacks.requirements import Requirements


class BuildError(ChunkmarkError):
    """This stack does not install here, though others may."""


def build(lock: Lock, requirements: Requirements) -> Path:
    """Install exactly the lock's pins and our tools, unless that is done. Returns the interpreter."""
    path = cache.folder("environments") / f"{lock.name}-{lock.identity[:8]}"
    python = path / "bin" / "python"
    done = path / ".complete"
    tools = "\n".join(requirements.tools)
    with cache.in_use(), locked(path):
        if python.exists() and done.exists() and done.read_text() == tools:
            return python
        cache.empty(path)
        try:
            uv.call("venv", "--allow-existing", "--python", programs.python(), path)
            # Without bytecode, and with PYTHONDONTWRITEBYTECODE set, each import would compile the stack.
            uv.call(
                *("pip", "install", "--python", python, "--no-deps", "--compile-bytecode", "-r", "-"),
                *uv.wheels_only(but=requirements.sdists),
                feed=[*lock.requirements, *requirements.tools],
            )
        except uv.UvError as error:
            raise BuildError(f"{lock.name} does not install: {error}") from error
        write_whole(done, tools)
    return python
