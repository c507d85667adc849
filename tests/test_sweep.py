"""Real sweeps on a disk: the command, its files, its stores and its page."""

import json
import re
import resource
import shutil
import signal
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from browser import PHONE
from conftest import User, contents, is_gone, wait_until

from chunkmark.runner.worker_environment import import_variables
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.sweep import BenchmarkSuite, recipe
from chunkmark.sweep.arrays import Array
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.system import processes
from chunkmark.workspace import Workspace

pytestmark = pytest.mark.slow

pytest_plugins = ["browser"]

KEYS = "shape,dtype,chunk_shape,shard_shape,scheduler,n_threads,threads_per_worker,dask_label"
RESULTS = (
    f"{KEYS},repetition,write_wall_s,read_wall_s,total_wall_s,write_cpu_s,read_cpu_s,write_cpu_efficiency,"
    "read_cpu_efficiency,peak_memory_mb,error,tmp_dir_root,"
)
SUMMARY = (
    f"{KEYS},write_wall_s_mean,write_wall_s_std,read_wall_s_mean,read_wall_s_std,total_wall_s_mean,"
    "write_cpu_efficiency_mean,read_cpu_efficiency_mean,peak_memory_mb_max,n_reps,"
)
PATTERNS = ["write", "read", "total", "plane_0", "plane_1", "plane_2", "line", "patches"]

# Runs the page's code on a kept store's values, and has all stores validated.
VALIDATE = """
import json, sys, dask.array, zarr
from ome_zarr_models.v05.image import Image
kept, code, copy = json.load(sys.stdin)
exec(code, {"store": copy, "data": dask.array.from_zarr(kept[0], "0").rechunk(5)})
for path in [*kept, copy]:
    Image.from_zarr(zarr.open_group(path, mode="r"))
"""
# A run on a disk that gives one chunk another's bytes.
MISPLACE = """
import json, shutil, sys
from chunkmark_guest import stores
from chunkmark_guest.sweep import clusters, round_trip
class Faulty(stores.Local):
    def sizes(self):
        shutil.copy("store/0/c/0/0", "store/0/c/1/0")
        return super().sizes()
round_trip.RoundTrip(clusters.Threads(2), Faulty("store"), json.load(sys.stdin)).measure()
"""


def python_of(stack):
    stacks = Stacks(Snapshots(Workspace.at()), print)
    return stacks.snapshots.python(stacks.get(stack))


def listeners(process):
    found = set()
    for one in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found |= {end.laddr.ip for end in one.net_connections() if end.status == psutil.CONN_LISTEN}
    return found


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("sweep") / "a folder")
    (user.folder / "disk").mkdir()
    arguments = "--shape 16 40 48 --dtype UInt16 --chunks 8,16,24 --shards None 16,32,48 12,32,48 --n-reps 2"
    arguments += " --dask-configs threads:2 distributed:2:1 --tmp-dir disk --keep-stores --output-dir out -v"
    arguments += " --weights write=1 planes=3"
    with user.start("chunkmark", "sweep", *arguments.split()) as process:
        progress, addresses = "", set()
        for line in process.stderr:
            progress += line
            addresses |= listeners(process) if line[0].isdigit() else set()
        printed = process.stdout.read()
    assert process.returncode == 0, progress
    out = user.folder / "out"
    rows = pd.read_csv(out / "benchmark_results.csv")
    return SimpleNamespace(out=out, rows=rows, printed=printed, progress=progress, addresses=addresses)


def test_the_tables_begin_as_zarrniis_do(swept):
    assert sorted(path.name for path in swept.out.iterdir()) == [
        "benchmark_report.html",
        "benchmark_results.csv",
        "benchmark_summary.csv",
    ]
    results, summary = ((swept.out / f"benchmark_{name}.csv").read_text() for name in ("results", "summary"))
    assert results.startswith(RESULTS) and summary.startswith(SUMMARY)
    assert '\n"(16, 40, 48)",uint16,"(8, 16, 24)",,threads,2,2,threads(n=2),0,' in results
    assert '"(16, 32, 48)",distributed,2,1,"distributed(workers=2,tpw=1)",1,' in results
    assert list(swept.rows.repetition) == [0] * 4 + [1] * 4
    assert swept.rows.error.isna().all() and set(swept.rows.tmp_dir_root) == {"disk"}
    assert list(pd.read_csv(swept.out / "benchmark_summary.csv").n_reps) == [2] * 4


def test_sizes_and_objects_are_those_on_the_disk(swept):
    for row in swept.rows.itertuples():
        files = contents(swept.out / row.store_path)
        assert row.stored_bytes == sum(map(len, files.values())) < 16 * 40 * 48 * 2
        assert row.n_objects == len(files) == 2 + (12 if pd.isna(row.shard_shape) else 2)
    assert (swept.rows[[f"{name}_wall_s" for name in PATTERNS]] > 0).all(axis=None)


def test_memory_covers_the_workers_and_they_listen_on_loopback(swept):
    peaks = swept.rows.groupby("scheduler").peak_memory_mb
    assert peaks.min()["distributed"] > 2.5 * peaks.max()["threads"]  # three processes for one
    assert swept.addresses == {"127.0.0.1"}


def test_it_prints_the_best_and_what_it_skipped(swept):
    reason = (
        "shards 12x32x48, zstd:3: the shard is no multiple of the chunk: on axis 0, 8 does not divide 12."
    )
    assert reason in swept.printed and reason in swept.progress
    assert "\nWriting the array: " in swept.printed and "\nA plane at one x: " in swept.printed
    assert "8/8 chunks 8x16x24" in swept.progress and "write CPU" in swept.progress
    assert f"Reads were {swept.rows.read_cache[0]}" in swept.printed


def test_the_page_works_offline_and_its_code_makes_the_same_valid_store(swept, browser, tmp_path):
    page = shutil.copy(swept.out / "benchmark_report.html", tmp_path)
    browser.open(tmp_path / page, size=PHONE, dark=True)
    assert [card.get_attribute("id") for card in browser.all(".card")] == [f"{name}-1" for name in PATTERNS]
    assert len(browser.all(".chart.drawn svg")) == len(PATTERNS)
    assert not browser.scrolls_sideways()
    assert f"Recommended: {browser.texts('.answer strong')[0]} (" in swept.printed
    assert browser.texts(".costs tbody td:nth-of-type(1)") == ["25%", "0%", "25%", "25%", "25%", "0%", "0%"]

    code = browser.one("#line-1 pre").get_attribute("textContent")
    is_chosen = swept.rows.shard_shape.isna() == ("no shards" in browser.texts("#line-1 .reason")[0])
    kept = [swept.rows.store_path[chosen].iloc[0] for chosen in (is_chosen, ~is_chosen)]
    command = [python_of("2026-12+ome-zarr-models==1.8.1"), "-c", VALIDATE]
    subprocess.run(command, input=json.dumps([kept, code, str(tmp_path / "copy")]), text=True, check=True)
    made, measured = contents(tmp_path / "copy"), contents(tmp_path / kept[0])
    assert made == measured


def test_memory_is_a_runs_own_and_does_not_grow_with_the_array(tmp_path, capsys):
    dask = {"scheduler": "threads", "n_threads": 1}
    chunks = [(4, 512, 512), (96, 512, 512)]
    suite = BenchmarkSuite(
        (192, 512, 512),
        "uint16",
        chunks,
        None,
        [dask],
        2,
        tmp_path,
        tmp_path,
        codecs="none",
        patterns="whole",
    )
    rows = suite.run()
    assert list(rows.error) == [""] * 4 and not list(tmp_path.glob("chunkmark-*"))
    # In one of the two rounds or between them, a run with small chunks follows one with large chunks.
    peaks = rows.groupby("chunk_shape").peak_memory_mb
    assert peaks.max()["(4, 512, 512)"] < 96 + 60  # the array alone has 96 MiB, and Python with zarr over 60
    assert peaks.min()["(96, 512, 512)"] > peaks.max()["(4, 512, 512)"] + 40
    assert capsys.readouterr().out == ""
    assert suite.generate_report(rows) is None
    assert capsys.readouterr().out.startswith("Best configurations for 192")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits a running process, as only Linux can")
def test_a_failed_run_keeps_its_row_and_the_sweep_goes_on(user):
    (user.folder / "disk").mkdir()
    arguments = "--shape 8 512 512 --chunks 1,512,512 --shards none 8,512,512 --codecs none --n-reps 2"
    arguments += " --patterns whole --tmp-dir disk"
    python_of("2026-12")  # built before files are limited
    with user.start("chunkmark", "sweep", *arguments.split()) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))  # half a shard
        _, err = process.communicate()
    assert process.returncode == 1
    assert err.endswith("error: 2 of 4 runs failed; the column `error` says why.\n")
    rows = pd.read_csv(user.folder / "benchmark_results.csv")
    failed = rows.shard_shape.notna()
    assert rows.error[failed].str.contains("File too large").all() and rows.error[~failed].isna().all()
    assert rows.write_wall_s[failed].isna().all() and (rows.write_wall_s[~failed] > 0).all()
    assert not list((user.folder / "disk").iterdir())


def test_each_round_has_new_processes_and_all_have_the_same_allocator(tmp_path):
    seen = []

    def note_processes(text):
        if text[0].isdigit():
            children = psutil.Process().children(recursive=True)
            ours = [one for one in children if re.search("guest.sweep|spawn_main", " ".join(one.cmdline()))]
            seen.append({one: one.environ() for one in ours})

    setups = ["threads:1", "distributed:1:1"]
    options = {"patterns": "whole", "say": note_processes}
    rows = BenchmarkSuite((8, 8), "str", None, None, setups, 2, tmp_path, tmp_path, **options).run()
    assert list(rows.error) == [""] * 4
    first, second = seen[0] | seen[1], seen[2] | seen[3]
    assert first and second and not first.keys() & second.keys()
    variables = [*first.values(), *second.values()]
    (allocator,) = {frozenset(pair for pair in one.items() if "MALLOC" in pair[0]) for one in variables}
    assert ("MALLOC_ARENA_MAX", "1") in allocator
    assert len({one["PYTHONHASHSEED"] for one in variables if "PYTHONHASHSEED" in one}) == 2  # Dask's workers


def test_a_run_past_the_time_limit_fails_and_the_sweep_goes_on(tmp_path):
    rows = BenchmarkSuite((64, 64), "u1", ["1,1"], None, None, 2, tmp_path, tmp_path, timeout=0.01).run()
    assert list(rows.error) == ["timed out after 0.01 s; a larger --timeout allows more"] * 2
    assert not list(tmp_path.iterdir())


def test_a_wrong_value_fails_its_run(tmp_path):
    job = recipe.job(Array((8, 8), "float32"), ChunkLayout((4, 4), None, "zstd:3"), [], sampled=False)
    command = [python_of("2025-02"), "-c", MISPLACE]
    done = processes.run(command, json.dumps(job), cwd=tmp_path, env=import_variables(command[0]))
    assert "WrongValueError: at (4, 0): wrote " in done.stderr


def test_ctrl_c_keeps_the_rows_and_leaves_no_store_or_process(user):
    (user.folder / "disk").mkdir()
    arguments = ["--shape", 64, 64, "--n-reps", 5000, "--tmp-dir", "disk"]
    with user.start("chunkmark", "sweep", *arguments) as process:
        assert any(line.startswith("2/5000") for line in process.stderr)
        assert len(pd.read_csv(user.folder / "benchmark_results.partial.csv")) >= 2
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 130 and "Traceback" not in err
    rows = pd.read_csv(user.folder / "benchmark_results.csv")
    assert len(rows) >= 2 and f"The sweep ended early, after {len(rows)} of 5000 runs." in out
    assert not list((user.folder / "disk").iterdir())
    wait_until(lambda: all(map(is_gone, children)), "the guests to end")
