"""A made-up world for the rules of `compare` and `blame`: stacks are only pins, and costs come from a
function.
"""

import math
import random
from datetime import date
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.model.sample import Sample
from chunkmark.model.workload import Workload
from chunkmark.runner.runner import NoValueError
from chunkmark.runner.tasks import Source, Task

CRASH = Outcome("failed", message="it crashes")
SOURCE = Source(Path("table.py"))


def task(name, kind="time", unit="seconds"):
    benchmark = {"name": name, "type": kind, "unit": unit, "params": [], "param_names": [], "version": "1"}
    return Task(SOURCE, Workload(benchmark, 0, ()))


def stack(**releases):
    """A stack in which each package's release is a whole number."""
    pins = {name: str(release) for name, release in releases.items()}
    return Lock(date(2025, 1, 1), pins, label="+".join(f"{name}=={pins[name]}" for name in sorted(pins)))


def releases(lock):
    return {name: int(version) for name, version in lock.pins.items()}


class Table:
    """A sampler whose times are `cost(workload, **releases)`, with lognormal noise. None stands for a crash.

    `calls` is such a function too, with a hundredth of the noise. Without it, no count ever moves.
    """

    def __init__(self, cost, noise=0.0, seed=0, calls=lambda name, **releases: 1000):
        self.cost, self.calls, self.noise, self.random = cost, calls, noise, random.Random(seed)
        self.said, self.timed, self.counted = [], [], []

    def progress(self, text):
        self.said.append(text)

    def _noisy(self, value, noise):
        return value * math.exp(self.random.gauss(0, noise))

    def pairs(self, sides, tasks):
        for one in tasks:
            self.timed.append((one.workload.name, sides[0].lock.name, sides[1].lock.name))
            costs = [self.cost(one.workload.name, **releases(side.lock)) for side in sides]
            if None in costs:
                yield one, NoValueError(sides[costs.index(None)].lock, CRASH), 0.1
            else:
                times = [self._noisy(cost, self.noise) for cost in costs]
                yield one, tuple(Sample({"time": time, "cpu-time": time}) for time in times), 0.1

    def counts(self, requests):
        for request in requests:
            name, lock = request.task.workload.name, request.side.lock
            self.counted.append((name, lock.name))
            calls = self._noisy(self.calls(name, **releases(lock)), self.noise / 100)
            values = {metric: calls if metric == "calls" else 0 for metric in request.metrics}
            yield (
                request,
                CRASH if self.cost(name, **releases(lock)) is None else Outcome("ok", [Sample(values)]),
            )


class Index:
    """Candidates from an index that has every whole number as a release.

    Packages in `lockstep` move together.
    """

    tracked = ("zarr", "s3fs", "xarray", "fsspec")

    def __init__(self, lockstep=(), newest=None):
        self.lockstep, self.newest = lockstep, newest or {}

    def changed(self, lock, pins):
        wanted = {name: int(pin.partition("==")[2]) for name, pin in pins.items()}
        coupled = {wanted[name] for name in self.lockstep if name in wanted}
        if len(coupled) > 1:
            raise InputError(f"{' and '.join(self.lockstep)} conflict.")
        return stack(**releases(lock) | wanted | {name: one for one in coupled for name in self.lockstep})

    def between(self, package, before, after):
        return [f"{package}=={one}" for one in range(releases(before)[package] + 1, releases(after)[package])]

    def forced(self, lock, versions):
        return stack(**releases(lock) | versions)

    def later(self, package, lock):
        return [
            f"{package}=={one + 1}" for one in range(releases(lock)[package], self.newest.get(package, 0))
        ]

    def subject(self, pin):
        return pin.replace("==", " ")
