"""The worker that runs the scripts of probes, one for each request.

A script is run twice. The first run gives its CPU time and requests, has its values checked, and warms up.
The second counts calls and memory together, which takes half as long as giving each meter a run of its own.
"""

import gc
import os
import resource
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from chunkmark_guest import loop, meters, proxy
from chunkmark_guest.loop import Message

_MOST_BYTES = 4 << 30
_MOST_SECONDS_TO_COUNT = 1.0  # the meters make a run about ten times as slow


@contextmanager
def _prepared(script: Message) -> Iterator[dict[str, Any]]:
    """The script's variables after its setup.

    Its temporary folders and its settings of zarr end with them.
    """
    with tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = os.path.abspath(folder)  # noqa: PTH100
        names: dict[str, Any] = {}
        try:
            exec(f"{script['imports']}\n{script['setup']}", names)
            yield names
        finally:
            if config := getattr(names.get("zarr"), "config", None):
                config.reset()
            names.clear()


def _counts(run: meters.Function, metrics: list[str]) -> dict[str, float]:
    values: dict[str, float] = {}

    def counted() -> None:
        values["calls"] = meters.calls(run)

    function = counted if "calls" in metrics and meters.MONITORING else run
    if "memory" in metrics:
        values["memory"] = meters.memory(function)
    elif function is counted:
        counted()
    return values


def _sample(script: Message, metrics: list[str]) -> Message:
    with _prepared(script) as names:
        before = proxy.totals() if "requests" in metrics else {}
        gc.disable()  # a collection would be charged to whichever probe happens to set it off
        started = time.process_time()
        names["result"] = names["run"]()
        values = {"cpu-time": time.process_time() - started}
        gc.enable()
        if before:
            values |= {name: total - before[name] for name, total in proxy.totals().items()}
        try:
            exec(script["check"], names)
        except AssertionError as error:
            return {"status": "wrong", "message": " ".join(str(error).split()) or "its check fails"}
        if not {"calls", "memory"} & set(metrics) or values["cpu-time"] > _MOST_SECONDS_TO_COUNT:
            return {"status": "ok", "values": values}
        if script["is_repeatable"]:
            return {"status": "ok", "values": values | _counts(names["run"], metrics)}
    with _prepared(script) as names:
        return {"status": "ok", "values": values | _counts(names["run"], metrics)}


class Requests:
    def sample(self, script: Message, metrics: list[str], cpu_limit: float) -> Message:
        """A probe that uses more than `cpu_limit` seconds of CPU ends this process with SIGPROF."""
        exec(script["imports"], {})
        gc.collect()
        gc.freeze()  # so that no later collection has to look through the imported libraries
        warnings.simplefilter("ignore")
        deadline = time.process_time() + cpu_limit

        def end_if_late(*_: object) -> None:
            if time.process_time() > deadline:
                signal.raise_signal(signal.SIGPROF)

        # A timer of CPU time would be simpler, but Linux then advances the CPU clock only every few ms.
        signal.signal(signal.SIGALRM, end_if_late)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
        try:
            return _sample(script, metrics)
        except NotImplementedError:
            return {"status": "absent"}
        except Exception as error:
            return {"status": "error", "message": loop.describe(error)}
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            gc.enable()


if __name__ == "__main__":
    meters.pin_cores()
    with suppress(ValueError, OSError):  # macOS refuses, as does a system whose limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    loop.serve(loop.methods_of(Requests()))
