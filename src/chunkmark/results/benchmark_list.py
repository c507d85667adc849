"""The rules for `benchmarks.json` in a folder that also holds the user's own benchmarks.

An entry of the user's own has a `source`: the options that select its file, script or dataset. Results are
stored by the benchmark's name, so two different sources must never share one.
"""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from chunkmark.errors import InputError
from chunkmark.model.workload import Benchmark
from chunkmark.runner.tasks import Task


def source_of(benchmark: Benchmark) -> Sequence[str]:
    """The options that select a listed benchmark's source. They are empty for the catalogue."""
    return list(benchmark.get("source", ()))


def entry(task: Task) -> Benchmark:
    benchmark = task.workload.benchmark
    if task.source.is_catalogue:
        return benchmark
    note = (
        {"note": task.source.note} if task.source.note else {}
    )  # such as which part of a dataset is measured
    return {**benchmark, "source": list(task.source.arguments), **note}


def is_same_source(one: Sequence[str], other: Sequence[str]) -> bool:
    """A file may move, since the benchmark's version tells its code apart. Only its place tells a dataset."""
    if "--dataset" in (*one, *other):
        return _dataset(one) == _dataset(other)
    return one[:1] == other[:1]


def _dataset(source: Sequence[str]) -> list[str]:
    """The dataset's place and the size of its sample."""
    return [
        os.path.normpath(value)
        for option, value in pairwise(source)
        if option in ("--dataset", "--sample-mb")
    ]


def with_catalogue(listed: Mapping[str, Benchmark], catalogue: Iterable[Benchmark]) -> list[Benchmark]:
    """The present catalogue, and the user's own entries."""
    own = {name: benchmark for name, benchmark in listed.items() if source_of(benchmark)}
    return list(({benchmark["name"]: benchmark for benchmark in catalogue} | own).values())


def merged(listed: Mapping[str, Benchmark], new: Iterable[Benchmark]) -> dict[str, Benchmark]:
    """The list with some entries added or renewed.

    An unchanged benchmark of the user's keeps its earlier choices of parameters, since asv would drop their
    results. So a script that is run with other arguments gets a second curve.
    """
    found = dict(listed)
    for benchmark in new:
        if old := found.get(benchmark["name"]):
            _refuse_clash(old, benchmark)
            if source_of(old) and old["version"] == benchmark["version"]:
                pairs = zip(old["params"], benchmark["params"], strict=True)
                benchmark = {**benchmark, "params": [list(dict.fromkeys([*a, *b])) for a, b in pairs]}
        found[benchmark["name"]] = benchmark
    return found


def _refuse_clash(old: Benchmark, new: Benchmark) -> None:
    origin = shlex.join(source_of(old)) or "the catalogue"
    if not is_same_source(source_of(old), source_of(new)):
        raise InputError(
            f"this workspace has {old['name']} from {origin}, and one curve cannot hold both: "
            "choose another with `chunkmark --workspace DIR run`."
        )
    if source_of(old) and old["version"] == new["version"] and len(old["params"]) != len(new["params"]):
        raise InputError(
            f"this workspace has {old['name']} from {origin}, with another number of parameters: give it a "
            "new version or another name, or choose another workspace with `chunkmark --workspace DIR run`."
        )
