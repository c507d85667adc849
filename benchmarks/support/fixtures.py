"""Stored test data. The fixed snapshot writes it once, so that every stack reads the same bytes."""

import fcntl
import os
import pickle
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# Part of each fixture's name. Raise it with any edit to a writer, or caches will keep the older bytes.
EDITION = 1


def fixture(write: Callable[..., None], *arguments: object) -> Path:
    """The folder that `write(folder, *arguments)` fills."""
    parts = [write.__module__.rpartition(".")[2], write.__name__.strip("_"), *arguments, EDITION]
    name = "-".join(re.findall(r"[\w-]+", " ".join(map(str, parts))))
    folder = Path(os.environ["CHUNKMARK_FIXTURES"]) / name
    if folder.exists():
        return folder
    staged = folder.with_name(f".{name}")
    with folder.with_name(f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir()
            job = pickle.dumps((write, staged, arguments)).hex()
            command = [os.environ["CHUNKMARK_FIXED_PYTHON"], "-m", __name__, job]
            done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"cannot write the fixture {name}: {done.stderr.strip()[-400:]}")
            os.sync()  # or the kernel would write it out during the first samples
            staged.rename(folder)
    return folder


def truth(folder: Path, name: str = "values") -> Any:
    """The values as they were generated, from a file outside any Zarr store.

    It is memory-mapped, not loaded.
    """
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


if __name__ == "__main__":
    writer, target, rest = pickle.loads(bytes.fromhex(sys.argv[1]))
    writer(target, *rest)
