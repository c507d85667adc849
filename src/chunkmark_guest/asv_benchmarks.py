"""Finding and running asv benchmarks. The timing itself is asv-runner's, exactly as under `asv run`.

A `root` is the file or folder of a source; see `sources`.
"""

import gc
import hashlib
import itertools
import json
import math
import os
import pickle
import sys
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asv_runner.benchmarks.mark import SkipNotImplemented

from chunkmark_guest import children, proxy, sources
from chunkmark_guest.cpu_clock import CpuClock
from chunkmark_guest.loop import Message, RestartNeeded

_LISTED = (str, int, float, list, dict)
_SKIPPED: Any = object()


def listing(root: str) -> list[Message]:
    """The entries of asv's `benchmarks.json`."""
    entries = [
        {name: value for name, value in vars(one).items() if isinstance(value, _LISTED) and name[0] != "_"}
        for one in sources.at(root).benchmarks()
    ]
    return list(json.loads(json.dumps(entries, skipkeys=True)))


def import_module(root: str, module: str) -> None:
    sources.at(root).load(module)
    gc.freeze()  # or each collection between two workloads would walk all the stack's objects


def find(root: str, name: str, choice: list[str], caches: str) -> Any:
    """A benchmark, ready to run.

    Its parameters are chosen by value, since their order may depend on the stack.
    """
    sources.return_to_directory(root)
    benchmark = sources.at(root).find(name)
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
        before, cache = proxy.requests_so_far(), benchmark.do_setup_cache()
        kept.write_bytes(pickle.dumps((cache, proxy.requests_so_far() != before)))
        raise RestartNeeded
    cache, benchmark._cache_used_server = pickle.loads(kept.read_bytes())
    benchmark.set_cache(cache)


def cache_used_server(benchmark: Any) -> bool:
    """A `track_` benchmark may only report what its `setup_cache` measured."""
    return getattr(benchmark, "_cache_used_server", False)


def needs_own_process(benchmark: Any) -> bool:
    wishes = (getattr(source, "fresh_process", False) for source in benchmark._attr_sources)
    return benchmark.type == "peakmemory" or any(wishes)


def timer_divisor(benchmark: Any) -> float:
    """The number of repetitions by which a benchmark says that its own `timer` divides the time."""
    divisors = (getattr(source, "timer_divisor", None) for source in benchmark._attr_sources)
    return float(next(filter(None, divisors), 1))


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
        return {"samples": _timing_samples(benchmark, result, clock), "number": result["number"]}
    if result is None or math.isnan(result):
        return {"samples": [], "is_nan": True}
    if math.isinf(result):
        raise ValueError(f"the value is {result}")
    return {"samples": [{"values": {"time": float(result)}}]}


def _timing_samples(benchmark: Any, result: Message, clock: CpuClock) -> list[Message]:
    """Put each wall time together with the CPU time of the same calls. The warm-up's intervals come first."""
    times, number = result["samples"], result["number"]
    each = number if benchmark._setups else 1  # with a setup, asv-runner times every call by itself
    intervals, bound = clock.intervals[-each * len(times) :], clock.machine_bound[-each * len(times) :]
    samples: list[Message] = []
    for index, wall in enumerate(times):
        cpu = [one for one in intervals[index * each : (index + 1) * each] if one is not None]
        if len(cpu) == each:
            samples.append(
                {"values": {"time": wall, "cpu-time": sum(cpu) / number / timer_divisor(benchmark)}}
            )
        else:
            samples.append({"values": {"time": wall}, "missing": {"cpu-time": children.MAY_WORK}})
        samples[-1]["is_machine_bound"] = 2 * sum(bound[index * each : (index + 1) * each]) >= each
    return samples
