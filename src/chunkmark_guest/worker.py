"""The live worker.

It answers one JSON line with another. Timing is left to asv-runner, as under plain `asv run`; only
starting Python and importing the stack are saved. An answer that says `spent` asks for the process to be
replaced, and one that says `again` for the request to be put to the next. A `root` is the catalogue's folder
or a user's file.
"""

import ctypes
import gc
import hashlib
import importlib.util
import io
import itertools
import json
import math
import os
import pickle
import re
import sys
import time
import traceback
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner import discovery
from asv_runner._aux import SpecificImporter
from asv_runner.benchmarks.mark import SkipNotImplemented

Answer = dict[str, Any]

_AGAIN = {"spent": True, "again": True}
_ONE_SAMPLE = {"repeat": (1, 1, 0), "warmup_time": 0, "min_run_count": 1}
_PACKAGE = "own_benchmarks"
_PR_SET_PTRACER = 0x59616D61


@cache
def _package(root: str) -> str:
    """asv-runner wants a package, so a file is put into one that holds nothing else."""
    file = Path(root)
    if file.is_dir():
        return root
    sys.modules[_PACKAGE] = package = ModuleType(_PACKAGE)
    package.__path__ = [str(file.parent)]
    sys.path.append(str(file.parent))  # last, so that a checkout beside it cannot stand in for the stack
    sys.dont_write_bytecode = True
    name = _PACKAGE + "." + re.sub(r"\W", "_", file.stem)
    loader = SourceFileLoader(name, root)
    spec = importlib.util.spec_from_file_location(name, root, loader=loader)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    discovery.disc_modules = lambda *_, **__: [module]
    return _PACKAGE


def _benchmark(root: str, name: str, attributes: dict[str, Any]) -> Any:
    # asv-runner adds a finder at each call. Those that packages add, as Dask's `tlz` does, must stay.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, SpecificImporter)]
    return discovery.get_benchmark_from_name(_package(root), name, extra_params=attributes)


def _is_alone(benchmark: Any) -> bool:
    wishes = (getattr(source, "fresh_process", False) for source in benchmark._attr_sources)
    return benchmark.type == "peakmemory" or any(wishes)


def _run(benchmark: Any) -> Answer:
    benchmark._redo_setup_next = False
    try:
        result = math.nan if benchmark.do_setup() else benchmark.do_run()
    except SkipNotImplemented:
        result = math.nan
    if benchmark.type == "peakmemory" and sys.platform == "linux" and result and not math.isnan(result):
        # What asv-runner reads starts at the size of the process that started this one.
        result = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    # After an error there is no teardown: its check would hide the cause, and the process is replaced.
    benchmark.do_teardown()
    if isinstance(result, dict):
        return result
    if result is not None and math.isinf(result):
        raise ValueError(f"the value is {result}")
    return {"samples": [] if result is None or math.isnan(result) else [float(result)]}


def _use_cache(benchmark: Any, caches: str) -> bool:
    """Hand over what `setup_cache` made. False if it had to be made first, which spends the process."""
    if benchmark.setup_cache_key is None:
        return True
    folder = Path(caches, hashlib.sha1(benchmark.setup_cache_key.encode()).hexdigest())
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not (kept := folder / "cache.pickle").exists():
        kept.write_bytes(pickle.dumps(benchmark.do_setup_cache()))
        return False
    benchmark.set_cache(pickle.loads(kept.read_bytes()))
    return True


def _move_to(core: int) -> None:
    """Go on from this core, free to leave it."""
    allowed = os.sched_getaffinity(0)
    if core in allowed:
        os.sched_setaffinity(0, {core})
        os.sched_setaffinity(0, allowed)


def profiled_call(function: Any, arguments: tuple[Any, ...], seconds: float) -> int:
    """A profile counts the time in which this frame is on the main thread's stack."""
    calls, end = 0, time.perf_counter() + seconds
    while not calls or time.perf_counter() < end:
        function(*arguments)
        calls += 1
    return calls


class Requests:
    """A method for each kind."""

    def __init__(self) -> None:
        self._fresh = True
        self._key: object = None
        self._chosen: Any = None

    def discover(self, root: str) -> Answer:
        listing = io.StringIO()
        discovery.list_benchmarks(_package(root), listing)
        return {"benchmarks": json.loads(listing.getvalue())}

    def measure(self, root: str, name: str, attributes: dict[str, Any]) -> Answer:
        """One round, as the benchmark asks for it."""
        benchmark = _benchmark(root, name, attributes)
        if _is_alone(benchmark) and not self._fresh:
            return _AGAIN
        self._fresh = False
        answer = {**_run(benchmark), "spent": _is_alone(benchmark)}
        del benchmark
        gc.collect()
        return answer

    def load(self, root: str, module: str) -> Answer:
        """Only import."""
        discovery.update_sys_path(package := _package(root))
        importlib.import_module(f"{Path(package).name}.{module}")
        gc.freeze()  # or each collection between two workloads would walk the whole stack
        return {}

    def sample(self, root: str, name: str, choice: list[str], caches: str, core: int | None) -> Answer:
        """One sample. The choice is given by value, since a file's parameters may depend on the stack."""
        if self._key != (name, choice):
            benchmark = _benchmark(root, name, _ONE_SAMPLE)
            if self._chosen and (_is_alone(benchmark) or _is_alone(self._chosen)):
                return _AGAIN
            if choice:
                benchmark.set_param_idx(list(itertools.product(*benchmark.params)).index(tuple(choice)))
            if not _use_cache(benchmark, caches):
                return _AGAIN
            self._key, self._chosen = (name, choice), benchmark
            gc.collect()
        if core is not None:
            _move_to(core)
        return _run(self._chosen)

    def expose(self) -> Answer:
        """Let the host's other children attach, where Linux would allow only a process's ancestors to."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
        return {}

    def repeat(self, seconds: float) -> Answer:
        """Call the workload of the last sample for so long, for a profile."""
        benchmark, calls, end = self._chosen, 0, time.perf_counter() + seconds
        while not calls or time.perf_counter() < end:
            benchmark.do_setup()
            calls += profiled_call(benchmark.func, benchmark._build_params(), 0 if benchmark._setups else 0.1)
            benchmark.do_teardown()
        return {"calls": calls}


def describe(error: BaseException) -> str:
    if isinstance(error, SyntaxError):  # its text has the place
        return f"{type(error).__name__}: {error}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "/".join(Path(frame.filename).parts[-2:])
    return f"{type(error).__name__}: {error} (in {frame.name}, {place}:{frame.lineno})"


def main() -> None:
    # Workloads may print, or start processes that read: neither may touch our two channels.
    lines, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests = Requests()
    for line in lines:
        request = json.loads(line)
        try:
            answer = json.dumps(getattr(requests, request.pop("do"))(**request))
        except BaseException as error:  # a panic in a Rust extension is no Exception
            answer = json.dumps({"error": describe(error)})
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
