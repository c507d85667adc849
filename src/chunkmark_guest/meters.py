"""The meters that count what one call does: its Python calls, its peak allocation and its requests.

A count that would be too low is left out, with the reason. That happens when a child process may do part of
the work, when a library keeps its buffers out of Python's sight, or when the call talks to a server that
our proxy is not in front of.
"""

import asyncio
import concurrent.futures.thread
import gc
import itertools
import os
import queue
import selectors
import sys
import threading
import tracemalloc
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

from chunkmark_guest import children, network_meter
from chunkmark_guest.loop import Message

Function = Callable[[], object]
Prepared = Callable[[], AbstractContextManager[Function]]  # sets up, yields the function, and tears down

CORES = 2

# How often these modules call anything depends on which thread wins a race, and not on the work done.
_SCHEDULERS = (
    *(asyncio.base_events, asyncio.selector_events, asyncio.events, asyncio.futures),
    *(concurrent.futures._base, concurrent.futures.thread, queue, selectors, threading),
)
UNCOUNTED_FILES = frozenset({__file__, *(module.__file__ for module in _SCHEDULERS)})
MONITORING: Any = getattr(sys, "monitoring", None)  # Python has it from 3.12
# These keep whole chunks in memory that tracemalloc cannot see.
_NATIVE_ALLOCATORS = frozenset({"icechunk", "obstore", "tensorstore", "zarrs"})
_LEAST_TABLE_BYTES = 200_000  # the table of interned strings is larger once any library is imported
_TOOL = 4  # one of the ids that `sys.monitoring` does not reserve


class UnmeasurableError(Exception):
    """The message says why a count cannot be taken."""


def pin_cores() -> None:
    """Let libraries size their thread pools as on a machine with two cores. Call it before importing them."""
    for name in ("cpu_count", "process_cpu_count"):
        if hasattr(os, name):
            setattr(os, name, lambda: CORES)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS"):
        os.environ[name] = str(CORES)


@contextmanager
def monitoring(event_name: str, callback: Callable[..., object]) -> Iterator[None]:
    """Call back at one of `sys.monitoring`'s events in all threads, with the garbage collector off."""
    monitor = MONITORING
    event = getattr(monitor.events, event_name)
    monitor.use_tool_id(_TOOL, "chunkmark")
    monitor.register_callback(_TOOL, event, callback)
    was_collecting = gc.isenabled()
    gc.disable()
    monitor.restart_events()
    monitor.set_events(_TOOL, event)
    try:
        yield
    finally:
        monitor.set_events(_TOOL, 0)
        monitor.register_callback(_TOOL, event, None)
        monitor.free_tool_id(_TOOL)
        if was_collecting:
            gc.enable()


def calls(function: Function) -> int:
    """The calls that Python code makes in any thread, to Python and to native functions alike."""
    counter, stop_here = itertools.count(), MONITORING.DISABLE

    def on_call(code: CodeType, offset: int, callee: object, argument: object) -> object:
        if code.co_filename in UNCOUNTED_FILES:
            return stop_here
        next(counter)
        return None

    with monitoring("CALL", on_call):
        function()
    return next(counter)


def _allocation(function: Function) -> tuple[int, int]:
    """The bytes that a call leaves allocated, and the most that it had allocated at once."""
    gc.collect()
    tracemalloc.start()
    try:
        function()
        if not tracemalloc.is_tracing():
            raise UnmeasurableError("the workload uses tracemalloc itself")
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def memory(function: Function) -> int:
    """The most bytes that were allocated at once. It sees Python's and NumPy's memory, but no other."""
    return _allocation(function)[1]


def repeatable_memory(prepared: Prepared) -> int:
    """Like `memory`, but a call that leaves much allocated is made again, and the lower peak counts.

    Now and then Python rebuilds a table of its own, such as that of interned strings, which every path adds
    to. The new table takes a megabyte or more, and would be charged to whichever call is running.
    """
    with prepared() as function:
        left, peak = _allocation(function)
    if left < _LEAST_TABLE_BYTES:
        return peak
    with prepared() as function:
        return min(peak, memory(function))


def _prepared_calls(prepared: Prepared) -> int:
    with prepared() as function:
        return calls(function)


def warm_up(function: Function) -> set[str]:
    """Call the function, and return the packages that it called into. Each line is looked at only once."""
    packages: set[str] = set()

    def on_call(code: CodeType, offset: int, callee: object, argument: object) -> object:
        if isinstance(callee, FunctionType | BuiltinFunctionType):
            packages.add(str(callee.__module__).partition(".")[0])
        packages.add(str(type(argument).__module__).partition(".")[0])  # for a method, this is `self`
        return MONITORING.DISABLE

    with monitoring("CALL", on_call) if MONITORING else nullcontext():
        function()
    return packages if MONITORING else set(sys.modules)


_METERS: dict[str, Callable[[Prepared], int]] = {"calls": _prepared_calls, "memory": repeatable_memory}


def count(prepared: Prepared, metrics: Collection[str]) -> Message:
    """A sample of these metrics, after a call that warms up, so that no import or first connection counts.

    Each meter in this process slows the code down, and so gets a call of its own. The proxy's counts cost
    nothing, and are taken during the first of those calls.
    """
    values: dict[str, int] = {}
    missing: dict[str, str] = {}
    at_proxy = [name for name in network_meter.METRICS if name in metrics]

    def read_proxy(meter: network_meter.NetworkMeter) -> None:
        if meter.was_bypassed():
            missing.update(dict.fromkeys(at_proxy, network_meter.BYPASSED))
        else:
            values.update({name: value for name, value in meter.read().items() if name in at_proxy})
        at_proxy.clear()

    @contextmanager
    def watched() -> Iterator[Function]:
        with prepared() as function:
            network, watch = network_meter.NetworkMeter() if at_proxy else None, children.Watch()
            try:
                yield function
                reason = children.MAY_WORK if watch.saw_children() else None
            except UnmeasurableError as error:
                reason = str(error)
            if network:
                read_proxy(network)
        if reason:  # raised only here, so that the teardown has run
            raise UnmeasurableError(reason)

    with prepared() as function:
        if children.exist():  # the calls that these meters need would be wasted
            missing |= {name: children.MAY_WORK for name in _METERS if name in metrics}
        imported = set(sys.modules)
        native = sorted(warm_up(function) & _NATIVE_ALLOCATORS)
    if set(native) - imported:  # it may only have been imported, as zarr does with every plugin that it finds
        with prepared() as function:
            native = sorted(warm_up(function) & _NATIVE_ALLOCATORS)
    if "memory" in metrics and "memory" not in missing and native:
        missing["memory"] = f"{native[0]} allocates in native code, which tracemalloc cannot see"
    if "calls" in metrics and not MONITORING:
        missing["calls"] = "counting calls needs Python 3.12 or newer"
    for name in [name for name in _METERS if name in metrics and name not in missing]:
        try:
            values[name] = _METERS[name](watched)
        except UnmeasurableError as error:
            missing[name] = str(error)
    if at_proxy:
        with prepared() as function:
            network = network_meter.NetworkMeter()
            function()
            read_proxy(network)
    return {"values": values, "missing": missing}
