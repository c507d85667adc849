"""Running probes in stacks, and keeping their counts in the cache."""

import hashlib
import json
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Literal, Protocol

import chunkmark_guest
from chunkmark.discover.probe import ON_S3, Probe, is_supported
from chunkmark.discover.script import render
from chunkmark.model.lock import Lock
from chunkmark.runner.context import RunContext
from chunkmark.runner.worker import CrashError, GuestError, Worker
from chunkmark.system import cache

CPU_LIMIT = 30  # seconds for one probe, with its setup and its meters
_WALL_LIMIT = 120  # catches a deadlock, which uses no CPU
_LIVE_STACKS = 3  # the two that are compared, and one that the search for a culprit tries
_MOST_LANES = 4
_PROGRESS_PROBES = 250
# glibc otherwise adapts these to what a process has done so far, and the page faults that follow can double
# the CPU time of a large chunk in one worker and not in the other.
_STEADY_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


@dataclass(frozen=True)
class Reading:
    """One run of a probe. `absent` means that the stack lacks a feature, and `wrong` that a check failed."""

    status: Literal["ok", "absent", "error", "wrong"]
    values: Mapping[str, float] = field(default_factory=dict)
    message: str = ""


@dataclass(frozen=True)
class Request:
    lock: Lock
    probe: Probe
    repeat: int = 0  # each number is a separate run, whose reading is kept
    realistic: bool = False
    only: str | None = None  # a metric to take by itself. A CPU time that is asked for this way is not kept.


class Sampler(Protocol):
    """The rules see only this protocol, so that tests can give them a formula for the costs."""

    def progress(self, text: str) -> None: ...

    def read(self, requests: Sequence[Request]) -> list[Reading]: ...


def major(lock: Lock) -> int:
    return 2 if lock.pins.get("zarr", "").startswith("2.") else 3


class _Kept:
    """The readings of one stack: a file with a line for each, so that an interrupted run loses none."""

    def __init__(self, lock: Lock) -> None:
        guest = Path(chunkmark_guest.__file__).parent
        meters = hashlib.sha1(b"".join((guest / name).read_bytes() for name in ("probes.py", "meters.py")))
        name = f"{lock.contents[:16]}-{meters.hexdigest()[:8]}.jsonl"
        # The code of `current` can be edited while its versions stay the same.
        self._path = None if lock.is_current else cache.folder("probes") / name
        self.readings: dict[str, Reading] = {}
        for line in self._path.read_bytes().splitlines() if self._path and self._path.exists() else ():
            with suppress(ValueError, TypeError):  # a line that was cut short is measured again
                key, fields = json.loads(line)
                self.readings[key] = Reading(**fields)

    def add(self, key: str, reading: Reading) -> None:
        self.readings[key] = reading
        # A failure may have been this machine's doing, so the next command tries again.
        if self._path and reading.status == "ok":
            with self._path.open("a") as file:
                file.write(json.dumps([key, asdict(reading)]) + "\n")


class _Lane:
    """Runs one probe at a time. Its workers share a proxy, which no other lane's requests pass through."""

    def __init__(self, context: RunContext, cancelled: Event) -> None:
        self._context = context
        self._cancelled = cancelled
        self._resources = ExitStack()
        self._variables: dict[str, str] = {}
        self.workers: dict[str, Worker] = {}  # by stack, with the one that was used last at the end

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()
        self._resources.close()

    def _worker(self, lock: Lock) -> Worker:
        shared = self._context.worker_env
        if not self._variables:
            self._variables = shared.for_guest() | self._resources.enter_context(shared.private_proxy())
            self._variables |= {"PYTHONHASHSEED": "0", "S3_URL": shared.variables["CHUNKMARK_S3_URL"]}
            self._variables |= _STEADY_MALLOC
        worker = self.workers.pop(lock.contents, None) or Worker.in_stack(
            self._context.python(lock), "probes", self._variables, shared.scratch, self._cancelled
        )
        self.workers[lock.contents] = worker
        if len(self.workers) > _LIVE_STACKS:
            self.workers.pop(next(iter(self.workers))).close()
        return worker

    def run(self, lock: Lock, message: Mapping[str, object]) -> Reading:
        try:
            reading = Reading(**self._worker(lock).ask(message, _WALL_LIMIT))
        except GuestError as error:
            is_over_limit = isinstance(error, CrashError) and error.status == -signal.SIGPROF
            text = f"it did not end within {CPU_LIMIT} s of CPU time" if is_over_limit else str(error)
            reading = Reading("error", message=text)
        if not reading.message:
            return reading
        shared = self._context.worker_env
        shared.check(reading.message)
        return Reading(reading.status, message=shared.portable(reading.message, shared.scratch))


class LiveSampler:
    """Counts run side by side, one for each core. CPU times that are asked for alone run one by one."""

    def __init__(self, context: RunContext, jobs: int | None = None) -> None:
        self._context = context
        self._cancelled = Event()
        count = jobs or min(os.cpu_count() or 1, _MOST_LANES)
        self._lanes = [_Lane(context, self._cancelled) for _ in range(count)]
        self._threads = ThreadPoolExecutor(count)
        self._kept: dict[str, _Kept] = {}

    def close(self) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        for lane in self._lanes:
            lane.close()

    def progress(self, text: str) -> None:
        self._context.progress(text)

    def read(self, requests: Sequence[Request]) -> list[Reading]:
        for lock in {request.lock.contents: request.lock for request in requests}.values():
            if lock.contents not in self._kept:
                self._context.python(lock)
                self._kept[lock.contents] = _Kept(lock)
        if any(request.only == "cpu-time" for request in requests):
            return [self._read(self._lanes[0], request) for request in requests]
        return list(self._side_by_side(requests))

    def _side_by_side(self, requests: Sequence[Request]) -> Iterator[Reading]:
        free: SimpleQueue[_Lane] = SimpleQueue()
        for lane in self._lanes:
            free.put(lane)

        def read(request: Request) -> Reading:
            lane = free.get()
            try:
                return self._read(lane, request)
            finally:
                free.put(lane)

        for done, reading in enumerate(self._threads.map(read, requests), 1):
            if done % _PROGRESS_PROBES == 0:
                self.progress(f"  {done} of {len(requests)} runs of probes done")
            yield reading

    def _read(self, lane: _Lane, request: Request) -> Reading:
        lock, probe = request.lock, request.probe
        if not is_supported(probe, lock.pins):
            return Reading("absent")
        # tracemalloc is very slow on s3fs, and cannot see obstore's buffers.
        usual = ["calls", "requests"] if probe.store in ON_S3 else ["calls", "memory"]
        script = asdict(render(probe, [major(lock)], request.realistic))
        metrics = [request.only] if request.only else usual
        message = {"do": "sample", "script": script, "metrics": metrics, "cpu_limit": CPU_LIMIT}
        if request.only == "cpu-time":
            return lane.run(lock, message)
        kept = self._kept[lock.contents]
        key = hashlib.sha1(json.dumps([script, metrics, request.repeat]).encode()).hexdigest()[:16]
        if key not in kept.readings:
            kept.add(key, lane.run(lock, message))
        return kept.readings[key]
