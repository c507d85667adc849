"""Turning a worker's answer into a row of the results, and a row into a line of progress."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from chunkmark.render.units import human
from chunkmark.sweep.config import BenchmarkConfig, BenchmarkResult
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.patterns import Pattern

_MEGABYTE = 1 << 20


def figures(answer: Mapping[str, Any], patterns: Sequence[Pattern], *, is_local: bool) -> dict[str, Any]:
    """The measured columns that follow zarrnii's. A failed run has the same columns, left empty."""

    def figure(*keys: str, digits: int = 6) -> float:
        found: Any = answer
        for key in keys:
            found = found and found[key]
        return round(found, digits) if isinstance(found, int | float) else math.nan

    cache = "remote" if not is_local else "cold" if answer.get("cold") else "warm"
    columns = {
        "stored_bytes": figure("stored_bytes"),
        "n_objects": figure("n_objects"),
        "baseline_memory_mb": round(figure("write", "baseline") / _MEGABYTE, 2),
        "read_cache": cache if answer else "",
        "write_requests": figure("write", "requests"),
        "read_requests": figure("read", "requests"),
    }
    for pattern in patterns:
        columns[f"{pattern.name}_wall_s"] = figure("patterns", pattern.name, "wall")
        columns[f"{pattern.name}_requests"] = figure("patterns", pattern.name, "requests", digits=2)
    bound = [step for step in ("write", "read") if answer.get(step, {}).get("is_machine_bound")]
    return columns | {"machine_bound": " ".join(bound)}


def result(config: BenchmarkConfig, repetition: int, answer: Mapping[str, Any]) -> BenchmarkResult:
    write, read = answer["write"], answer["read"]
    peak = max(write["peak"], read["peak"]) / _MEGABYTE
    return BenchmarkResult(config, repetition, write["wall"], read["wall"], write["cpu"], read["cpu"], peak)


def in_words(result: BenchmarkResult, *, verbose: bool) -> str:
    config = result.config
    layout = ChunkLayout(config.chunk_shape, config.shard_shape, config.codec)
    name = f"{layout}, {config.dask_config.short_label}"
    if result.error:
        return f"{name}: failed: {result.error}"
    seconds = {"write": result.write_wall_s, "read": result.read_wall_s}
    if verbose:
        seconds |= {"write CPU": result.write_cpu_s, "read CPU": result.read_cpu_s}
        seconds |= {
            key.removesuffix("_wall_s"): one for key, one in result.more.items() if key.endswith("_s")
        }
    figures = ", ".join(f"{what} {human(value, 'seconds')}" for what, value in seconds.items())
    bound = "; bound by this machine" if result.more.get("machine_bound") else ""
    return f"{name}: {figures}, {result.peak_memory_mb:.0f} MiB{bound}"
