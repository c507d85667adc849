"""Importing asv benchmarks: the catalogue, or a user's file or folder."""

import importlib.util
import re
import sys
from collections.abc import Iterator, Sequence
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner import discovery
from asv_runner._aux import SpecificImporter
from asv_runner.benchmarks.time import TimeBenchmark

from chunkmark_guest import loop
from chunkmark_guest.loop import ExplainedError

# A user's folder is imported under this name, so that none of its modules can hide one of the stack's.
_PACKAGE = "own_benchmarks"
_RELATIVE_IMPORT = re.compile(rb"^\s*from\s+\.", re.MULTILINE)
BENCHMARK_DEFINITION = re.compile(rb"def\s+(time|timeraw|track|mem|peakmem|Time|Track|Mem|PeakMem)[A-Z_]")


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        discovery.update_sys_path(str(folder))

    def benchmarks(self) -> Iterator[Any]:
        yield from discovery.disc_benchmarks(str(self._folder))

    def load(self, module: str) -> None:
        importlib.import_module(f"{self._folder.name}.{module}")

    def find(self, name: str) -> Any:
        # asv-runner adds its import hook again at each call. Hooks that packages add, as Dask's do, stay.
        sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, SpecificImporter)]
        return discovery.get_benchmark_from_name(str(self._folder), name)


class OwnSuite:
    """A benchmark is named as asv would name it if the folder, or the file's folder, were the whole suite."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = top = root if root.is_dir() else root.parent
        self._files = _suite_files(root) if root.is_dir() else [root]
        self._is_package = (top / "__init__.py").exists() and (
            root.is_dir() or bool(_RELATIVE_IMPORT.search(root.read_bytes()))
        )
        while self._is_package and (top.parent / "__init__.py").exists():
            top = top.parent
        self._top = top
        self._prefix = "".join(f"{part}." for part in self._folder.relative_to(top).parts)
        sys.dont_write_bytecode = True
        sys.path.append(str(self._folder))  # last, so that a checkout in it cannot stand in for the stack
        sys.path_importer_cache[str(self._folder)] = _SiblingFinder(self._folder)

    def benchmarks(self) -> list[Any]:
        """In a folder, a file that does not import becomes one failing benchmark, and stops no other."""
        found, errors = [], []
        for file in self._files:
            try:
                found += self._benchmarks_in(file)
            except (Exception, SystemExit) as error:
                errors.append(error)
                found.append(_failing(f"{self._module_name(file)}.import", error))
        if errors and len(errors) == len(found):
            raise errors[0]
        return found

    def load(self, module: str) -> None:
        for file in self._files:
            if self._module_name(file).partition(".")[0] == module:
                self._import(file)

    def find(self, name: str) -> Any:
        """The file that the name points to is tried first. With `benchmark_name`, it may be in any other."""
        for file in self._files:
            if name.startswith(f"{self._module_name(file)}."):
                for benchmark in self._benchmarks_in(file):
                    if benchmark.name == name:
                        return benchmark
        for benchmark in self.benchmarks():
            if benchmark.name == name:
                return benchmark
        raise ExplainedError(f"{self._root.name} has no benchmark {name}")

    def _module_name(self, file: Path) -> str:
        parts = file.relative_to(self._folder).with_suffix("").parts
        return ".".join(re.sub(r"\W", "_", part) for part in parts)

    def _benchmarks_in(self, file: Path) -> list[Any]:
        module = self._import(file)
        discovery.disc_modules = lambda *_, **__: [module]
        found = list(discovery.disc_benchmarks(_PACKAGE))
        for benchmark in found:
            benchmark.name = benchmark.name.removeprefix(self._prefix)
        return found

    def _import(self, file: Path) -> ModuleType:
        if _PACKAGE not in sys.modules and self._is_package:
            _execute(_PACKAGE, self._top / "__init__.py")
        elif _PACKAGE not in sys.modules:
            sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
            sys.modules[_PACKAGE].__path__ = [str(self._top)]
        name = f"{_PACKAGE}.{self._prefix}{self._module_name(file)}"
        if file.name == "__init__.py" and self._root.is_dir():
            return importlib.import_module(name.removesuffix(".__init__"))
        importlib.import_module(name.rpartition(".")[0])
        return sys.modules.get(name) or _execute(name, file)


def _suite_files(folder: Path) -> list[Path]:
    """All modules of a package, as asv takes them. A plain folder may hold scripts, which must not be run."""
    is_package = (folder / "__init__.py").exists()
    files = [
        file
        for file in sorted(folder.glob("[!.]*.py"))
        if file.name != "__main__.py" and (is_package or BENCHMARK_DEFINITION.search(file.read_bytes()))
    ]
    packages = sorted(folder.glob("*/__init__.py")) if is_package else []
    return files + [file for package in packages for file in _suite_files(package.parent)]


def _execute(name: str, file: Path) -> ModuleType:
    loader = machinery.SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _failing(name: str, error: BaseException) -> Any:
    def fail() -> None:
        raise ExplainedError(loop.describe(error))

    return TimeBenchmark(name, fail, [fail])


class _SiblingFinder(machinery.FileFinder):
    """Lets a file import its siblings by their bare names, unless a sibling is named after another package.

    anndata's suite has a file `anndata.py` that says `import anndata`. In a stack without that package, the
    error must say so.
    """

    def __init__(self, folder: Path) -> None:
        loaders: Sequence[Any] = (
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        )
        super().__init__(str(folder), *loaders)

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        file = Path(self.path, f"{fullname}.py")
        own_name = re.compile(rf"^(import|from)\s+{re.escape(fullname)}\b".encode(), re.MULTILINE)
        if file.is_file() and own_name.search(file.read_bytes()):
            return None
        return super().find_spec(fullname, target)
