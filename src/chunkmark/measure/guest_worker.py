"""The live worker, run as a script inside a stack. It imports nothing of Chunkmark's.

It answers one JSON line with another. Timing is left to asv-runner, as under plain `asv run`; only
starting Python and importing the stack are saved. An answer that says `spent` asks for the process to be
replaced, and one that says `again` for the request to be put to the next.
"""

import gc
import io
import json
import math
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from asv_runner._aux import SpecificImporter
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.discovery import get_benchmark_from_name, list_benchmarks


def discover(root: str) -> dict[str, Any]:
    listing = io.StringIO()
    list_benchmarks(root, listing)
    return {"benchmarks": json.loads(listing.getvalue())}


def measure(root: str, name: str, attributes: dict[str, Any], fresh: bool) -> dict[str, Any]:
    # asv-runner adds a finder at each call. Those that packages add, as Dask's `tlz` does, must stay.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, SpecificImporter)]
    benchmark = get_benchmark_from_name(root, name, extra_params=attributes)
    alone = any(getattr(source, "fresh_process", False) for source in benchmark._attr_sources)
    if alone and not fresh:
        return {"spent": True, "again": True}
    try:
        result = math.nan if benchmark.do_setup() else benchmark.do_run()
    except SkipNotImplemented:
        result = math.nan
    # After an error there is no teardown: its check would hide the cause, and the process is replaced.
    benchmark.do_teardown()
    if not isinstance(result, dict):
        result = {"samples": [] if result is None or math.isnan(result) else [float(result)]}
    return {**result, "spent": alone}


def describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "/".join(Path(frame.filename).parts[-2:])
    return f"{type(error).__name__}: {error} (in {frame.name}, {place}:{frame.lineno})"


def main() -> None:
    # Workloads may print, or start processes that read: neither may touch our two channels.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for number, line in enumerate(requests):
        request = json.loads(line)
        try:
            answer = measure(**request, fresh=not number) if "name" in request else discover(**request)
        except BaseException as error:  # a panic in a Rust extension is no Exception
            answer = {"error": describe(error)}
        gc.collect()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
