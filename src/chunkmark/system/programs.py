"""Programs from conda-forge, fetched into the cache on first use, without root."""

import asyncio
import re
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.system import cache
from chunkmark.system.files import locked


def python(version: str) -> Path:
    """The interpreter of a Python version such as "3.12"."""
    return prefix(f"python={version}") / "bin" / "python"


def minio() -> Path:
    return prefix("minio-server") / "bin" / "minio"


def prefix(*specs: str) -> Path:
    """A folder in which these conda packages are installed."""
    path = cache.folder("programs") / re.sub(r"[^\w.]+", "-", "-".join(specs))
    done = path / ".complete"
    with locked(path):
        if not done.exists():
            cache.empty(path)
            try:
                asyncio.run(_install(specs, path, cache.folder("conda-packages")))
            except Exception as error:  # rattler's errors share no base class
                cause = " ".join(str(error).split())
                raise ChunkmarkError(
                    f"cannot install {', '.join(specs)} from conda-forge into {path}: {cause}"
                ) from error
            done.touch()
    return path


async def _install(specs: tuple[str, ...], path: Path, downloads: Path) -> None:
    import rattler  # slow to import, and seldom needed

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, path, cache_dir=downloads / "packages", show_progress=False)
