"""pytest and its plugins, for a user's pytest-benchmark tests.

They are measuring tools. They lie in a folder of their own, so that every stack gets the same
pytest and none changes its pins or its identity.
"""

import hashlib
from pathlib import Path

from chunkmark.stacks import uv
from chunkmark.system import cache
from chunkmark.system.files import locked, write_whole

# The guest replaces two private methods of pytest-benchmark's fixture. zarr-python's tests need the last two.
_TOOLS = (
    "pytest==9.2.0",
    "pytest-benchmark==5.3.1",
    "greenlet==3.5.6",
    "pytest-asyncio==1.5.0",
    "hypothesis==6.179.0",
)


def folder() -> Path:
    """It holds a folder for each version of Python, such as `3.12`."""
    return cache.folder("programs") / f"pytest-{hashlib.sha1(' '.join(_TOOLS).encode()).hexdigest()[:8]}"


def install(python: Path, version: str) -> None:
    target = folder() / ".".join(version.split(".")[:2])
    with locked(target):
        if not (target / ".complete").exists():
            cache.empty(target)
            uv.call("pip", "install", "--python", python, "--target", target, "--compile-bytecode", *_TOOLS)
            write_whole(target / ".complete", "")
