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
from chunkmark.model.workload import Workload
from chunkmark.runner.runner import NoValueError
from chunkmark.runner.tasks import Source, Task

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
    """A sampler whose values are `cost(workload, **releases)` with lognormal noise.

    None stands for a crash.
    """

    def __init__(self, cost, noise=0.0, seed=0):
        self.cost, self.noise, self.random = cost, noise, random.Random(seed)
        self.said, self.measured = [], []

    def progress(self, text):
        self.said.append(text)

    def pairs(self, sides, tasks):
        for one in tasks:
            self.measured.append((one.workload.name, sides[1].lock.name))
            costs = [self.cost(one.workload.name, **releases(side.lock)) for side in sides]
            if None in costs:
                crashed = sides[costs.index(None)].lock
                yield one, NoValueError(crashed, Outcome("failed", message="it crashes")), 0.1
            else:
                yield one, tuple(cost * math.exp(self.random.gauss(0, self.noise)) for cost in costs), 0.1


class Index:
    """Candidates from an index that has every whole number as a release.

    Packages in `lockstep` move together.
    """

    tracked = ("zarr", "s3fs", "xarray", "fsspec")

    def __init__(self, lockstep=()):
        self.lockstep = lockstep

    def changed(self, lock, pins):
        wanted = {name: int(pin.partition("==")[2]) for name, pin in pins.items()}
        coupled = {wanted[name] for name in self.lockstep if name in wanted}
        if len(coupled) > 1:
            raise InputError(f"{' and '.join(self.lockstep)} conflict.")
        return stack(**releases(lock) | wanted | {name: one for one in coupled for name in self.lockstep})

    def between(self, package, before, after):
        return [f"{package}=={one}" for one in range(releases(before)[package] + 1, releases(after)[package])]
