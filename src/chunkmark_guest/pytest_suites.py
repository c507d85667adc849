"""pytest-benchmark tests as asv benchmarks.

pytest collects and runs each test, with its fixtures, in a greenlet of the main thread. When the test calls
`benchmark(...)`, the greenlet is suspended and we call that function as often as we need. Then the test goes
on with the function's result, so its assertions and its fixtures' teardown run as usual.
"""

import hashlib
import inspect
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

import pytest
from asv_runner.benchmarks.time import TimeBenchmark
from greenlet import getcurrent, greenlet
from pytest_benchmark.fixture import BenchmarkFixture

from chunkmark_guest import loop
from chunkmark_guest.loop import ExplainedError


@dataclass
class _Call:
    """The arguments of `benchmark.pedantic`, or with `rounds=None` those of a plain `benchmark(...)`."""

    target: Callable[..., object]
    args: Sequence[object] = ()
    kwargs: Mapping[str, object] | None = None
    setup: Callable[[], Any] | None = None
    teardown: Callable[..., object] | None = None
    rounds: int | None = None
    warmup_rounds: int = 0
    iterations: int = 1

    @property
    def most_calls(self) -> float:
        return float("inf") if self.rounds is None else (self.rounds + self.warmup_rounds) * self.iterations


class PytestSuite:
    """One pytest session, of which this is also the plugin. It collects a file when that is first needed."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        folder = root if root.is_dir() else root.parent
        self._files = {
            re.sub(r"\W", "_", str(Path(file).relative_to(folder).with_suffix(""))): file for file in files
        }
        self._start_path = list(sys.path)
        self._session = greenlet(self._main)
        self._tests: dict[str, list[Any]] | None = None  # by benchmark name, an item for each parameter set
        self._errors: list[str] = []
        self.was_skipped = False
        BenchmarkFixture._raw = lambda _, target, /, *args, **kwargs: self._hand_over(
            _Call(target, args, kwargs)
        )
        BenchmarkFixture._raw_pedantic = lambda _, target, **options: self._hand_over(
            _Call(target, **options)
        )

    def benchmarks(self) -> list[Any]:
        return [_TestBenchmark(name, items, self) for name, items in self._collected(self._files).items()]

    def load(self, module: str) -> None:
        self._collected([module])

    def find(self, name: str) -> Any:
        return _TestBenchmark(name, self._collected([name.partition(".")[0]])[name], self)

    def _collected(self, modules: Iterable[str]) -> dict[str, list[Any]]:
        """A worker serves a single module, or else lists them all, so only the first call collects."""
        if self._tests is None:
            with redirect_stderr(StringIO()) as printed:
                items = self.resume([self._files[module] for module in modules])
            if self._session.dead:
                said = printed.getvalue().strip().splitlines() or ["it collected nothing"]
                raise ExplainedError(f"pytest stopped: {said[-1].removeprefix('E ').strip()}")
            module_of = {Path(file): module for module, file in self._files.items()}
            self._tests = defaultdict(list)
            for item in items:
                if "benchmark" in getattr(item, "fixturenames", ()):
                    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
                    self._tests[".".join([module_of[item.path], *classes, item.originalname])].append(item)
        return self._tests

    def resume(self, value: object) -> Any:
        """Let pytest go on until it has collected, a test calls `benchmark`, or a test has ended."""
        self.was_skipped = False
        answer = self._session.switch(value)
        if self._errors:
            raise ExplainedError(self._errors[0])
        if not self._session.dead:
            getcurrent().gr_context = self._session.gr_context  # fixtures may have set context variables
        return answer

    def _hand_over(self, value: object) -> Any:
        return self._session.parent.switch(value)

    def _main(self, files: Sequence[str]) -> None:
        scratch = tempfile.mkdtemp(dir=os.environ["CHUNKMARK_SCRATCH"])
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = f"{scratch}/hypothesis"
        # A project's `addopts` may switch on coverage or parallel runs, which would spoil every timing.
        settings = ("addopts=", f"cache_dir={scratch}/cache", "faulthandler_timeout=0", "log_cli=false")
        options = [f"--basetemp={scratch}/tmp", f"--benchmark-storage={scratch}/benchmarks", "--capture=no"]
        options.append("-Wignore::pytest.PytestDeprecationWarning")  # the tools' versions were our choice
        pytest.main([*files, *options, "--import-mode=append", *(f"-o{one}" for one in settings)], [self])

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        """Move a project's `pythonpath` to the end, so that its checkout cannot stand in for the stack."""
        sys.path.sort(key=lambda folder: folder not in self._start_path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        item = self._hand_over(session.items)
        while True:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            item = self._hand_over(None)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        error = call.excinfo.value
        if isinstance(error, pytest.FixtureLookupError):
            self._errors.append(f"pytest has no fixture {error.argname!r}: add its plugin with --with")
        else:
            is_wrapper = isinstance(error, pytest.Collector.CollectError) and error.__cause__
            self._errors.append(loop.describe(error.__cause__ if is_wrapper else error))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.was_skipped |= report.skipped


@dataclass
class _Settings:
    """asv-runner reads a benchmark's settings from this object."""

    params: list[list[str]] = field(default_factory=list)
    param_names: tuple[str, ...] = ("id",)
    version: str = ""


class _TestBenchmark(TimeBenchmark):  # type: ignore[misc]
    """A test, with pytest's id of each parameter set as the one parameter."""

    _redo_setup_next: bool

    def __init__(self, name: str, items: Sequence[Any], suite: PytestSuite) -> None:
        self._items = {(item.callspec.id,) if hasattr(item, "callspec") else (): item for item in items}
        self._suite = suite
        self._call: _Call | None = None
        ids = [choice[0] for choice in self._items if choice]
        settings = _Settings([ids] if ids else [], version=_version(items[0]))
        super().__init__(name, items[0].function, [settings])
        self.func = self._benchmarked
        self.__dict__.pop("pytestmark", None)  # asv-runner copies a function's attributes into the listing

    def _benchmarked(self, *_: str) -> None:
        self._result = self._target(*self._args, **self._kwargs)

    def do_setup(self) -> bool:
        """Run the test up to its call of `benchmark`. Returns whether it was skipped."""
        self._call = call = self._suite.resume(self._items[self._current_params])
        if call is None and not self._suite.was_skipped:
            raise ExplainedError("the test ended without calling `benchmark`")
        if call is None:
            return True
        if inspect.iscoroutinefunction(call.target):
            raise ExplainedError("calling an async function does none of its work: wrap it in asyncio.run")
        self._setups = [self.redo_setup] if call.rounds else []  # with a setup, asv times each call by itself
        self._calls, self._result = 0, None
        self._load_vars()
        self._start_round(call)
        return False

    def _start_round(self, call: _Call) -> None:
        args, kwargs = (call.setup and call.setup()) or (call.args, call.kwargs)
        self._target, self._args, self._kwargs = call.target, args, kwargs or {}
        self._calls += 1

    def _end_round(self, call: _Call) -> None:
        if call.teardown:
            call.teardown(*self._args, **self._kwargs)

    def redo_setup(self) -> None:
        """After as many calls as `pedantic` asked for, the test starts anew, as its state may be used up."""
        is_due, self._redo_setup_next = self._redo_setup_next, True
        assert self._call
        if is_due and self._calls >= self._call.most_calls:
            self.do_teardown()
            self.do_setup()
        elif is_due:
            self._end_round(self._call)
            self._start_round(self._call)

    def do_teardown(self) -> None:
        if call := self._call:
            self._end_round(call)
            result = self._result
            self._call, self._result, self._args, self._kwargs = None, None, (), {}
            self._suite.resume(result)


def _version(item: Any) -> str:
    """A hash of the test's file and of each `conftest.py` above it, which hold its fixtures."""
    folders = [folder for folder in item.path.parents if folder.is_relative_to(item.config.rootpath)]
    files = [item.path, *(file for folder in folders for file in folder.glob("conftest.py"))]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
