"""The benchmarks on a user's own store, which is only read. They follow the plan of `dataset_plan`."""

import json
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from chunkmark_guest import dataset_readers as readers

_PLAN_FILE = Path(os.environ["CHUNKMARK_DATASET_PLAN"])
_PLAN = json.loads(_PLAN_FILE.read_text())
_READER = readers.of(_PLAN)


def _unloaded() -> Any:
    return _READER.part(_READER.open(readers.store(_PLAN), _PLAN["path"]))


@cache
def _loaded() -> Any:
    return _READER.load(_unloaded())


def _check(loaded: Any) -> None:
    found = readers.checksums(_READER.arrays(loaded))
    if wrong := [name for name, expected in _PLAN["checksums"].items() if found.get(name) != expected]:
        raise ValueError(f"the values of {wrong[0]} are not those that the fixed snapshot read")


class _Step:
    number = 1
    timeout = 3600
    skip_params = [()] if _PLAN["format"] == 3 and not readers.ZARR_3 else []


class Open(_Step):
    def setup(self) -> None:
        # zarr 2 reads a zip file's index when its store is made and zarr 3 later, so that must be timed too.
        self.store = None if Path(_PLAN["location"]).is_file() else readers.store(_PLAN)

    def time_open(self) -> None:
        self.opened = _READER.open(readers.store(_PLAN) if self.store is None else self.store, _PLAN["path"])

    def teardown(self) -> None:
        if _READER.sizes(self.opened) != _PLAN["sizes"]:
            raise ValueError(f"the sizes are {_READER.sizes(self.opened)}, not {_PLAN['sizes']}")


class Load(_Step):
    def setup(self) -> None:
        self.part = _unloaded()

    def time_load(self) -> None:
        self.loaded = _READER.load(self.part)

    def teardown(self) -> None:
        _check(self.loaded)
        del self.part, self.loaded


class Write(_Step):
    def setup(self) -> None:
        self.loaded = _loaded()
        self.folder = tempfile.mkdtemp(dir=_PLAN_FILE.parent)

    def time_to_zarr(self) -> None:
        _READER.write(self.loaded, self.folder)

    def teardown(self) -> None:
        _check(_READER.load(_READER.open(self.folder)))
        shutil.rmtree(self.folder)
