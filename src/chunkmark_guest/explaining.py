"""The worker of `explain`. Each request makes one call of a workload, and says what that call did.

An answer is `{"skipped": true}`, `{"missing": REASON}`, or what was asked for.
"""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, MethodType

from asv_runner.benchmarks.mark import SkipNotImplemented

from chunkmark_guest import asv_benchmarks, children, loop, meters, network_meter, proxy, stores, workloads
from chunkmark_guest.loop import Message
from chunkmark_guest.meters import Function

_METADATA = ("zarr.json", ".zgroup", ".zarray")
_OWN_BUCKET = "your own bucket is reached directly, without the proxy that logs them"
_OUR_FOLDER = str(Path(__file__).parent) + os.sep


def package_relative(file: str) -> str:
    """A file's path from its top package on, such as "zarr/core/array.py". It names no other folder."""
    if "/site-packages/" in file:
        return file.rpartition("/site-packages/")[2]
    path = Path(file)
    outside = (folder for folder in path.parents if not (folder / "__init__.py").exists())
    return str(path.relative_to(next(outside, path.parent)))


def _functions(function: Function) -> Message:
    if not meters.MONITORING:
        return {"missing": "counting calls needs Python 3.12 or newer"}
    counters: defaultdict[tuple[str, str], itertools.count[int]] = defaultdict(itertools.count)
    stop_here = meters.MONITORING.DISABLE

    def on_start(code: CodeType, offset: int) -> object:
        if code.co_filename in meters.UNCOUNTED_FILES or code.co_filename.startswith(_OUR_FOLDER):
            return stop_here
        next(counters[code.co_filename, code.co_qualname])
        return None

    watch = children.Watch()
    with proxy.undelayed(), meters.monitoring("PY_START", on_start):
        function()
    if watch.saw_children():
        return {"missing": children.MAY_WORK}
    calls: Counter[tuple[str, str]] = Counter()
    for (file, name), counter in list(counters.items()):
        calls[name, package_relative(file)] += next(counter)
    return {"functions": [[name, file, count] for (name, file), count in calls.items()]}


def _requests(function: Function) -> Message:
    with proxy.logged() as entries:
        meter, watch = network_meter.NetworkMeter(), children.Watch()
        function()
    is_partial = meter.was_bypassed()
    if not proxy.is_present() and (is_partial or watch.saw_children()):
        return {"missing": _OWN_BUCKET}
    if is_partial and not entries:
        return {"missing": network_meter.BYPASSED}
    root, nodes = os.environ["CHUNKMARK_S3_URL"], _nodes() if entries else []
    return {"log": entries, "root": root, "nodes": nodes, "is_partial": is_partial}


def _nodes() -> list[str]:
    """The folders under the run's root that hold an array or a group. They show where each store begins."""
    kinds = {"gcsfs": stores.Gcsfs, "adlfs": stores.Adlfs, "botocore": stores.S3, "obstore": stores.Obstore}
    for client, kind in kinds.items():
        if kind.root_variable in os.environ and find_spec(client):
            paths = (key.rpartition("/") for key in kind(os.environ[kind.root_variable]).sizes())
            return sorted({folder for folder, _, name in paths if name in _METADATA})
    return []


def _warm_up(function: Function) -> Message:
    with proxy.undelayed():
        function()
    return {}


class Requests(workloads.Requests):
    def warm_up(self, workload: Message) -> Message:
        return self._call(workload, _warm_up)

    def requests(self, workload: Message) -> Message:
        """The proxy's log. Nothing else is counted meanwhile, so the requests keep their real spacing."""
        return self._call(workload, _requests)

    def functions(self, workload: Message) -> Message:
        """How often each Python function was called, in any thread."""
        return self._call(workload, _functions)

    def _call(self, workload: Message, observe: Callable[[Function], Message]) -> Message:
        benchmark = self._choose(workload)
        if asv_benchmarks.runs_in_subprocess(benchmark):
            return {"missing": children.MAY_WORK}
        # The catalogue's `track_` benchmarks wrap their work in a meter, which may repeat it or lift the
        # delay.
        if operation := getattr(getattr(benchmark, "func", None), "operation", None):
            benchmark.func = MethodType(operation, benchmark.func.__self__)
        with suppress(SkipNotImplemented), asv_benchmarks.prepared(benchmark) as function:
            return observe(function)
        return {"skipped": True}


if __name__ == "__main__":
    meters.pin_cores()
    loop.serve(loop.methods_of(Requests()))
