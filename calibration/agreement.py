"""Whether live workers give the figures of plain `asv run`, which starts a process for each round.

Both measure the same workloads in turn, in the order live, plain, plain, live, so that steady drift cancels.
The two live runs, compared with each other, show how much of any difference is the machine's noise.
Run it from the checkout, with nothing else running: `python calibration/agreement.py [DATE [REGEX]]`.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from chunkmark.results.timings import ResultsFolder
from chunkmark.workspace import CONFIG, Workspace

WORKLOADS = (
    r"^indexing\.(Small|Iterate|Read.*(strided|mask)|Write.*ragged)"
    r"|^sharding\.Read.*(few.*whole|thousands.*partial|s3-read.*partial)"
    r"|^metadata\.(ListGroup|Consolidate)\.(time|track_\w+_requests)"
    r"|^chunk_decode\.(Decode|Read)\..*small.*lz4"
    r"|^xarray_workflow\.Load\.time_load.*small.*(local|s3fs)"
)


def measure(program: str, day: str, pattern: str) -> dict[str, tuple[str, float]]:
    """Each workload's unit and value, from a run in a copy of the suite."""
    suite = Workspace.at().suite
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(suite / CONFIG, folder)
        for part in ("benchmarks", "envs"):
            shutil.copytree(suite / part, Path(folder, part))
        command = [sys.executable, "-m", program, "run", day, "--bench", pattern]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        cells = ResultsFolder(Path(folder, "results")).read()
    return {c.workload.label: (c.workload.benchmark["unit"], c.value) for c in cells if c.value is not None}


def summary(ratios: list[float]) -> str:
    low, median, high = statistics.quantiles(ratios)
    extremes = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"median {median:.2f}, quartiles {low:.2f} to {high:.2f}, range {extremes}"


def main(day: str = "2026-12", pattern: str = WORKLOADS) -> None:
    runs = [measure(program, day, pattern) for program in ("chunkmark", "asv", "asv", "chunkmark")]
    between, within, equal = [], [], []
    for label, (unit, _) in runs[0].items():
        live, plain, plain_again, live_again = values = [run[label][1] for run in runs]
        print(label, *(f"{value:.4g}" for value in values))
        if unit == "seconds":
            between.append((live * live_again / (plain * plain_again)) ** 0.5)
            within.append(live_again / live)
        else:
            equal.append(len(set(values)) == 1)
    print(f"{len(between)} timings, live over plain: {summary(between)}")
    print(f"the same, live over live: {summary(within)}")
    print(f"counts equal in all four runs: {sum(equal)} of {len(equal)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
