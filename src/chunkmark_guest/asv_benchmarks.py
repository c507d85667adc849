"""Finding and running asv benchmarks. The timing itself is asv-runner's, exactly as under `asv run`.

A `root` is the catalogue's folder or a user's file.
"""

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
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner import discovery
from asv_runner._aux import SpecificImporter
from asv_runner.benchmarks.mark import SkipNotImplemented

from chunkmark_guest import children
from chunkmark_guest.cpu_clock import CpuClock
from chunkmark_guest.loop import Message, RestartNeeded

_PACKAGE = "own_benchmarks"
_SKIPPED: Any = object()


@cache
def _package(root: str) -> str:
    """asv-runner can only search a package, so a user's file is put into one that holds nothing else."""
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


def listing(root: str) -> list[Message]:
    """The entries of asv's `benchmarks.json`."""
    text = io.StringIO()
    discovery.list_benchmarks(_package(root), text)
    return list(json.loads(text.getvalue()))


def import_module(root: str, module: str) -> None:
    discovery.update_sys_path(package := _package(root))
    importlib.import_module(f"{Path(package).name}.{module}")
    gc.freeze()  # or each collection between two workloads would walk all the stack's objects


def find(root: str, name: str, choice: list[str], caches: str) -> Any:
    """A benchmark, ready to run.

    Its parameters are chosen by value, since their order may depend on the stack.
    """
    # asv-runner adds an import hook at each call. Hooks that packages add, as Dask's `tlz` does, must stay.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, SpecificImporter)]
    benchmark = discovery.get_benchmark_from_name(_package(root), name)
    if choice:
        benchmark.set_param_idx(list(itertools.product(*benchmark.params)).index(tuple(choice)))
    if benchmark.setup_cache_key is not None:
        _load_cache(benchmark, caches)
    return benchmark


def _load_cache(benchmark: Any, caches: str) -> None:
    """Hand over what `setup_cache` returned. As in asv, the process that ran it measures nothing."""
    folder = Path(caches, hashlib.sha1(benchmark.setup_cache_key.encode()).hexdigest())
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not (kept := folder / "cache.pickle").exists():
        kept.write_bytes(pickle.dumps(benchmark.do_setup_cache()))
        raise RestartNeeded
    benchmark.set_cache(pickle.loads(kept.read_bytes()))


def needs_own_process(benchmark: Any) -> bool:
    wishes = (getattr(source, "fresh_process", False) for source in benchmark._attr_sources)
    return benchmark.type == "peakmemory" or any(wishes)


def runs_in_subprocess(benchmark: Any) -> bool:
    """A `timeraw_` benchmark returns code, which asv-runner times in a new process."""
    return type(benchmark).__name__ == "TimerawBenchmark"


@contextmanager
def prepared(benchmark: Any) -> Iterator[Callable[[], object]]:
    """The benchmark's function, between its setup and its teardown. Raises SkipNotImplemented for a skip."""
    if benchmark.do_setup():
        raise SkipNotImplemented
    arguments = benchmark._build_params()
    yield lambda: benchmark.func(*arguments)
    benchmark.do_teardown()


def run(benchmark: Any, attributes: Message) -> Message:
    """One round, with `attributes` in place of the benchmark's own. It has no samples if it was skipped."""
    timers = (timer for source in benchmark._attr_sources if (timer := getattr(source, "timer", None)))
    clock = CpuClock(next(timers, timeit.default_timer))
    benchmark._attr_sources.insert(0, type("Overrides", (), {**attributes, "timer": clock}))
    benchmark._redo_setup_next = False
    try:
        result = _SKIPPED if benchmark.do_setup() else benchmark.do_run()
    except SkipNotImplemented:
        result = _SKIPPED
    del benchmark._attr_sources[0]
    if benchmark.type == "peakmemory" and sys.platform == "linux" and result is not _SKIPPED:
        # The figure that asv-runner reads starts at the size of the process that started this one.
        result = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    # An error skips the teardown, whose check would hide the cause. The host then replaces this process.
    benchmark.do_teardown()
    if result is _SKIPPED:
        return {"samples": []}
    if isinstance(result, dict):
        return {"samples": _timing_samples(benchmark, result, clock.intervals), "number": result["number"]}
    if result is None or math.isnan(result):
        return {"samples": [], "is_nan": True}
    if math.isinf(result):
        raise ValueError(f"the value is {result}")
    return {"samples": [{"values": {"time": float(result)}}]}


def _timing_samples(benchmark: Any, result: Message, intervals: list[float | None]) -> list[Message]:
    """Put each wall time together with the CPU time of the same calls. The warm-up's intervals come first."""
    times, number = result["samples"], result["number"]
    each = number if benchmark._setups else 1  # with a setup, asv-runner times every call by itself
    intervals = intervals[-each * len(times) :]
    samples = []
    for index, wall in enumerate(times):
        cpu = [one for one in intervals[index * each : (index + 1) * each] if one is not None]
        if len(cpu) == each:
            samples.append({"values": {"time": wall, "cpu-time": sum(cpu) / number}})
        else:
            samples.append({"values": {"time": wall}, "missing": {"cpu-time": children.MAY_WORK}})
    return samples
