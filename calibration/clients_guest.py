"""The part of `clients.py` that runs inside the stack.

Arguments: chunks, the proxy's and the server's pid.
"""

import os
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import psutil
import zarr

from chunkmark_guest import proxy
from chunkmark_guest.stores import S3, Fsspec, Obstore

ROUNDS = 3
MAP = (721, 1440)  # one chunk of float32: 4.15 MB
DISTINCT = 8  # the array repeats this many maps
NOISE = 0.06  # with this much, Blosc compresses a map about 2.4 to 1, as in the published array
PUBLISHED_MB = 24_000
# The client, `async.concurrency` and s3fs's pool, with the seconds that were published for them.
SETTINGS = {
    ("s3fs", 10, 10): 70.2,
    ("obstore", 10, None): 63.3,
    ("s3fs", 100, 10): 56.1,
    ("obstore", 100, None): 18.5,
    ("s3fs", 100, 100): None,
}


def upload(url: str, chunks: int) -> Any:
    """Store the array, and return its distinct maps."""
    waves = 280 + 20 * np.sin(np.arange(np.prod(MAP)).reshape(MAP) / 997)
    noise = np.random.default_rng(0).normal(0, NOISE, (DISTINCT, *MAP))
    maps = (np.round((waves + noise) * 512) / 512).astype("float32")
    folder = Path(os.environ["CHUNKMARK_SCRATCH"], "maps")
    codec = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)
    layout = {"shape": (chunks, *MAP), "chunks": (1, *MAP), "dtype": "float32", "zarr_format": 2}
    zarr.create_array(folder, compressors=codec, **layout)[:DISTINCT] = maps
    files = {f"{at}.0.0": folder / f"{at % DISTINCT}.0.0" for at in range(chunks)}
    S3(url).upload(files | {".zarray": folder / ".zarray"})
    size, stored = chunks * maps[0].nbytes, sum(file.stat().st_size for file in files.values())
    print(f"zarr {zarr.__version__}, {size / 1e6:.0f} MB, compressed {size / stored:.2f} to 1.")
    return maps


def sample(url: str, setting: tuple[str, int, int | None], maps: Any, processes: list[Any]) -> list[float]:
    """One read's seconds, its peak of requests in flight, and the CPU seconds of each process."""
    client, concurrency, pool = setting
    options = {"config_kwargs": {"max_pool_connections": pool}}
    location = Fsspec(url, options) if client == "s3fs" else Obstore(url)
    with zarr.config.set({"async.concurrency": concurrency}):
        array = zarr.open_array(location.store(read_only=True), mode="r")
        np.empty(array.nbytes + (500 << 20), "uint8")[::4096] = 1  # as in `allocator.make_room`
        proxy.reset_peak()
        cpu_before, start = [sum(one.cpu_times()[:2]) for one in processes], time.perf_counter()
        found = array[...]
        seconds = time.perf_counter() - start
    cpu = [sum(one.cpu_times()[:2]) - before for one, before in zip(processes, cpu_before, strict=True)]
    if not all(np.array_equal(one, maps[at % DISTINCT]) for at, one in enumerate(found)):
        sys.exit(f"{client} read wrong values.")
    return [seconds, proxy.peak_in_flight() or 0, *cpu]


def main(chunks: int, *pids: int) -> None:
    url = f"{os.environ['CHUNKMARK_S3_URL']}/maps"
    maps, processes = upload(url, chunks), [psutil.Process(pid) for pid in (os.getpid(), *pids)]
    samples: dict[Any, list[list[float]]] = {setting: [] for setting in SETTINGS}
    for _ in range(ROUNDS):
        for setting in random.sample(list(SETTINGS), len(SETTINGS)):
            samples[setting].append(sample(url, setting, maps, processes))
    medians = {one: list(map(statistics.median, zip(*rows, strict=True))) for one, rows in samples.items()}

    print(f"Medians of {ROUNDS} reads, on {os.cpu_count()} cores.\n")
    print("| client | concurrency | published, MB/s | here | in flight | cores: client | proxy | server |")
    print("| --- | --: | --: | --: | --: | --: | --: | --: |")
    for setting, (seconds, peak, *cpu) in medians.items():
        name = setting[0] + (f", pool of {setting[2]}" if setting[2] else "")
        published = f"{PUBLISHED_MB / known:.0f}" if (known := SETTINGS[setting]) else ""
        speed = chunks * maps[0].nbytes / 1e6 / seconds
        cores = " | ".join(f"{spent / seconds:.2f}" for spent in cpu)
        print(f"| {name} | {setting[1]} | {published} | {speed:.0f} | {peak:.0f} | {cores} |")
    print()
    for concurrency in (10, 100):
        s3fs, obstore = ("s3fs", concurrency, 10), ("obstore", concurrency, None)
        here, there = medians[s3fs][0] / medians[obstore][0], (SETTINGS[s3fs] or 0) / (SETTINGS[obstore] or 1)
        print(
            f"At {concurrency}, s3fs's time over obstore's is {here:.2f} here, and {there:.2f} as published."
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
