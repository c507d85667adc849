"""`chunkmark sweep` against `zarrnii-benchmark` on the same 24 runs, and its memory at ten times the size.

Targets: all 24 runs complete, in less wall time than zarrnii 0.22.0 takes; the status is 1 if either is
missed. Run it with nothing else running: `python calibration/sweep.py PATH/TO/zarrnii-benchmark`. It takes
about 3 minutes. Meanwhile zarrnii serves Dask's dashboard on port 8788 of every interface.

With `--trial` after the path, each program only does one tiny run on threads, to show that both can be run.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

SWEEP = [sys.executable, "-m", "chunkmark", "sweep"]
SETUPS = "--dask-configs threads:4 distributed:4:2"
CANDIDATES = f"--chunks 32,32,32 64,64,64 --shards none 64,64,64 {SETUPS}"
TINY = "--shape 8 8 8 --n-reps 1"


def timed(program: list[str], arguments: str) -> tuple[float, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run([*program, *arguments.split()], cwd=folder, capture_output=True, text=True)
        wall = time.perf_counter() - start
        if not (results := Path(folder, "benchmark_results.csv")).exists():
            sys.exit(f"{' '.join(program)} wrote no results: {done.stderr}")
        return wall, pd.read_csv(results)


def completed(rows: pd.DataFrame) -> str:
    return f"{rows['error'].isna().sum()} of {len(rows)} runs completed"


def main(zarrnii: str, is_trial: bool) -> None:
    programs = {"zarrnii-benchmark": [str(Path(zarrnii).absolute())], "chunkmark sweep": SWEEP}
    for name, program in programs.items():  # builds the stack, and compiles and caches what each one imports
        _, rows = timed(program, TINY if is_trial else f"{TINY} {SETUPS}")
        print(f"{name}, warming up: {completed(rows)}", flush=True)
    if is_trial:
        return
    walls = []
    for name, program in programs.items():
        wall, rows = timed(program, f"--shape 64 256 256 {CANDIDATES}")
        walls.append(wall)
        print(f"{name}: {wall:.1f} s, {completed(rows)}", flush=True)
    print(f"ours over zarrnii's: {walls[1] / walls[0]:.2f}", flush=True)

    _, larger = timed(SWEEP, f"--shape 640 256 256 {CANDIDATES} --n-reps 1 --patterns whole")
    print(f"at ten times the size: {completed(larger)}")
    peaks = pd.concat([rows, larger]).groupby(["shape", "dask_label"])["peak_memory_mb"]
    print(f"peak memory of a run, MiB, over the layouts:\n{peaks.agg(['min', 'max']).round().to_string()}")
    if rows["error"].isna().sum() != 24 or walls[1] >= walls[0]:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] == ["--trial"])
