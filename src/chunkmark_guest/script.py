"""A plain script as an asv benchmark, of which one call is one run of the whole script.

Every process first runs the script once without measuring it. That run imports the script's packages, also
those that a function or another package imports later. The user's own modules beside the script are part of
the work, so each run executes them anew.
"""

import ast
import gc
import hashlib
import multiprocessing
import os
import re
import shlex
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import IO, Any

from asv_runner.benchmarks.time import TimeBenchmark

from chunkmark_guest import loop, writes
from chunkmark_guest.loop import ExplainedError

_BENCHMARK_NAME = re.compile(r"(time|timeraw|track|mem|peakmem|test)_")


class Script:
    """asv-runner reads its settings, such as `timeout` and `setup`, from this object."""

    timeout = 3600
    warmup_time = 0

    def __init__(self, file: Path, arguments: Sequence[str]) -> None:
        tree = ast.parse(file.read_bytes(), str(file))
        if _only_defines_benchmarks(tree):
            raise ExplainedError("it defines benchmarks and runs none of them, so give it with --file")
        self._file, self._arguments = file, arguments
        self._code = compile(tree, file, "exec", dont_inherit=True)
        self._directory = Path.cwd()
        self._runs = self._children = 0
        self.version = version(file)
        if arguments:
            self.params, self.param_names = [[shlex.join(arguments)]], ["arguments"]
        sys.path.append(str(file.parent))
        sys.path_hooks.insert(0, self._own_finder)
        self._path = list(sys.path)

    def benchmarks(self) -> list[Any]:
        return [self.find(re.sub(r"\W", "_", self._file.stem) + ".time_script")]

    def load(self, module: str) -> None:
        """Nothing is imported ahead, since a script may set variables that its imports read."""

    def find(self, name: str) -> Any:
        benchmark = _CollectingBenchmark(name, self.time_script, [self])
        benchmark.code = self._file.read_text(errors="replace")
        return benchmark

    def setup(self, *_: str) -> None:
        if not self._runs:
            self._first_run()
        self._reset()

    def time_script(self, *_: str) -> None:
        self._runs += 1
        try:
            exec(self._code, vars(sys.modules["__main__"]))
        except SystemExit as stop:
            if stop.code not in (0, None):
                how = f"status {stop.code}" if isinstance(stop.code, int) else f"the message {stop.code!r}"
                raise self._failure(stop, f"it exited with {how}") from None
        except Exception as error:
            raise self._failure(error, loop.describe(error)) from None
        for thread in threading.enumerate():  # Python would wait for these before it exits
            if not thread.daemon and (getattr(thread, "_target", None) or thread).__module__ == "__main__":
                thread.join()

    def _first_run(self) -> None:
        """Run the script unmeasured, and refuse it if it does its work only while its output is missing."""
        created = self._watched_run().created
        if any(path.exists() for path in created) and not self._watched_run().changed & created:
            name = min(path for path in created if path.exists()).relative_to(self._directory)
            raise ExplainedError(
                f"{self._file.name} wrote {name} in its first run and not in its second, so its runs do "
                "different work. Let it write every time or, to measure the later runs, repeat this command."
            )

    def _watched_run(self) -> writes.Writes:
        self._reset()
        with tempfile.TemporaryFile() as printed, writes.noted(self._directory) as noted:
            try:
                with _errors_to(printed):
                    self.time_script()
            except ExplainedError as error:
                printed.seek(0)
                last = printed.read().decode(errors="replace").strip().rpartition("\n")[2][-200:]
                has_reason = "it exited with status" not in str(error) or not last
                raise error if has_reason else ExplainedError(f"{error}; it printed: {last}") from None
        return noted

    def _failure(self, error: BaseException, cause: str) -> ExplainedError:
        lines = [n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code is self._code]
        text = f"{self._file.name} failed at line {lines[0]}" if lines else f"{self._file.name} failed"
        if self._runs > 1 or re.search("FileExistsError|Contains(Array|Group)Error|already exists", cause):
            return ExplainedError(
                f"{text}: {cause}. It seems that it cannot run twice in one folder and process, as measuring "
                "needs: let it overwrite its output, or write to a temporary folder."
            )
        step = (
            ". To add a package to the stacks, use --with." if isinstance(error, ModuleNotFoundError) else ""
        )
        return ExplainedError(f"{text}: {cause}{step}")

    def _reset(self) -> None:
        """Undo what the last run did to this process, as far as a new process would notice it."""
        _forget_connections()
        for name, module in list(sys.modules.items()):
            if isinstance(getattr(module, "__dict__", {}).get("__loader__"), _OwnLoader):
                del sys.modules[name]
        sys.modules["__main__"] = main = ModuleType("__main__")
        main.__file__ = str(self._file)
        sys.argv, sys.path[:] = [str(self._file), *self._arguments], self._path
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        os.chdir(self._directory)
        multiprocessing.set_start_method(None, force=True)
        gc.collect()
        before, self._children = self._children, len(multiprocessing.active_children())
        if self._children > before > 0:
            raise ExplainedError(
                f"every run of {self._file.name} leaves more processes behind, which would slow the next "
                "run: let it close its pool or cluster."
            )

    def _own_finder(self, folder: str) -> machinery.FileFinder:
        """The import hook for the user's own modules: those in the folders that the script adds
        to the path.
        """
        path, installed = Path(folder).resolve(), [sys.prefix, sys.base_prefix, *self._path[:-1]]
        if not (path.is_dir() and _is_below(path, sys.path)) or _is_below(path, installed):
            raise ImportError(folder)
        return machinery.FileFinder(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_OwnLoader, machinery.SOURCE_SUFFIXES),
        )


class _CollectingBenchmark(TimeBenchmark):  # type: ignore[misc]
    def redo_setup(self) -> None:
        super().redo_setup()
        gc.enable()  # asv turns the collector off, but a long script may need it to stay within memory


class _OwnLoader(machinery.SourceFileLoader):
    """Compiles a module only once, though every run imports it again."""

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.path)


def _is_below(path: Path, folders: Sequence[str]) -> bool:
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders)


@cache
def _compiled(path: str) -> CodeType:
    return compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)


@contextmanager
def _errors_to(file: IO[bytes]) -> Iterator[None]:
    usual = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


def _forget_connections() -> None:
    """End the Dask clusters that a run left open, and drop the listings that fsspec remembers."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # there is no client left
            while True:
                client = distributed.default_client()
                cluster = client.cluster
                client.close()
                if isinstance(cluster, distributed.LocalCluster):
                    cluster.close()
    if fsspec := sys.modules.get("fsspec"):
        for filesystem in fsspec.registry.values():
            filesystem.clear_instance_cache()


def _only_defines_benchmarks(tree: ast.Module) -> bool:
    acts = any(
        isinstance(node, ast.For | ast.While | ast.With | ast.If | ast.Try)
        or (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant))
        for node in tree.body
    )
    functions = [node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    is_called = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return not acts and any(_BENCHMARK_NAME.match(name) and name not in is_called for name in functions)


def version(script: Path) -> str:
    """A hash of the script, and of the modules and packages beside it that it imports, directly or not."""
    files = [script]
    for file in files:
        with suppress(SyntaxError):
            for name in _imported_names(ast.parse(file.read_bytes())):
                beside = [*script.parent.glob(f"{name}.py"), *sorted(script.parent.glob(f"{name}/**/*.py"))]
                files += [one for one in beside if one not in files]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
