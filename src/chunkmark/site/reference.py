"""The reference page of the catalogue, from the benchmarks' own docstrings."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from chunkmark.model.workload import Benchmark, Workload, workloads_of


def markdown(folder: Path, benchmarks: Iterable[Benchmark]) -> str:
    workloads = workloads_of(benchmarks)
    small = sum(workload.size == "small" for workload in workloads)
    blocks = [
        "# The catalogue",
        f"{small} workloads at the size `small`, and {len(workloads) - small} at `full`. One without a "
        "`size` is `small`.\n"
        "`scripts/write_catalogue.py` writes this page from the docstrings in `benchmarks/`.",
    ]
    for module, members in groupby(workloads, lambda workload: workload.module):
        blocks += _module(folder / f"{module}.py", list(members))
    return "\n\n".join(blocks) + "\n"


def _module(path: Path, workloads: Sequence[Workload]) -> Iterator[str]:
    tree = ast.parse(path.read_bytes())
    reasons = {node.name: ast.get_docstring(node) for node in tree.body if isinstance(node, ast.ClassDef)}
    yield f"## {path.stem}"
    yield ast.get_docstring(tree) or ""
    for name, members in groupby(workloads, lambda workload: workload.name.split(".")[1]):
        yield f"### {path.stem}.{name}"
        yield reasons.get(name) or ""
        rows = [_row(workload) for workload in members if workload.index == 0]
        yield "\n".join(["| benchmark | unit | parameters |", "| --- | --- | --- |", *rows])


def _row(workload: Workload) -> str:
    benchmark = workload.benchmark
    params = (
        f"`{name}`: " + ", ".join(shown.strip("'") for shown in choices)
        for name, choices in zip(benchmark["param_names"], benchmark["params"], strict=True)
    )
    return f"| `{workload.name.rpartition('.')[2]}` | {benchmark['unit']} | {'; '.join(params)} |"
