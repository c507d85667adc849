"""Running a plan: every layout with every Dask setup, in shuffled rounds."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chunkmark.render.units import human
from chunkmark.runner.worker import GuestError
from chunkmark.sweep import patterns, recipe
from chunkmark.sweep.arrays import Array
from chunkmark.sweep.config import BenchmarkConfig, BenchmarkResult
from chunkmark.sweep.crew import Crew
from chunkmark.sweep.layouts import Layout
from chunkmark.sweep.place import Place
from chunkmark.sweep.plan import Plan, shuffled

_MEGABYTE = 1 << 20
_LONGEST_ERROR = 600


@dataclass(frozen=True)
class Sitting:
    plan: Plan
    crews: Sequence[Crew]
    place: Place
    stack: str
    keep_stores: bool

    def results(self, repetitions: int) -> Iterator[BenchmarkResult]:
        configurations = [(crew, layout) for crew in self.crews for layout in self.plan.layouts]
        for index, repetition in shuffled(len(configurations), repetitions):
            result = self._run(*configurations[index], repetition)
            yield result
            if result.error and self.place.worker_env:
                self.place.worker_env.check(result.error)

    def _run(self, crew: Crew, layout: Layout, repetition: int) -> BenchmarkResult:
        array = self.plan.array
        job = recipe.job(array, layout, self.plan.patterns, sampled=self.plan.present is not None)
        try:
            crew.ready(self.rehearsals())
            answer, error = crew.run(job), ""
        except GuestError as failure:
            answer, error = {}, " ".join(str(failure).split())[:_LONGEST_ERROR]
            crew.close()
        config = BenchmarkConfig(
            array.shape, array.dtype, layout.chunks, layout.shards, crew.dask, layout.codec
        )
        result = (
            _result(config, repetition, answer)
            if answer
            else BenchmarkResult.failed(config, repetition, error)
        )
        result.more = {"tmp_dir_root": self.place.shown, "codec": layout.codec, "store": self.place.store}
        result.more |= {"stack": self.stack, "block_shape": str(job["block"]), **self._figures(answer)}
        if self.keep_stores:
            name = re.sub(r"\W+", "-", str(layout))
            result.more["store_path"] = self.place.keep(f"{name}.ome.zarr") if answer else ""
        return result

    def _figures(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        """A failed run has the same columns, with nothing in them."""

        def figure(*keys: str, digits: int = 6) -> float:
            found: Any = answer
            for key in keys:
                found = found and found[key]
            return round(found, digits) if isinstance(found, int | float) else math.nan

        cache = "remote" if self.place.store != "local" else "cold" if answer.get("cold") else "warm"
        figures = {
            "stored_bytes": figure("stored_bytes"),
            "n_objects": figure("n_objects"),
            "baseline_memory_mb": round(figure("write", "baseline") / _MEGABYTE, 2),
            "read_cache": cache if answer else "",
            "write_requests": figure("write", "requests"),
            "read_requests": figure("read", "requests"),
        }
        for pattern in self.plan.patterns:
            figures[f"{pattern.name}_wall_s"] = figure("patterns", pattern.name, "wall")
            figures[f"{pattern.name}_requests"] = figure("patterns", pattern.name, "requests", digits=2)
        return figures

    def rehearsals(self) -> list[dict[str, Any]]:
        """Tiny runs, one for each kind of pipeline in the plan."""
        array = Array((4, 8), self.plan.array.dtype)
        kinds = {
            (bool(layout.shards), re.split("[-:]", layout.codec)[0]): layout for layout in self.plan.layouts
        }
        tiny = [
            replace(one, chunks=(1, 4 if one.shards else 8), shards=one.shards and (1, 8))
            for one in kinds.values()
        ]
        return [recipe.job(array, one, patterns.patterns(array, ["line"]), sampled=False) for one in tiny]


def _result(config: BenchmarkConfig, repetition: int, answer: Mapping[str, Any]) -> BenchmarkResult:
    write, read = answer["write"], answer["read"]
    peak = max(write["peak"], read["peak"]) / _MEGABYTE
    return BenchmarkResult(config, repetition, write["wall"], read["wall"], write["cpu"], read["cpu"], peak)


def in_words(result: BenchmarkResult, *, verbose: bool) -> str:
    config = result.config
    name = f"{Layout(config.chunk_shape, config.shard_shape, config.codec)}, {config.dask_config.label}"
    if result.error:
        return f"{name}: failed: {result.error}"
    seconds = {"write": result.write_wall_s, "read": result.read_wall_s}
    if verbose:
        seconds |= {"write CPU": result.write_cpu_s, "read CPU": result.read_cpu_s}
        seconds |= {
            key.removesuffix("_wall_s"): one for key, one in result.more.items() if key.endswith("_s")
        }
    figures = ", ".join(f"{what} {human(value, 'seconds')}" for what, value in seconds.items())
    return f"{name}: {figures}, {result.peak_memory_mb:.0f} MiB"
