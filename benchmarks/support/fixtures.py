"""Stored test data. The fixed snapshot writes it once, so that every stack reads the same bytes."""

import fcntl
import importlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# Part of each fixture's name. Raise it with any edit to a writer, or caches will keep the older bytes.
EDITION = 1


def fixture(write: Callable[..., None], *arguments: str | int) -> Path:
    """The folder that `write(folder, *arguments)` fills."""
    module = write.__module__
    name = "-".join(map(str, [module.rpartition(".")[2], write.__name__.strip("_"), *arguments, EDITION]))
    folder = Path(os.environ["CHUNKMARK_FIXTURES"]) / name
    if folder.exists():
        return folder
    staged = folder.with_name(f".{name}")
    with folder.with_name(f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir()
            job = json.dumps([module, write.__name__, str(staged), arguments])
            command = [os.environ["CHUNKMARK_FIXED_PYTHON"], "-m", __name__, job]
            done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"cannot write the fixture {name}: {done.stderr.strip()[-400:]}")
            os.sync()  # or the kernel would write it out during the first samples
            staged.rename(folder)
    return folder


def truth(folder: Path, name: str = "values") -> Any:
    """Values as they were generated, kept outside any Zarr store. They are mapped, not loaded."""
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


if __name__ == "__main__":
    module_name, writer, target, rest = json.loads(sys.argv[1])
    getattr(importlib.import_module(module_name), writer)(Path(target), *rest)
