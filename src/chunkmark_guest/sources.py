"""Where a worker's benchmarks come from: the catalogue, or a user's asv files, script or pytest tests.

Every kind of source gives asv-runner's own benchmark objects, so that the code which times, counts and
profiles them need not know the kind. For a user's code, the host describes the source in a variable.
"""

import json
import os
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from asv_runner._aux import SpecificImporter

from chunkmark_guest import directory
from chunkmark_guest.asv_suites import Catalogue, OwnSuite

VARIABLE = "CHUNKMARK_SOURCE"
_PYTEST_PACKAGES = ("pytest", "_pytest", "pluggy", "iniconfig", "pytest_benchmark")


class Source(Protocol):
    def benchmarks(self) -> Iterable[Any]: ...

    def load(self, module: str) -> None:
        """Import what a module's benchmarks need, but run none. Two workers may do this at the same time."""

    def find(self, name: str) -> Any: ...


def return_to_directory(root: str) -> None:
    """The last benchmark may have left the directory, such as for the folder of its `setup_cache`."""
    if VARIABLE in os.environ:
        os.chdir(_directory(root))


@cache
def _directory(root: str) -> Path:
    settings = json.loads(os.environ[VARIABLE])
    own = Path(settings["directory"])
    return directory.for_asv(Path(root), own) if settings["kind"] == "asv" else own


@cache
def at(root: str) -> Source:
    path = Path(root)
    if VARIABLE not in os.environ:
        return Catalogue(path) if path.is_dir() else OwnSuite(path)
    settings = json.loads(os.environ[VARIABLE])
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for child processes
    return_to_directory(root)
    if settings["kind"] == "script":
        from chunkmark_guest.script import Script

        return Script(path, settings["arguments"])
    if settings["kind"] == "pytest":
        tools = str(Path(settings["tools"], sysconfig.get_python_version()))
        sys.path.append(tools)
        # A stack may have an older pytest, as early releases of zarrs depend on it.
        sys.meta_path[:0] = [SpecificImporter(name, tools) for name in _PYTEST_PACKAGES]
        from chunkmark_guest.pytest_suites import PytestSuite

        return PytestSuite(path, settings["files"])
    return OwnSuite(path)
