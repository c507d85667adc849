"""Programs from conda-forge, fetched into the cache on first use, without root."""

import asyncio
import re
from collections.abc import Collection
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


def without_python(names: Collection[str]) -> set[str]:
    """Those of these packages that conda-forge has, and that do not depend on Python, such as zstd."""
    import rattler  # slow to import, and seldom needed

    gateway = rattler.Gateway(cache_dir=cache.folder("conda-packages") / "index")
    query = gateway.query(["conda-forge"], [rattler.Subdir.current(), "noarch"], list(names), recursive=False)
    try:
        records = [record for source in asyncio.run(query) for record in source]
    except Exception as error:  # rattler's errors share no base class
        raise ChunkmarkError(f"cannot ask conda-forge about {', '.join(names)}: {error}") from error
    with_python = (one for one in records if any(need.split()[0] == "python" for need in one.depends))
    return {one.name.normalized for one in records} - {one.name.normalized for one in with_python}


async def _install(specs: tuple[str, ...], path: Path, downloads: Path) -> None:
    import rattler  # slow to import, and seldom needed

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, path, cache_dir=downloads / "packages", show_progress=False)
