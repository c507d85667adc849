"""`chunkmark sweep` against `zarrnii-benchmark` on the same 24 runs, and its memory at ten times the size.

Targets: all 24 runs complete, in less wall time than zarrnii 0.22.0 takes. Run it with nothing else running:
`python calibration/sweep.py PATH/TO/zarrnii-benchmark`. It takes about 3 minutes. Meanwhile zarrnii serves
Dask's dashboard on port 8788 of every interface.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

SWEEP = [sys.executable, "-m", "chunkmark", "sweep"]
CANDIDATES = "--chunks 32,32,32 64,64,64 --shards none 64,64,64 --dask-configs threads:4 distributed:4:2"


def timed(program: list[str], arguments: str) -> tuple[float, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run([*program, *arguments.split()], cwd=folder, capture_output=True, text=True)
        wall = time.perf_counter() - start
        if not (results := Path(folder, "benchmark_results.csv")).exists():
            sys.exit(f"{' '.join(program)} wrote no results: {done.stderr}")
        return wall, pd.read_csv(results)


def main(zarrnii: str) -> None:
    programs = {"zarrnii-benchmark": [str(Path(zarrnii).absolute())], "chunkmark sweep": SWEEP}
    for program in programs.values():  # builds the stack, and brings both programs' files into the cache
        timed(program, "--shape 8 8 8 --n-reps 1")
    walls = []
    for name, program in programs.items():
        wall, rows = timed(program, f"--shape 64 256 256 {CANDIDATES}")
        walls.append(wall)
        print(f"{name}: {wall:.1f} s, {rows['error'].isna().sum()} of {len(rows)} runs completed", flush=True)
    print(f"ours over zarrnii's: {walls[1] / walls[0]:.2f}", flush=True)

    _, larger = timed(SWEEP, f"--shape 640 256 256 {CANDIDATES} --n-reps 1 --patterns whole")
    print(f"at ten times the size: {larger['error'].isna().sum()} of {len(larger)} runs completed")
    peaks = pd.concat([rows, larger]).groupby(["shape", "dask_label"])["peak_memory_mb"]
    print(f"peak memory of a run, MiB, over the layouts:\n{peaks.agg(['min', 'max']).round().to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
